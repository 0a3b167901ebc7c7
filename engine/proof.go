package engine

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// problem sets up the search for fixes to one pod of a round. A fix is proven by
// asking the whole question again, as its user would after making the change: a
// patch changes the replicas before the pod too.
func (ss *session) problem(ctx context.Context, pods []workload.Pod, failed int) fixes.Problem {
	index := ss.indexOf(pods[failed].Source)
	subject := ss.subjects[index]
	target := subject.Object
	if pod, ok := target.(*corev1.Pod); subject.Stored || ok && admit.Admitted(pod) {
		target = workload.Owner(ss.base, target)
	}

	if target != subject.Object && workload.Disowns(ss.base, target, pods[failed].Object()) {
		target = subject.Object
	}

	ask := func(supposed fixes.Supposition, visit func(*schedule.Attempt)) (tally fixes.Tally, err error) {
		fork, edited := ss.base.Fork(), supposed.Edited
		if _, err := apply(fork, supposed.Changes); err != nil {
			return tally, err
		}
		if pod, ok := edited.(*corev1.Pod); ok {
			edited = asApplied(pod, supposed.Recreated)
		} else if edited != nil && admit.Refuses(fork.View(), edited) {
			return tally, nil
		}
		var (
			again  []workload.Pod
			wanted int
		)
		replaced := edited != nil && target != subject.Object
		if replaced {
			again, err = workload.Replacement(fork, edited, pods[failed].Object())
		} else {
			subjects := slices.Clone(ss.subjects)
			if edited != nil {
				subjects[index].Object, subjects[index].Edited = edited, true
			}
			again, _, err = workload.Expand(fork, subjects, ss.Replicas)
		}
		if err != nil {
			return tally, err
		}
		r := ss.newRound(fork, again)
		r.options.NoGangs = true
		if supposed.Judge == nil {
			r.options.Namer = nil // nobody reads a proof's decisions
		}
		r.options.Evidence = r.options.Evidence.Supposing(supposed.Ceilings)
		if !replaced {
			wanted = counterpart(pods, failed, again)
		}
		tally.Pods = len(again)
		err = r.decide(ctx, func(i int, attempt *schedule.Attempt) bool {
			placed := attempt.Outcome == Placed
			tally.Decided++
			if supposed.Judge != nil {
				schedule.Judge(supposed.Judge, &attempt.Decision)
			}
			if placed {
				tally.Placed++
			}
			if i == wanted || i < wanted && !placed {
				visit(attempt)
			}
			return placed || i > wanted && wanted >= 0
		})
		return tally, err
	}
	remaining := 0
	for _, pod := range pods[failed:] {
		if pod.Source == pods[failed].Source {
			remaining++
		}
	}
	return fixes.Problem{
		Base: ss.base, Target: target, Labels: pods[failed].Template.Labels, Ask: ask, Remaining: remaining, Namer: ss.namer,
		Submitted: target == subject.Object && !subject.Stored, StalePod: workload.StalePod(ss.base, target, &pods[failed]),
		FixedNodes: len(ss.Candidates) > 0, Options: ss.options, Catalog: ss.catalog(),
	}
}

// asApplied returns an edited pod as the API server would take it. One that is
// created again has no status, and so must pass admission.
func asApplied(edited *corev1.Pod, recreated bool) *corev1.Pod {
	pod := edited.DeepCopy()
	manifest.Normalize(pod)
	if recreated {
		pod.Status = corev1.PodStatus{}
	}
	return pod
}

// counterpart finds a pod in another round, or returns -1. Names may differ, so
// it goes by source, by the node of a DaemonSet's pod, and then by position.
func counterpart(pods []workload.Pod, i int, others []workload.Pod) int {
	alike := func(p *workload.Pod) bool { return p.Source == pods[i].Source && p.ForSameNode(&pods[i]) }
	before := 0
	for j := range i {
		if alike(&pods[j]) {
			before++
		}
	}
	for j := range others {
		if alike(&others[j]) {
			before--
			if before < 0 {
				return j
			}
		}
	}
	return -1
}
