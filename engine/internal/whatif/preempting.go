package whatif

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
)

// preemptors is the pods of a mix, as far as it matters to whom they could all preempt.
type preemptors struct {
	shapes []*cluster.Shape // one for each priority and controller
	polite bool             // some of them may not preempt
}

func (p *preemptors) see(a *schedule.Attempt) {
	if a.Plan == nil || slices.ContainsFunc(p.shapes, func(s *cluster.Shape) bool {
		return s.Controller == a.Shape().Controller && s.Priority == a.Shape().Priority
	}) {
		return
	}
	p.shapes = append(p.shapes, a.Shape())
	p.polite = p.polite || !a.Profile().Preempts || ptr.Deref(a.Admitted().Spec.PreemptionPolicy, "") == corev1.PreemptNever
}

// outrank reports whether a pod would make way. Preemption looks at one node at a time, so it
// does not count on that of a pod whose presence matters beyond its node.
func (p *preemptors) outrank(s *cluster.Snapshot, pod *cluster.Pod) bool {
	binds := func(from, to *cluster.Shape) bool {
		return slices.ContainsFunc(from.Terms, func(t *cluster.Term) bool {
			return t.Required && (!t.Anti || t.TopologyKey != corev1.LabelHostname) && t.Selects(s, to)
		})
	}
	return pod.Hold == nil && !slices.ContainsFunc(p.shapes, func(own *cluster.Shape) bool {
		return pod.Priority >= own.Priority || binds(own, pod.Shape) || binds(pod.Shape, own)
	})
}

// countPreempting fills the cluster again without the placeholders, and then without any pod
// that would make way. To preempt for each replica in turn would visit every node each time.
func (w World) countPreempting(ctx context.Context, subjects []workload.Subject, p preemptors, c *Capacity) error {
	if p.polite || len(p.shapes) == 0 || !w.Base.RunsBelow(p.shapes[0].Priority) {
		return nil
	}
	var placeholders, others []*cluster.Pod
	for n := range w.Base.AllNodes().All() {
		for _, pod := range w.Base.Node(n).Pods {
			switch {
			case !p.outrank(w.Base, pod):
			case workload.IsPlaceholder(pod):
				placeholders = append(placeholders, pod)
			default:
				others = append(others, pod)
			}
		}
		if err := pace.Yield(ctx); err != nil {
			return err
		}
	}
	without := w.Base
	for i, victims := range [][]*cluster.Pod{placeholders, others} {
		if victims == nil {
			continue
		}
		fork := without.Fork()
		for j, victim := range victims {
			if err := w.Base.Afford(j * pace.ReplicaBytes); err != nil {
				return err
			}
			waiting := *victim // its successor still counts for quotas
			waiting.Node = ""
			fork.PutPod(waiting)
		}
		without = fork.Freeze()
		sets, err := w.fill(ctx, without.Fork(), subjects, c.Shares, nil, nil)
		if err != nil {
			return err
		}
		more := 0
		for _, share := range c.Shares {
			more += (sets - c.Sets) * share.PerSet
		}
		if c.Preempting = max(c.Preempting, more); i == 0 {
			c.OverPlaceholders = c.Preempting
		}
	}
	return nil
}
