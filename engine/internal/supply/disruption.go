package supply

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// The annotations by which owners keep autoscalers off their nodes and pods.
const (
	DoNotDisrupt      = "karpenter.sh/do-not-disrupt"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeVolumes       = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// convention says why a node must stay, or nothing.
type convention func(*tenancy) words.Text

// tenancy is a node with its pods.
type tenancy struct {
	node *corev1.Node
	slot *cluster.Node
	pool *Pool // nil if no NodePool made it
	size int   // of that pool
	pods []*cluster.Pod
}

func tenancyOf(s *cluster.Snapshot, pools Pools, name string) *tenancy {
	n, _ := s.NodeNamed(name)
	t := &tenancy{node: cluster.Get[*corev1.Node](s, "", name), slot: s.Node(n)}
	if t.pool = pools.Of(t.slot.Labels); t.pool != nil {
		t.size = labelled(s, NodePoolLabel, t.pool.Name).Len()
	}
	for _, pod := range slices.SortedFunc(slices.Values(t.slot.Pods), cluster.ByPath) {
		if !pod.Terminating && pod.Hold == nil {
			t.pods = append(t.pods, pod)
		}
	}
	return t
}

func (t *tenancy) first(conventions ...convention) words.Text {
	for _, objects := range conventions {
		if why := objects(t); !why.Empty() {
			return why
		}
	}
	return words.Text{}
}

// Pinned says which convention keeps a node from being consolidated, if any does. An
// annotation counts whichever autoscaler it was meant for: its owner has asked.
func Pinned(s *cluster.Snapshot, pools Pools, node string) words.Text {
	return tenancyOf(s, pools, node).first(isVirtual, nodeSaysNo, scaleDownSaysNo, poolSaysNo, podSaysNo, podIsUnsafe)
}

// HeldBack says what keeps Karpenter from replacing a node that has drifted, if anything does.
func HeldBack(s *cluster.Snapshot, pools Pools, node string) words.Text {
	switch t := tenancyOf(s, pools, node); {
	case t.slot.Labels[NodePoolLabel] == "":
		return words.Text{}
	case t.pool != nil && t.pool.Disruption.AtOnce("Drifted", t.size) == 0:
		return words.Say("the disruption budget of %s lets no drifted node go", t.pool)
	case t.pool != nil && t.pool.Forces:
		return t.first(nodeSaysNo)
	default:
		return t.first(nodeSaysNo, podSaysNo)
	}
}

func isVirtual(t *tenancy) words.Text {
	if Virtual(t.slot) {
		return words.Say("it is a virtual node")
	}
	return words.Text{}
}

func nodeSaysNo(t *tenancy) words.Text {
	if t.node.Annotations[DoNotDisrupt] == "true" {
		return words.Say("it has the annotation " + DoNotDisrupt)
	}
	return words.Text{}
}

func scaleDownSaysNo(t *tenancy) words.Text {
	if t.node.Annotations[scaleDownDisabled] == "true" {
		return words.Say("it has the annotation " + scaleDownDisabled)
	}
	return words.Text{}
}

func poolSaysNo(t *tenancy) words.Text {
	if t.pool == nil {
		return words.Text{}
	}
	reason, busy := "Empty", slices.IndexFunc(t.pods, Moves)
	if busy >= 0 {
		reason = "Underutilized"
	}
	switch d := &t.pool.Disruption; {
	case t.pool.Static:
		return words.Say("%s keeps a fixed number of nodes", t.pool)
	case d.ConsolidateAfter == "Never":
		return words.Say("%s has consolidateAfter: Never", t.pool)
	case d.ConsolidationPolicy == "WhenEmpty" && busy >= 0:
		return words.Say("%s has consolidationPolicy: WhenEmpty, and %s runs there", t.pool, pathOf(t.pods[busy]))
	case d.AtOnce(reason, t.size) == 0:
		return words.Say("the disruption budget of %s lets no node go for being %s", t.pool, words.Plain(strings.ToLower(reason)))
	}
	return words.Text{}
}

// podSaysNo takes a duration for one that has not run out, as Berth has no clock.
func podSaysNo(t *tenancy) words.Text {
	for _, pod := range t.pods {
		if value := pod.Annotation(DoNotDisrupt); value == "true" || value != "" && value[0] >= '0' && value[0] <= '9' {
			return words.Say("%s has the annotation "+DoNotDisrupt+": %s", pathOf(pod), words.Value(value))
		}
	}
	return words.Text{}
}

func podIsUnsafe(t *tenancy) words.Text {
	grouped := t.slot.Labels[NodePoolLabel] == "" && GroupOf(t.slot.Labels) != ""
	for _, pod := range t.pods {
		safe := pod.Annotation(safeToEvict)
		if safe == "true" || !Moves(pod) {
			continue
		}
		volumes, spared := pod.Volumes(), strings.Split(pod.Annotation(safeVolumes), ",")
		local := slices.IndexFunc(volumes, func(v corev1.Volume) bool {
			return (v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory) && !slices.Contains(spared, v.Name)
		})
		switch owner := pod.Controller.Kind; {
		case safe == "false" || safe == "on-completion":
			return words.Say("%s has the annotation "+safeToEvict+": %s", pathOf(pod), words.Value(safe))
		case local >= 0:
			return words.Say("%s would lose the local data in its volume %s; safe-to-evict would allow that", pathOf(pod), words.Name(volumes[local].Name))
		case grouped && owner.IsCustom():
			return words.Say("%s belongs to a %s, whose pods Cluster Autoscaler moves only if they are safe-to-evict", pathOf(pod), words.Kind(owner))
		}
	}
	return words.Text{}
}

// Moves is false of a pod that goes with its node.
func Moves(pod *cluster.Pod) bool {
	return !workload.TraitsOf(pod.Controller.Kind).PerNode && pod.Annotation(corev1.MirrorPodAnnotationKey) == ""
}

func pathOf(pod *cluster.Pod) words.Text { return words.Pod(pod.Path) }
