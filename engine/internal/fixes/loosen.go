package fixes

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// These edits ask less of a node. Each finds its place by the admitted pod, and
// changes nothing if the template has no such place.

// tolerate names one taint exactly. It does not offer to run on a node in trouble.
func tolerate(taint corev1.Taint) *edit {
	if cluster.IsTransient(taint) {
		return nil
	}
	boundary := words.Say("the taint keeps these nodes for other workloads")
	if strings.HasPrefix(taint.Key, "node-role.kubernetes.io/") {
		boundary = words.Say("the taint keeps workloads off the nodes of a role, such as the control plane")
	}
	toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	return onPod(Tolerate, "tolerate "+taint.ToString(), 1, words.Say("tolerate %s", words.Taint(taint)), func(spec *corev1.PodSpec) {
		spec.Tolerations = append(spec.Tolerations, toleration)
	}).crossing(boundary)
}

func orNew[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

const strongest = 100

func preferLabel(c *rules.Condition, label rules.Label) *edit {
	if label.From == rules.FromSpread {
		return softenSpread(label.Index, label.Key)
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
	}).crossing(guarded(label.Key))
}

func dropRequirement(spec *corev1.PodSpec, term int, label rules.Label) (found bool) {
	if label.From == rules.FromNodeSelector {
		_, found = spec.NodeSelector[label.Key]
		delete(spec.NodeSelector, label.Key)
		return found
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return false
	}
	required := &spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil || term >= len((*required).NodeSelectorTerms) {
		return false
	}
	t := &(*required).NodeSelectorTerms[term]
	list := &t.MatchExpressions
	if label.From == rules.FromField {
		list = &t.MatchFields
	}
	if label.Index >= len(*list) || (*list)[label.Index].Key != label.Key {
		return false
	}
	// A term that asks nothing would match no node, not all.
	*list = slices.Delete(*list, label.Index, label.Index+1)
	if len(t.MatchExpressions)+len(t.MatchFields) == 0 {
		*required = nil
	}
	return true
}

func onSpread(kind Kind, index int, cost float64, description words.Text, do func(*corev1.TopologySpreadConstraint)) *edit {
	if index < 0 {
		return nil
	}
	return onPod(kind, fmt.Sprint("spread ", index, " ", kind), cost, description, func(spec *corev1.PodSpec) {
		if index < len(spec.TopologySpreadConstraints) {
			do(&spec.TopologySpreadConstraints[index])
		}
	})
}

func softenSpread(index int, key string) *edit {
	return onSpread(Prefer, index, 2.5, words.Say("make the spread over %s a preference (ScheduleAnyway)", words.Key(key)), func(c *corev1.TopologySpreadConstraint) {
		c.WhenUnsatisfiable, c.MinDomains = corev1.ScheduleAnyway, nil
	})
}

func loosenSpread(pod *corev1.Pod, skew rules.Skew, excess int64) []*edit {
	if skew.Index < 0 {
		return nil
	}
	have := pod.Spec.TopologySpreadConstraints[skew.Index].MaxSkew
	want := have + int32(max(excess, 1))
	return []*edit{
		onSpread(HonourTaints, skew.Index, 1, words.Say("leave tainted nodes out of the spread over %s (nodeTaintsPolicy: Honor)", words.Key(skew.Key)),
			func(c *corev1.TopologySpreadConstraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }),
		onSpread(RaiseMaxSkew, skew.Index, 1+float64(want-have)/4, words.Say("raise maxSkew over %s from %d to %d", words.Key(skew.Key), have, want),
			func(c *corev1.TopologySpreadConstraint) { c.MaxSkew = want }),
		softenSpread(skew.Index, skew.Key),
	}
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
	})
}

func preferDistance(c *rules.Condition, index int) *edit {
	return onPod(Prefer, "prefer "+c.Text.String(), 2, words.Say("make the anti-affinity (%s) a preference", c.Text), func(spec *corev1.PodSpec) {
		if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
			return
		}
		a := spec.Affinity.PodAntiAffinity
		if required := a.RequiredDuringSchedulingIgnoredDuringExecution; index < len(required) {
			a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution,
				corev1.WeightedPodAffinityTerm{Weight: strongest, PodAffinityTerm: required[index]})
			a.RequiredDuringSchedulingIgnoredDuringExecution = slices.Delete(required, index, index+1)
		}
	})
}

func dropHostPort(port corev1.ContainerPort) *edit {
	description := words.Say("do without host port %d/%s", port.HostPort, words.Plain(port.Protocol))
	return onPod(EditPod, description.String(), 4, description, func(spec *corev1.PodSpec) {
		for c := range manifest.Containers(spec) {
			if i := slices.Index(c.Ports, port); i >= 0 && !spec.HostNetwork {
				c.Ports[i].HostPort, c.Ports[i].HostIP = 0, ""
			}
		}
	})
}
