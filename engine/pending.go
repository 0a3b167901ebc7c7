package engine

import (
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// PendingGroup is the pending pods of one workload that wait for one cause.
type PendingGroup struct {
	Workload manifest.Key // the topmost controller in the inventory, or the pod
	Pods     []string     // "namespace/name"
	// Explanation is that of the first. Past 50 groups it has no fixes.
	Explanation *Explanation
}

// maxPendingFixed is how many groups of pending pods get fixes.
const maxPendingFixed = 50

// ExplainPending explains the inventory's pending pods, in one namespace or if
// that is empty in all, largest group first. Each pod is decided by itself, as
// if it were next. q gives the options, and no workload.
func (s *Snapshot) ExplainPending(ctx context.Context, namespace string, q Question) ([]PendingGroup, error) {
	var pending []*cluster.Pod
	for _, pod := range s.state.Pending(namespace) {
		if !pod.Terminating {
			pending = append(pending, pod)
		}
	}
	plain := q
	plain.Redact, plain.Trace = false, nil

	type cause struct {
		workload manifest.Key
		outcome  Outcome
		message  string
	}
	causes := make([]cause, len(pending))
	err := parallel.Each(len(pending), func(i int) error {
		answer, err := s.Schedule(ctx, plain.about(nil, pending[i].Key()))
		if err == nil {
			d := answer.Decisions[0]
			causes[i] = cause{manifest.KeyOf(workload.Owner(&s.state, s.state.Object(pending[i].Key()))), d.Outcome, d.Message}
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	var groups []PendingGroup
	position := map[cause]int{}
	for i, c := range causes {
		if _, seen := position[c]; !seen {
			position[c], groups = len(groups), append(groups, PendingGroup{Workload: c.workload})
		}
		groups[position[c]].Pods = append(groups[position[c]].Pods, pending[i].Path)
	}
	slices.SortStableFunc(groups, func(a, b PendingGroup) int { return len(b.Pods) - len(a.Pods) })
	q.namer = q.newNamer(&s.state)
	explain := func(i int) (err error) {
		group := &groups[i]
		one := q.about(nil, s.state.Pod(group.Pods[0]).Key())
		skipped := q.Detail.Fixes && i >= maxPendingFixed
		one.Detail.Fixes = q.Detail.Fixes && !skipped
		if group.Explanation, err = s.Explain(ctx, one); err != nil {
			return err
		}
		if skipped {
			group.Explanation.Limits = append(group.Explanation.Limits, words.Say("only the %d largest groups get fixes", maxPendingFixed).String())
		}
		if q.Redact {
			group.Workload = words.KeyFor(q.namer, group.Workload)
			group.Pods = words.AllFor(q.namer, words.Each(group.Pods, words.Pod))
		}
		return nil
	}
	if !q.Redact {
		return groups, parallel.Each(len(groups), explain)
	}
	for i := range groups { // stand-ins are numbered in order
		if err := explain(i); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// JudgePending says yes if each pod of some groups would be placed, were it next.
func JudgePending(groups []PendingGroup) Judgement {
	var t verdict.Tally
	for _, group := range groups {
		for range group.Pods {
			t.Include(group.Explanation.Causes)
		}
	}
	return t.Judgement()
}
