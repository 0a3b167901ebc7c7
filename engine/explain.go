package engine

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The parts of an Explanation. The API's messages of the same names describe them.
type (
	// Account is why a decision came out as it did.
	Account = explain.Account
	// NodeVerdict is how one node fares for one pod.
	NodeVerdict = explain.NodeVerdict
	// NodeGroup is the nodes that fail the same clauses.
	NodeGroup = explain.Group
	// Rejection is one rule's objection to one node.
	Rejection = rules.Rejection
	// Clause is one condition on a pod's node.
	Clause = explain.Clause
	// FunnelStep is a clause with the nodes that it leaves.
	FunnelStep = explain.Step
	// Conflict is a smallest set of clauses that no node satisfies together.
	Conflict = explain.Conflict
	// Fix is a set of edits that is proven to place a pod.
	Fix = fixes.Fix
	// Edit is one step of a fix.
	Edit = fixes.Edit
)

// Detail says how much an explanation holds. The zero value lists every node and
// looks for no fixes.
type Detail struct {
	// MaxNodes bounds the lists of nodes and of groups.
	MaxNodes int
	// Node is the only node to list besides the chosen one.
	Node  string
	Fixes bool
	// Try, unless zero, is the number of a fix, from 1. The pod is then explained with that fix made.
	Try int
}

// Explanation is the answer of Explain.
type Explanation struct {
	Judgement
	Remarks
	// Decision is nil if the workload has no pod to place.
	Decision *Decision
	// Placed of the workload's Pods come before it, or all are placed.
	Placed, Pods int
	Account
	Fixes []Fix // those that give up least first
	// NoFix says why there are none, if they were looked for.
	NoFix     string
	MoreNodes fixes.MoreNodes
	// NoNode says why no node that can be had takes the pod as it is, and what node would.
	NoNode []string

	// For Redactor: the objects that it may speak of and the inventory may lack, and the
	// schedulers that decided it.
	mentioned  []manifest.Object
	schedulers map[string]*rules.Profile
}

// Explain decides a workload as Schedule does, and accounts for the first pod
// that is not placed or, if all are, for the first.
func (s *Snapshot) Explain(ctx context.Context, q Question) (*Explanation, error) {
	q.namer = q.newNamer(&s.state)
	ss, r, err := s.open(q)
	if err != nil {
		return nil, err
	}
	if _, exists := ss.base.NodeNamed(q.Detail.Node); !exists && q.Detail.Node != "" {
		return nil, cluster.NotFound(manifest.Key{Kind: manifest.Node, Name: q.Detail.Node})
	}
	answer := &Explanation{Remarks: ss.Remarks, Pods: len(r.pods), mentioned: slices.Clip(q.Objects), schedulers: ss.options.Profiles}
	r.options.NoGangs = true
	var (
		search    *fixes.Search
		unstarted error
	)
	tally := verdict.Tally{Namer: ss.namer}
	err = r.decide(ctx, func(i int, attempt *schedule.Attempt) bool {
		schedule.Judge(&tally, &attempt.Decision)
		placed := attempt.Outcome == Placed
		if placed {
			answer.Placed++
		}
		if i > 0 && placed {
			return true
		}
		source := ss.subjects[ss.indexOf(attempt.Workload)].Object
		answer.Decision, answer.mentioned = &attempt.Decision, append(answer.mentioned, source, attempt.Admitted())
		answer.Decision.Injected = attempt.WordInjections()
		misses, template := explain.Misses(attempt), workload.TemplateOf(ss.base, source, r.pods[i].Template.Labels)
		answer.Account = explain.Of(attempt, misses, explain.Options{
			MaxNodes: q.Detail.MaxNodes, Only: q.Detail.Node, Locate: template.Locate, Replicas: ss.replicasOf(source),
		})
		if !placed && q.Detail.Fixes {
			search, unstarted = fixes.Begin(ctx, ss.problem(ctx, r.pods, i), attempt, misses)
		}
		return placed
	})
	if err = cmp.Or(err, unstarted); err == nil && search != nil {
		var found fixes.Result
		found, err = search.Run()
		answer.Fixes, answer.NoFix, answer.MoreNodes, answer.NoNode = found.Fixes, found.NoFix, found.MoreNodes, found.NoNode
		answer.Limits = append(answer.Limits, found.Limits...)
	}
	if err == nil && search != nil {
		answer.MoreNodes, err = ss.moreNodesFor(ctx, r, answer.Placed, answer.MoreNodes)
	}
	answer.Judgement = Combine(tally.Judgement(), ss.doubts(), ss.unplayed())
	ss.fitForReader(answer)
	if err == nil && q.Detail.Try != 0 {
		return ss.try(search, answer)
	}
	return answer, err
}

// replicasOf returns how many pods an object's workload wants, or zero if it does not say.
func (ss *session) replicasOf(object manifest.Object) int {
	replicas, _ := workload.In(ss.base, workload.Owner(ss.base, object)).Replicas()
	return int(ptr.Deref(ss.Replicas, replicas))
}

func (ss *session) indexOf(key manifest.Key) int {
	return slices.IndexFunc(ss.subjects, func(s workload.Subject) bool { return manifest.KeyOf(s.Object) == key })
}
