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

func (sim *simulation) evictByTaints(node *corev1.Node, failed bool) {
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
		return
	}
	for _, pod := range sim.podsOn(node.Name) {
		object := sim.object(pod)
		delay, evicted := rules.EvictionDelay(object.Spec.Tolerations, node.Spec.Taints)
		switch {
		case mirrors(object):
		case evicted:
			sim.fork.DeletePod(pod.Path)
			if !pod.Terminating {
				sim.Evictions = append(sim.Evictions, Eviction{Pod: pod.Path, Node: node.Name, DelaySeconds: delay})
			}
			sim.displace(pod, object, false)
			if failed && workload.TraitsOf(pod.Controller.Kind).Named {
				sim.note(words.Say("a StatefulSet replaces a pod of a failed node only once the pod or the node is deleted; that is taken as done"))
			}
		case failed && !tied(pod, object) && !pod.Terminating && sim.departures[pod.Path] == nil:
			sim.Stuck = append(sim.Stuck, pod.Path)
			sim.departures[pod.Path] = &departure{Pod: pod, stuck: true}
		}
	}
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
