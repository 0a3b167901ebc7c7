package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
)

// kubelets start the pods that have nodes.
type kubelets struct {
	starting []*pod         // they are ready at the end of the step
	detached []*cluster.Pod // they have gone, and had volumes
}

// startPods reports whether there were any.
func (sim *simulation) startPods() bool {
	starting := sim.starting
	sim.starting = nil
	for _, p := range starting {
		if p.State == workload.Unready {
			sim.move(p, workload.Ready)
		}
	}
	return len(starting) > 0
}

// attach gives the volumes of pods that have gone to those that wait for them. It
// reports whether anybody has news.
func (sim *simulation) attach() bool {
	detached := sim.detached
	sim.detached = nil
	for _, gone := range detached {
		for _, claim := range gone.Claims {
			waiting := sim.waitingFor(gone.Namespace, claim.Name)
			for len(waiting) > 0 {
				stored := waiting[0]
				waiting = waiting[1:]
				n, _ := sim.s.NodeNamed(stored.Node)
				if schedule.HoldsUp(sim.s, stored.Shape, stored.Path, sim.s.Node(n), waiting...).Empty() {
					sim.unblock(sim.podOf(stored))
				}
			}
		}
	}
	return len(sim.dirty) > 0
}

// waitingFor returns the pods that have nodes, and that a claim's volume kept from starting.
func (sim *simulation) waitingFor(namespace, claim string) (waiting []*cluster.Pod) {
	for _, shape := range sim.s.ShapesClaiming(namespace, claim) {
		if shape.Terminating || shape.Hold != nil || int64(sim.s.Ready(shape)) == sim.s.Replicas(shape) {
			continue
		}
		for n := range sim.s.NodesRunning(shape) {
			for _, stored := range sim.s.Node(n).Pods {
				if stored.Shape == shape && stored.Unready && sim.wasHeldUp(stored) {
					waiting = append(waiting, stored)
				}
			}
		}
	}
	slices.SortFunc(waiting, cluster.ByPath)
	return waiting
}

func (sim *simulation) wasHeldUp(stored *cluster.Pod) bool {
	if p := sim.pods[stored.Path]; p != nil && p.decision != nil {
		return p.decision.Outcome == schedule.CannotStart
	}
	n, existed := sim.Base.NodeNamed(stored.Node)
	_, exists := sim.s.NodeNamed(stored.Node)
	return existed && exists && stored.Object().Status.Phase == corev1.PodPending &&
		!schedule.HoldsUp(sim.Base, stored.Shape, stored.Path, sim.Base.Node(n)).Empty()
}

func (sim *simulation) unblock(p *pod) {
	if p.State != workload.Unready {
		return
	}
	sim.update(p, p.Pod.AsReady(true))
	sim.tell(p, inherited)
	d := cmp.Or(p.decision, &schedule.Decision{Pod: p.Path, Workload: p.source})
	d.Outcome, d.Node, d.BoundNode, d.Message = schedule.Placed, p.Node(), "", ""
	p.decision, sim.starting = d, append(sim.starting, p)
	if p.of != nil && p.of.rolls() {
		p.of.record.decided(p, nil)
	}
}
