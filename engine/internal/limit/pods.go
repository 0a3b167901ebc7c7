package limit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CheckPod holds the lists of a pod, whose controller adds so many claims, to Items.
func CheckPod(spec *corev1.PodSpec, claims int) error {
	ports, resources := 0, 0
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			ports, resources = ports+len(c.Ports), max(resources, len(c.Resources.Requests), len(c.Resources.Limits))
		}
	}
	return cmp.Or(
		Check(len(spec.Containers)+len(spec.InitContainers), Items, "containers"),
		Check(ports, Items, "ports"),
		Check(resources, Items, "resources in a container"),
		Check(claims+len(spec.Volumes), Items, "volumes"),
		Check(len(spec.Tolerations), Items, "tolerations"),
		Check(len(spec.SchedulingGates), Items, "scheduling gates"),
		Check(selectorTerms(spec), Items, "selector terms"),
	)
}

// selectorTerms counts the expressions by which a pod picks nodes and other pods.
// A term that has none counts as one.
func selectorTerms(spec *corev1.PodSpec) int {
	count := len(spec.NodeSelector)
	ofNodes := func(term corev1.NodeSelectorTerm) { count += max(len(term.MatchExpressions)+len(term.MatchFields), 1) }
	ofPods := func(selector *metav1.LabelSelector) {
		selector = cmp.Or(selector, &metav1.LabelSelector{})
		count += max(len(selector.MatchLabels)+len(selector.MatchExpressions), 1)
	}
	ofPodTerms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			ofPods(term.LabelSelector)
		}
		for _, term := range preferred {
			ofPods(term.PodAffinityTerm.LabelSelector)
		}
	}
	for _, constraint := range spec.TopologySpreadConstraints {
		ofPods(constraint.LabelSelector)
	}
	if spec.Affinity == nil {
		return count
	}
	if a := spec.Affinity.NodeAffinity; a != nil {
		for _, term := range cmp.Or(a.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{}).NodeSelectorTerms {
			ofNodes(term)
		}
		for _, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
			ofNodes(term.Preference)
		}
	}
	if a := spec.Affinity.PodAffinity; a != nil {
		ofPodTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := spec.Affinity.PodAntiAffinity; a != nil {
		ofPodTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return count
}
