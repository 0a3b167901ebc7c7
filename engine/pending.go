package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/parallel"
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
	about := func(key manifest.Key) Question {
		q := q
		q.Objects, q.Stored, q.Replicas = nil, []manifest.Key{key}, nil
		return q
	}

	type cause struct {
		workload manifest.Key
		outcome  Outcome
		message  string
	}
	causes := make([]cause, len(pending))
	err := parallel.Each(len(pending), func(i int) error {
		answer, err := s.Schedule(ctx, about(pending[i].Key()))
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
	return groups, parallel.Each(len(groups), func(i int) (err error) {
		q := about(s.state.Pod(groups[i].Pods[0]).Key())
		skipped := q.Detail.Fixes && i >= maxPendingFixed
		q.Detail.Fixes = q.Detail.Fixes && !skipped
		if groups[i].Explanation, err = s.Explain(ctx, q); err == nil && skipped {
			groups[i].Explanation.Limits = append(groups[i].Explanation.Limits, fmt.Sprintf("only the %d largest groups get fixes", maxPendingFixed))
		}
		return err
	})
}
