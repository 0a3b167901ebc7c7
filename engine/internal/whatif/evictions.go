package whatif

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// Eviction is a pod that a NoExecute taint removes. Budgets have no say in it.
type Eviction struct {
	Pod, Node    string
	DelaySeconds int64
	// Loops says that the pod is bound to a node that will evict it, as will be
	// each of its successors.
	Loops bool
}

// evictByTaints evicts what a node's taints do not allow. If it has just failed, its other pods are down.
func (sim *simulation) evictByTaints(name string) {
	n, exists := sim.s.NodeNamed(name)
	if !exists {
		return
	}
	taints := sim.s.Node(n).Taints
	_, failed := slices.BinarySearch(sim.failed, name)
	failed = failed && sim.s.Unreachable(name)
	if !failed && !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
		return
	}
	for _, stored := range sim.allOn(name) {
		if state := workload.StateOf(sim.s, stored); !state.Live() {
			if _, evicted := rules.EvictionDelay(stored.Tolerations(), taints); state == workload.Gone && (evicted || !stored.Finished) {
				sim.sweep(stored)
			}
			continue
		}
		p := sim.podOf(stored)
		if !p.State.Live() || p.Node() != name {
			continue
		}
		switch delay, evicted := rules.EvictionDelay(p.Pod.Tolerations(), taints); {
		case evicted && !mirrors(stored):
			if !sim.inheriting {
				sim.Evictions = append(sim.Evictions, Eviction{Pod: p.Path, Node: name, DelaySeconds: delay})
			}
			sim.remove(p, workload.Disrupted)
			p.story.downSeconds = sim.delays[name] + delay
		case failed:
			sim.update(p, p.Pod.AsReady(false))
			sim.move(p, workload.Unready)
			if !tied(stored) {
				sim.tell(p, displaced)
				p.story.stuck = words.Say("it tolerates an unreachable node for ever, so it is never replaced")
				if why, spared := sim.spared[name]; spared {
					p.story.stuck = why
				}
			}
		}
	}
}

// evictFromDeadNodes finishes what was under way on the nodes that had failed before.
func (sim *simulation) evictFromDeadNodes() {
	if !sim.resumes {
		return
	}
	sim.inheriting = true
	for _, name := range namesOf(sim.s, downNodes(sim.s)) {
		if _, changed := slices.BinarySearch(sim.changed, name); !changed {
			sim.evictByTaints(name)
		}
	}
	sim.inheriting = false
}

// checkForLoop looks at a pod that is about to be bound.
func (sim *simulation) checkForLoop(attempt *schedule.Attempt) {
	node := sim.s.Node(attempt.Chosen)
	delay, evicted := rules.EvictionDelay(attempt.Admitted().Spec.Tolerations, node.Taints)
	if !evicted {
		return
	}
	eviction := Eviction{attempt.Pod, node.Name, delay, attempt.Shape().Controller != cluster.ControllerRef{}}
	if i := slices.IndexFunc(sim.Evictions, func(e Eviction) bool { return e.Pod == attempt.Pod && e.Node == node.Name }); i >= 0 {
		sim.Evictions[i] = eviction
	} else {
		sim.Evictions = append(sim.Evictions, eviction)
	}
}
