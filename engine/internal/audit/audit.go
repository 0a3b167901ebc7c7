// Package audit finds what is unsafe in a snapshot. It holds no placement rule:
// where a finding is about which nodes suit a pod, it asks package rules.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Request says what to audit.
type Request struct {
	// Cluster has the Submitted objects in it.
	Cluster *cluster.Snapshot
	// Submitted, unless nil, are the only objects to report on.
	Submitted map[manifest.Key]Submission
	// Namespace, unless empty, is the only one to report on.
	Namespace string
	// Baseline has the nodes as they should be. It may be nil.
	Baseline *cluster.Snapshot
	Profiles map[string]*rules.Profile
	// Rules come from Select.
	Rules []Rule
	// FailOn is the least severity that makes the verdict no.
	FailOn   Severity
	Accepted verdict.Accepted
	// Shortfall, if not nil, says why a workload's autoscaler cannot reach its maximum.
	Shortfall func(manifest.Object) []string
}

// Submission is an object that came in a manifest.
type Submission struct {
	File string
	Line int
	// Replaces says that it changes a template, so that the running pods will go.
	Replaces bool
}

// Finding is what one rule has against one object.
type Finding struct {
	Rule     *Rule
	Object   manifest.Key
	Evidence []string
	// File and Line are set if the object came in a manifest.
	File string
	Line int
	// Platform says that Kubernetes or its provider keeps the object, and that nobody has asked about it.
	Platform bool
}

// ID is the same for as long as the rule has anything against the object.
func (f *Finding) ID() string { return f.Rule.ID + ":" + f.Object.String() }

// Result is the outcome of an audit.
type Result struct {
	verdict.Judgement
	// Findings are by severity, gravest first, then by rule, then by object.
	Findings []Finding
	// Workloads were judged. Ignored findings were left out by an annotation.
	Workloads, Ignored int
	// Notes say what could not be judged.
	Notes []string
	// Incomplete has the ids of the rules that lack a kind which could not be read.
	Incomplete []string
}

// ignoreAnnotation lists the rules that an object's owner has decided to break.
const ignoreAnnotation = "berth/audit-ignore"

// maxEvidence keeps a finding about 5,000 replicas readable.
const maxEvidence = 5

type auditor struct {
	Request
	s         *cluster.Snapshot
	workloads []*subject
	pools     []cluster.TaintedNodes

	termKeys map[string]bool // the labels that some pod's required affinity selects on
}

// report receives the findings of one rule, at most one for each object.
type report func(object manifest.Key, evidence ...string)

// Run audits a cluster.
func Run(ctx context.Context, request Request) (*Result, error) {
	a := &auditor{Request: request, s: withoutHolds(request.Cluster), pools: poolsOf(request.Cluster), termKeys: map[string]bool{}}
	if a.Baseline != nil && a.Baseline.Nodes().Empty() {
		return nil, words.Errorf("the baseline has no Node in it")
	}
	tally := a.doubts()
	incomplete, notes := a.allowForUnread()
	a.gather()
	found := make([][]Finding, len(a.workloads))
	err := parallel.Each(len(a.workloads), func(i int) error {
		found[i] = a.judge(a.workloads[i])
		return pace.Yield(ctx)
	})
	if err != nil {
		return nil, err
	}
	findings := slices.Concat(found...)
	for i := range a.Rules {
		if rule := &a.Rules[i]; rule.Enabled && rule.cluster != nil {
			rule.cluster(a, func(object manifest.Key, evidence ...string) {
				if len(evidence) > 0 && a.inScope(object) {
					findings = append(findings, a.finding(rule, object, a.s.Object(object), evidence))
				}
			})
		}
	}
	result := a.result(findings)
	result.Incomplete, result.Notes = incomplete, slices.Concat(notes, a.notes())
	for _, f := range result.Findings {
		if f.Rule.Severity >= a.FailOn {
			tally.Fail(verdict.Finding, words.Object(f.Object))
		}
	}
	result.Judgement = tally.Judgement()
	return result, pace.Yield(ctx)
}

// withoutHolds leaves what runs: a hold would even out a skew, or satisfy a policy's
// selector, for as long as it lived.
func withoutHolds(s *cluster.Snapshot) *cluster.Snapshot {
	fork := s.Fork()
	for _, hold := range s.Holds() {
		fork.DeletePod(hold.Path)
	}
	return fork.Freeze()
}

// judge runs the rules that look at one workload. One that is out of scope is
// still prepared, since the rules about the cluster read them all.
func (a *auditor) judge(w *subject) (findings []Finding) {
	c := a.prepare(w)
	defer func() {
		for _, plan := range c.plans {
			plan.Release()
		}
	}()
	if !a.inScope(w.key) {
		return nil
	}
	for i := range a.Rules {
		if rule := &a.Rules[i]; rule.Enabled && rule.workload != nil {
			if evidence := rule.workload(c); len(evidence) > 0 {
				findings = append(findings, a.finding(rule, w.key, w.object, evidence))
			}
		}
	}
	return findings
}

func (a *auditor) inScope(key manifest.Key) bool {
	if _, submitted := a.Submitted[key]; !submitted && a.Submitted != nil {
		return false
	}
	return a.Namespace == "" || key.Namespace == a.Namespace || key == manifest.Key{Kind: "Namespace", Name: a.Namespace}
}

func (a *auditor) finding(rule *Rule, key manifest.Key, object manifest.Object, evidence []string) Finding {
	if more := len(evidence) - maxEvidence; more > 0 {
		evidence = append(evidence[:maxEvidence:maxEvidence], fmt.Sprintf("and %d more", more))
	}
	platform := a.Submitted == nil && a.Namespace == "" && a.platformOwns(key, object)
	return Finding{rule, key, evidence, a.Submitted[key].File, a.Submitted[key].Line, platform}
}

func (a *auditor) result(findings []Finding) *Result {
	r := new(Result)
	ignored := map[manifest.Key][]string{}
	for _, w := range a.workloads {
		ignored[w.key] = ignoredBy(w.object)
		if a.inScope(w.key) {
			r.Workloads++
		}
	}
	for _, f := range findings {
		ids, known := ignored[f.Object]
		if !known {
			ids = ignoredBy(a.s.Object(f.Object))
		}
		if slices.Contains(ids, f.Rule.ID) {
			r.Ignored++
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
	slices.SortFunc(r.Findings, func(f, g Finding) int {
		return cmp.Or(cmp.Compare(g.Rule.Severity, f.Rule.Severity), cmp.Compare(f.Rule.order, g.Rule.order), compareKeys(f.Object, g.Object))
	})
	return r
}

func ignoredBy(object manifest.Object) []string {
	return strings.Fields(strings.ReplaceAll(object.GetAnnotations()[ignoreAnnotation], ",", " "))
}

func compareKeys(a, b manifest.Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// notes keep a lack of input from being taken for a clean result.
func (a *auditor) notes() (notes []string) {
	none := func(kind manifest.Kind) bool { return a.s.Count(kind) == 0 && a.s.UnreadOf(kind) == "" }
	if none(manifest.Node) {
		notes = append(notes, "there are no nodes, so drift is not judged, and placement only as far as the manifests show")
	}
	if a.Submitted == nil && none("Namespace") {
		notes = append(notes, "there are no Namespace objects, so quotas, limit ranges and Pod Security levels are not looked for")
	}
	if a.Submitted == nil && none("ClusterRoleBinding") {
		notes = append(notes, "there are no ClusterRoleBindings, so access to the cluster is not judged")
	}
	if a.Baseline != nil {
		shared := 0
		for range a.baselineNodes() {
			shared++
		}
		if all := a.s.Nodes().Len(); shared < all {
			notes = append(notes, fmt.Sprintf("the baseline has %d of the %d nodes, and the others are not compared", shared, all))
		}
	}
	return notes
}
