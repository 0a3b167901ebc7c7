package fixes

import (
	"fmt"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// These edits ask less of a node. Each finds its place by the admitted pod, and
// changes nothing if the template has no such place.

// tolerate names one taint exactly.
func (at site) tolerate(c *rules.Condition, taint corev1.Taint) *edit {
	toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	e := onPod(Tolerate, "tolerate "+taint.ToString(), 1, words.Say("tolerate %s", words.Taint(taint)), func(spec *corev1.PodSpec) {
		spec.Tolerations = append(spec.Tolerations, toleration)
	})
	switch {
	case explain.NearlyTolerates(at.Admitted(), taint):
		e.description = words.Say("did you mean %s? Tolerate that: the pod's own toleration just misses it", words.Taint(taint))
		return e.corrects()
	case !slices.Contains(at.miss.Foreign, c):
		return e.costs(Nothing, words.Say("none: it already asks for these nodes"))
	case at.search.supposesTaint(at.node.Name, taint):
		return nil
	}
	boundary := words.Say("the taint keeps these nodes for other workloads")
	if strings.HasPrefix(taint.Key, "node-role.kubernetes.io/") {
		boundary = words.Say("the taint keeps workloads off the nodes of a role, such as the control plane")
	}
	e.costs(Need, words.Say("it runs beside what the nodes are kept for")).crossing(boundary)
	if c.Fails.Len() == at.View.Nodes().Len() { // there is no other pool to keep to
		e.class = Little
	}
	return e
}

func orNew[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

const strongest = 100

func (at site) preferLabel(c *rules.Condition, label rules.Label) *edit {
	if label.From == rules.FromSpread {
		return softenSpread(at.Admitted(), label.Index, label.Key)
	}
	term := c.Term - 1
	return onPod(Prefer, "prefer "+c.Text.String(), 2, words.Say("prefer %s instead of requiring it", c.Text), func(spec *corev1.PodSpec) {
		preference := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{label.NodeSelectorRequirement}}
		if label.From == rules.FromField {
			preference = corev1.NodeSelectorTerm{MatchFields: preference.MatchExpressions}
		}
		if !dropRequirement(spec, term, label) {
			return
		}
		affinity := orNew(&orNew(&spec.Affinity).NodeAffinity)
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: strongest, Preference: preference})
	}).costs(at.priceOfStraying(c, label)).crossing(guarded(label.Key))
}

// requirementsWith returns the list in required node affinity that has a requirement, or nil.
func requirementsWith(spec *corev1.PodSpec, term int, label rules.Label) *[]corev1.NodeSelectorRequirement {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil || term >= len(required.NodeSelectorTerms) {
		return nil
	}
	list := &required.NodeSelectorTerms[term].MatchExpressions
	if label.From == rules.FromField {
		list = &required.NodeSelectorTerms[term].MatchFields
	}
	if label.Index >= len(*list) || (*list)[label.Index].Key != label.Key {
		return nil
	}
	return list
}

func dropRequirement(spec *corev1.PodSpec, term int, label rules.Label) (found bool) {
	if label.From == rules.FromNodeSelector {
		_, found = spec.NodeSelector[label.Key]
		delete(spec.NodeSelector, label.Key)
		return found
	}
	list := requirementsWith(spec, term, label)
	if list == nil {
		return false
	}
	*list = slices.Delete(*list, label.Index, label.Index+1)
	// A term that asks nothing would match no node, not all.
	if required := &spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; (*required).NodeSelectorTerms[term].Size() == 0 {
		*required = nil
	}
	return true
}

// dropNodeAffinity is for one whose terms are all empty.
func dropNodeAffinity() *edit {
	return onPod(EditPod, "node affinity", 1, words.Say("remove the required node affinity, which asks for nothing"), func(spec *corev1.PodSpec) {
		if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
			spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	}).corrects()
}

func onSpread(kind Kind, index int, weight float64, description words.Text, do func(*corev1.TopologySpreadConstraint)) *edit {
	return onPod(kind, fmt.Sprint("spread ", index, " ", kind), weight, description, func(spec *corev1.PodSpec) {
		if index < len(spec.TopologySpreadConstraints) {
			do(&spec.TopologySpreadConstraints[index])
		}
	})
}

// softenSpread takes a negative index for a default of the scheduler's profile, which yields to any spread of the pod's own.
func softenSpread(pod *corev1.Pod, index int, key string) *edit {
	if index < 0 {
		own := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: cluster.CommonLabels(pod.Labels)}}
		delete(own.LabelSelector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey)
		delete(own.LabelSelector.MatchLabels, appsv1.ControllerRevisionHashLabelKey)
		return onPod(Prefer, "own spread", 2.5, words.Say("give it a spread over %s of its own, as a preference, in place of the scheduler's default", words.Key(key)),
			func(spec *corev1.PodSpec) { spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{own} },
		).costs(Margin, words.Say("its replicas may then bunch up"))
	}
	return onSpread(Prefer, index, 2.5, words.Say("make the spread over %s a preference (ScheduleAnyway)", words.Key(key)), func(c *corev1.TopologySpreadConstraint) {
		c.WhenUnsatisfiable, c.MinDomains = corev1.ScheduleAnyway, nil
	}).costs(Margin, words.Say("its replicas may then bunch up"))
}

func loosenSpread(pod *corev1.Pod, skew rules.Skew, excess int64) []*edit {
	if skew.Index < 0 {
		return []*edit{softenSpread(pod, skew.Index, skew.Key)}
	}
	have := pod.Spec.TopologySpreadConstraints[skew.Index].MaxSkew
	want := have + int32(max(excess, 1))
	return []*edit{
		onSpread(HonourTaints, skew.Index, 1, words.Say("leave tainted nodes out of the spread over %s (nodeTaintsPolicy: Honor)", words.Key(skew.Key)),
			func(c *corev1.TopologySpreadConstraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) },
		).costs(Little, words.Say("it spreads only over the nodes that it can use")),
		dropMinDomains(pod, skew),
		onSpread(RaiseMaxSkew, skew.Index, 1+float64(want-have)/4, words.Say("raise maxSkew over %s from %d to %d", words.Key(skew.Key), have, want),
			func(c *corev1.TopologySpreadConstraint) { c.MaxSkew = want },
		).costs(Margin, words.Say("its replicas are spread less evenly")),
		softenSpread(pod, skew.Index, skew.Key),
	}
}

func dropMinDomains(pod *corev1.Pod, skew rules.Skew) *edit {
	least := pod.Spec.TopologySpreadConstraints[skew.Index].MinDomains
	if least == nil || *least < 2 {
		return nil
	}
	return onSpread(EditPod, skew.Index, 1, words.Say("remove minDomains %d from the spread over %s", *least, words.Key(skew.Key)),
		func(c *corev1.TopologySpreadConstraint) { c.MinDomains = nil },
	).costs(Margin, words.Say("it spreads over the domains that there are, however few"))
}

func preferCompany() *edit {
	return onPod(Prefer, "pod affinity", 2, words.Say("make the pod affinity a preference"), func(spec *corev1.PodSpec) {
		if spec.Affinity == nil || spec.Affinity.PodAffinity == nil {
			return
		}
		a := spec.Affinity.PodAffinity
		for _, term := range a.RequiredDuringSchedulingIgnoredDuringExecution {
			a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution,
				corev1.WeightedPodAffinityTerm{Weight: strongest, PodAffinityTerm: term})
		}
		a.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}).costs(Margin, words.Say("it may then run away from the pods that it wants beside it"))
}

func preferDistance(c *rules.Condition, cause rules.PodAntiAffinity) *edit {
	index := cause.Index
	return onPod(Prefer, "prefer "+c.Text.String(), 2, words.Say("make the anti-affinity over %s a preference", words.Key(cause.Key)), func(spec *corev1.PodSpec) {
		if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
			return
		}
		a := spec.Affinity.PodAntiAffinity
		if required := a.RequiredDuringSchedulingIgnoredDuringExecution; index < len(required) {
			a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution,
				corev1.WeightedPodAffinityTerm{Weight: strongest, PodAffinityTerm: required[index]})
			a.RequiredDuringSchedulingIgnoredDuringExecution = slices.Delete(required, index, index+1)
		}
	}).costs(Margin, words.Say("its pods may then fail together"))
}

// otherHostPort is for a daemon whose port another has, on every node that they share.
func (at site) otherHostPort(c *rules.Condition, port corev1.ContainerPort) *edit {
	other := func(pod *cluster.Pod) bool {
		return workload.IsDaemon(pod.Shape) && !at.search.isReplica(at.Attempt, pod)
	}
	if !workload.IsDaemon(at.Shape()) || !slices.ContainsFunc(c.Blockers(at.id), other) || port.HostPort == math.MaxUint16 {
		return nil
	}
	next, cost := port.HostPort+1, words.Say("its clients must use the new port")
	if at.Admitted().Spec.HostNetwork {
		cost = words.Say("its program must be told to listen there, and %s", cost)
	}
	description := words.Say("use another host port than %d, such as %d", port.HostPort, next)
	return onPod(EditPod, fmt.Sprint("port ", c.Path), 2, description, func(spec *corev1.PodSpec) {
		for container := range manifest.Containers(spec) {
			for i, own := range container.Ports {
				switch {
				case own.ContainerPort != port.ContainerPort || own.Protocol != port.Protocol:
				case spec.HostNetwork:
					container.Ports[i].ContainerPort, container.Ports[i].HostPort = next, next
				case own.HostPort == port.HostPort:
					container.Ports[i].HostPort = next
				}
			}
		}
	}).costs(Margin, cost)
}

func dropHostPort(port corev1.ContainerPort) *edit {
	description := words.Say("do without host port %d/%s", port.HostPort, words.Plain(port.Protocol))
	return onPod(EditPod, description.String(), 4, description, func(spec *corev1.PodSpec) {
		for c := range manifest.Containers(spec) {
			if i := slices.Index(c.Ports, port); i >= 0 && !spec.HostNetwork {
				c.Ports[i].HostPort, c.Ports[i].HostIP = 0, ""
			}
		}
	}).costs(Need, words.Say("it can no longer be reached at its node's address"))
}
