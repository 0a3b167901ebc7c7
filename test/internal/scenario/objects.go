package scenario

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	hostKey = corev1.LabelHostname
	zoneKey = corev1.LabelTopologyZone
	poolKey = "example.com/pool"
)

func amount(n int, unit string) resource.Quantity { return resource.MustParse(fmt.Sprint(n, unit)) }

func compute(cpuMillis, memoryMiB int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: amount(cpuMillis, "m"), corev1.ResourceMemory: amount(memoryMiB, "Mi")}
}

func randomSize(random *rand.Rand) corev1.ResourceList {
	return compute(50+random.IntN(650), 64+random.IntN(1336))
}

// newNode takes over labels and allocatable.
func newNode(name string, labels map[string]string, allocatable corev1.ResourceList) *corev1.Node {
	labels[hostKey], allocatable[corev1.ResourcePods] = name, amount(110, "")
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status:     corev1.NodeStatus{Allocatable: allocatable, Capacity: allocatable},
	}
}

func newPod(name, app string, requests corev1.ResourceList) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: "registry.example.com/" + app + ":1",
			Resources: corev1.ResourceRequirements{Requests: requests},
		}}},
	}
}

func ofApp(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func onePerHost(app string) *corev1.Affinity {
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: hostKey, LabelSelector: ofApp(app)}},
	}}
}

func labelIn(key string, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}}
}

func onlyOn(term corev1.NodeSelectorTerm) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
	}}
}
