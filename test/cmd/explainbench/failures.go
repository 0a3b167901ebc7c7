package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// failure is a pod that fits no node of the scenario's cluster.
type failure struct {
	name string
	pod  *corev1.Pod
}

func failures() []failure {
	large := newPod("large", "120")

	picky := newPod("picky", "1")
	picky.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "zone-1", "disk": "nvme"}

	tainted := newPod("tainted", "100")
	tainted.Spec.NodeSelector = map[string]string{"example.com/pool": "pool-7"}

	spread := newPod("lopsided", "1")
	spread.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, MinDomains: new(int32(4)), TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: spread.Labels},
	}}

	aloof := newPod("aloof", "1")
	aloof.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelTopologyZone, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "app-1"}},
		}},
	}}

	hermit := aloof.DeepCopy() // any new node would do, so every kind is tried
	hermit.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0] = corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}},
	}
	return []failure{
		{"too large", large}, {"labels do not meet", picky}, {"taint and resources", tainted},
		{"spread", spread}, {"anti-affinity", aloof}, {"a node to itself", hermit},
	}
}

// obstacles gives the nodes of one zone an nvme disk. It returns an agent for each node, and
// pods that fill each zone to the limit of the spread.
func obstacles(inventory []manifest.Object) (pods []manifest.Object) {
	nodes := 0
	for _, object := range inventory {
		node, ok := object.(*corev1.Node)
		if !ok {
			continue
		}
		if node.Labels[corev1.LabelTopologyZone] == "zone-0" {
			node.Labels["disk"] = "nvme"
		}
		run := func(pod *corev1.Pod) {
			pod.Name, pod.Spec.NodeName = fmt.Sprint(pod.Name, "-", node.Name), node.Name
			pods = append(pods, pod)
		}
		run(newPod("agent", "10m"))
		if nodes++; nodes <= 3 { // nodes take the zones in turn
			run(newPod("lopsided", "1"))
		}
	}
	return pods
}

func newPod(app, cpu string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: app, Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse("1Gi")},
		}}}},
	}
}
