package provision

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/workload"
)

// trial is what the scheduler does with some nodes added.
type trial struct {
	counts    []int // by template
	added     []string
	decisions []schedule.Decision
	failures  []whatif.Failure
	left      []*class // the failures that a node might help
	after     *cluster.Snapshot
	// unclaimed has the new nodes that Karpenter would start for none of their pods, for its minValues.
	unclaimed map[string]bool
}

// leavesAtMost reports whether a trial leaves no more than so many pods out, and keeps to its pools' rules.
func (t *trial) leavesAtMost(failures int) bool {
	return len(t.failures) <= failures && !slices.Contains(slices.Collect(maps.Values(t.unclaimed)), true)
}

// usage returns the resources of the nodes that were added.
func (t *trial) usage() []whatif.Usage {
	added := t.after.NewSet()
	for _, name := range t.added {
		n, _ := t.after.NodeNamed(name)
		added.Add(n)
	}
	return whatif.UsageOf(t.after, added)
}

// try adds nodes, lets their daemons get there first, and schedules the pods.
func (p *planner) try(counts []int) (*trial, error) {
	t, fork := &trial{counts: counts, unclaimed: map[string]bool{}, decisions: make([]schedule.Decision, 0, len(p.pods))}, p.base.Fork()
	if err := p.addNodes(t, fork); err != nil {
		return nil, err
	}
	p.work += len(t.added) + len(p.pods)

	batch := schedule.NewBatch(fork, p.options)
	defer batch.Close()
	classes := map[*corev1.Pod]*class{}
	for _, pod := range p.pods {
		if err := pace.Yield(p.ctx); err != nil {
			return nil, err
		}
		attempt := batch.Decide(&pod)
		batch.Commit(attempt)
		t.decisions = append(t.decisions, attempt.Decision)
		if attempt.Outcome != schedule.Placed {
			t.failures = append(t.failures, whatif.Failure{Decision: attempt.Decision, Object: pod.Object()})
		}
		if pool := p.choosy[attempt.Node]; pool != nil {
			if unclaimed, seen := t.unclaimed[attempt.Node]; unclaimed || !seen {
				t.unclaimed[attempt.Node] = !p.mayClaim(supply.Want{Pod: attempt.Admitted(), Shape: attempt.Shape(), Profile: attempt.Profile()}, pool)
			}
		}
		if attempt.Outcome == schedule.Unschedulable {
			if classes[attempt.Admitted()] == nil {
				classes[attempt.Admitted()] = &class{pod: attempt.Admitted(), shape: attempt.Shape(), profile: attempt.Profile()}
				t.left = append(t.left, classes[attempt.Admitted()])
			}
			classes[attempt.Admitted()].count++
		}
	}
	t.after = fork.Freeze()
	return t, nil
}

// addNodes puts a trial's nodes and their daemons in a fork. Each daemon is a pod
// of its own to admit and compile, so a node keeps them from one trial to the next.
func (p *planner) addNodes(t *trial, fork *cluster.Fork) error {
	var daemons []workload.Pod
	var fresh []string
	for i, count := range t.counts {
		p.templates[i].Restart()
		for range count {
			if err := pace.Yield(p.ctx); err != nil {
				return err
			}
			name := p.templates[i].AddNode(fork)
			t.added = append(t.added, name)
			if o := p.templates[i].offer; o != nil && !o.Copies() && o.Pool.HasMinValues() {
				p.choosy[name] = o.Pool
			}
			known, ok := p.daemons[name]
			for _, pod := range known {
				fork.PutPod(pod)
			}
			if !ok {
				fresh, daemons = append(fresh, name), append(daemons, p.templates[i].DaemonsOn(name)...)
			}
		}
	}
	if err := nodetemplate.Start(p.ctx, fork, p.options, daemons); err != nil {
		return err
	}
	s := fork.View()
	for _, name := range fresh {
		n, _ := s.NodeNamed(name)
		pods := s.Node(n).Pods
		if slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return len(pod.Claims) > 0 || s.ClaimsOf(pod.Path) != nil }) {
			continue // their volumes or devices would have to be kept too
		}
		for _, pod := range pods {
			p.daemons[name] = append(p.daemons[name], *pod)
		}
	}
	return nil
}
