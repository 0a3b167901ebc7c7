package evidence

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func orNew[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func has[T any](list []T, item T) bool {
	return slices.ContainsFunc(list, func(own T) bool { return equality.Semantic.DeepEqual(own, item) })
}

// items finds what one of a pod's lists has gained. If it has lost any too, as when an
// older API server merged label keys otherwise, it says nothing.
func items[T any](unaided, live *corev1.Pod, path string, what words.Text, of func(*corev1.PodSpec) *[]T) (changes []change) {
	before, after := *of(unaided.Spec.DeepCopy()), *of(live.Spec.DeepCopy())
	if slices.ContainsFunc(before, func(item T) bool { return !has(after, item) }) {
		return nil
	}
	for _, item := range after {
		if has(before, item) {
			continue
		}
		changes = append(changes, change{id: idOf(path, item), what: what, apply: func(pod *corev1.Pod) string {
			list := of(&pod.Spec)
			if has(*list, item) {
				return ""
			}
			*list = append(*list, item)
			pod.Spec = *pod.Spec.DeepCopy() // later steps edit the item in place
			return fmt.Sprintf("%s[%d]", path, len(*of(&pod.Spec))-1)
		}})
	}
	return changes
}

func affinities(unaided, live *corev1.Pod) []change {
	if equality.Semantic.DeepEqual(unaided.Spec.Affinity, live.Spec.Affinity) && len(unaided.Spec.TopologySpreadConstraints) == len(live.Spec.TopologySpreadConstraints) {
		return nil
	}
	const required, preferred = ".requiredDuringSchedulingIgnoredDuringExecution", ".preferredDuringSchedulingIgnoredDuringExecution"
	type spec = *corev1.PodSpec
	company := func(s spec) *corev1.PodAffinity { return orNew(&orNew(&s.Affinity).PodAffinity) }
	distance := func(s spec) *corev1.PodAntiAffinity { return orNew(&orNew(&s.Affinity).PodAntiAffinity) }
	return slices.Concat(
		nodeRequirements(unaided, live),
		items(unaided, live, "spec.affinity.nodeAffinity"+preferred, words.Say("a preference for nodes"), func(s spec) *[]corev1.PreferredSchedulingTerm {
			return &nodeAffinity(s).PreferredDuringSchedulingIgnoredDuringExecution
		}),
		items(unaided, live, "spec.affinity.podAffinity"+required, words.Say("a pod affinity"), func(s spec) *[]corev1.PodAffinityTerm {
			return &company(s).RequiredDuringSchedulingIgnoredDuringExecution
		}),
		items(unaided, live, "spec.affinity.podAffinity"+preferred, words.Say("a preferred pod affinity"), func(s spec) *[]corev1.WeightedPodAffinityTerm {
			return &company(s).PreferredDuringSchedulingIgnoredDuringExecution
		}),
		items(unaided, live, "spec.affinity.podAntiAffinity"+required, words.Say("an anti-affinity"), func(s spec) *[]corev1.PodAffinityTerm {
			return &distance(s).RequiredDuringSchedulingIgnoredDuringExecution
		}),
		items(unaided, live, "spec.affinity.podAntiAffinity"+preferred, words.Say("a preferred anti-affinity"), func(s spec) *[]corev1.WeightedPodAffinityTerm {
			return &distance(s).PreferredDuringSchedulingIgnoredDuringExecution
		}),
		items(unaided, live, "spec.topologySpreadConstraints", words.Say("a spread constraint"), func(s spec) *[]corev1.TopologySpreadConstraint {
			return &s.TopologySpreadConstraints
		}),
	)
}

func nodeAffinity(spec *corev1.PodSpec) *corev1.NodeAffinity {
	return orNew(&orNew(&spec.Affinity).NodeAffinity)
}

func termsOf(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	return orNew(&nodeAffinity(pod.Spec.DeepCopy()).RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms
}

// nodeRequirements finds the expressions that terms of node affinity have gained. A pod
// gets them in each of its own terms, once for each alternative.
func nodeRequirements(unaided, live *corev1.Pod) []change {
	var own []corev1.NodeSelectorRequirement
	for _, term := range termsOf(unaided) {
		own = append(own, term.MatchExpressions...)
	}
	var alternatives [][]corev1.NodeSelectorRequirement
	for _, term := range termsOf(live) {
		gained := slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return has(own, r) })
		if len(gained) == 0 {
			return nil
		}
		if !has(alternatives, gained) {
			alternatives = append(alternatives, gained)
		}
	}
	if alternatives == nil {
		return nil
	}
	first := alternatives[0][0]
	what := words.Say("a node affinity for %s", cluster.DescribeRequirement(first.Key, string(first.Operator), first.Values))
	return []change{{id: idOf(alternatives), what: what, apply: func(pod *corev1.Pod) string {
		terms := termsOf(pod)
		if terms == nil {
			terms = make([]corev1.NodeSelectorTerm, 1)
		}
		required := new(corev1.NodeSelector)
		for _, more := range alternatives {
			for _, term := range terms {
				term.MatchExpressions = slices.Concat(term.MatchExpressions, more)
				required.NodeSelectorTerms = append(required.NodeSelectorTerms, term)
			}
		}
		nodeAffinity(&pod.Spec).RequiredDuringSchedulingIgnoredDuringExecution = required
		return fmt.Sprintf("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[%d]", len(terms[0].MatchExpressions))
	}}}
}
