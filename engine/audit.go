package engine

import (
	"cmp"
	"context"

	"github.com/berthproject/berth/engine/internal/audit"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The parts of an audit. The API's messages of the same names describe them.
type (
	// AuditRule is one thing that an audit looks for.
	AuditRule = audit.Rule
	// AuditFinding is what one rule has against one object.
	AuditFinding = audit.Finding
	// AuditSeverity is how much a finding matters.
	AuditSeverity = audit.Severity
)

// The severities.
const (
	AuditLow    = audit.Low
	AuditMedium = audit.Medium
	AuditHigh   = audit.High
)

// AuditRules returns every rule, turned on or off by id, by group or by "all". The
// narrowest name decides.
func AuditRules(enable, disable []string) ([]AuditRule, error) { return audit.Select(enable, disable) }

// AuditQuestion says what to audit. The zero value is the whole inventory, by the
// rules that are on by default.
type AuditQuestion struct {
	// Submitted, unless nil, are judged as if they were applied, and findings are
	// about them alone.
	Submitted []Submitted
	// Namespace, unless empty, is the only one to report on.
	Namespace string
	// Rules come from AuditRules.
	Rules []AuditRule
	// Baseline has the nodes to compare labels and taints with. It may be nil.
	Baseline *Snapshot
	// Schedulers are the cluster's. Nil means kube-scheduler as it comes.
	Schedulers *Schedulers
	// FailOn is the least severity that makes the verdict no. Zero means any, and
	// one above AuditHigh, none.
	FailOn AuditSeverity
	// Accept and Strangers are as in a Question.
	Accept    []string
	Strangers []manifest.Stranger
}

// Submitted is an object with the place that it was read from.
type Submitted struct {
	Object manifest.Object
	File   string
	Line   int
}

// ReadSubmitted returns a source's objects for an AuditQuestion.
func ReadSubmitted(source manifest.Source, report *manifest.Report) ([]Submitted, error) {
	source.Survey = true
	return manifest.ReadPlaced(source, report, func(object manifest.Object, place manifest.Place) (Submitted, error) {
		return Submitted{object, place.File, place.Line}, workload.CheckStored(object)
	})
}

// AuditResult is the answer of Audit.
type AuditResult = audit.Result

// Audit finds what is unsafe.
func (s *Snapshot) Audit(ctx context.Context, q AuditQuestion) (*AuditResult, error) {
	request := audit.Request{Cluster: &s.state, Namespace: q.Namespace, Rules: q.Rules, Profiles: cmp.Or(q.Schedulers, defaultSchedulers).profiles}
	request.FailOn, request.Accepted = q.FailOn, q.Accept
	if q.Rules == nil {
		request.Rules, _ = audit.Select(nil, nil) // only a name can be wrong
	}
	if q.Baseline != nil {
		request.Baseline = &q.Baseline.state
	}
	if q.Submitted != nil {
		request.Submitted = make(map[manifest.Key]audit.Submission, len(q.Submitted))
		records := make([]manifest.Record, len(q.Submitted))
		for i, submitted := range q.Submitted {
			object := workload.Applied(&s.state, submitted.Object)

			records[i] = manifest.Encode(object)
			request.Submitted[records[i].Key] = audit.Submission{
				File: submitted.File, Line: submitted.Line, Replaces: workload.Changed(&s.state, object),
			}
		}
		after, _, err := s.Apply(records)
		if err != nil {
			return nil, err
		}
		request.Cluster = &after.state
	}
	ss, err := (&Snapshot{*request.Cluster}).newSession(Question{Schedulers: q.Schedulers, Accept: q.Accept, Strangers: q.Strangers})
	if err != nil {
		return nil, err
	}
	request.Shortfall = func(object manifest.Object) []string {
		if reach, _ := ss.world().Reach(ctx, object); reach != nil && reach.Why != "" { // Run sees to the context
			return []string{reach.Words().String(), reach.Why}
		}
		return nil
	}
	result, err := audit.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	result.Judgement = Combine(result.Judgement, ss.doubts())
	return result, nil
}
