package admit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

func TestAdmissionLeavesThePodThatWasSentAsItIs(t *testing.T) {
	one := func(name corev1.ResourceName) corev1.ResourceList {
		return corev1.ResourceList{name: resource.MustParse("1")}
	}
	term := func() corev1.PodAffinityTerm {
		return corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{}, MismatchLabelKeys: []string{"app"}}
	}
	for name, c := range map[string]struct {
		object manifest.Object
		edit   func(*corev1.PodSpec)
	}{
		"a limit range": {object: &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "usual"}, Spec: corev1.LimitRangeSpec{
			Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: one("memory")}},
		}}},
		"a namespace's annotations": {object: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{
			projectSelector: "team=shop", defaultTolerations: `[{"key":"team","operator":"Exists"}]`,
		}}}},
		"a runtime class": {
			&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "boxed"}, Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"boxed": "yes"}}},
			func(spec *corev1.PodSpec) { spec.RuntimeClassName = new("boxed") },
		},
		"pod-level resources": {edit: func(spec *corev1.PodSpec) { spec.Resources = &corev1.ResourceRequirements{Limits: one("cpu")} }},
		"keys in a spread": {edit: func(spec *corev1.PodSpec) {
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{LabelSelector: &metav1.LabelSelector{}, MatchLabelKeys: []string{"app"}}}
		}},
		"keys in affinity": {edit: func(spec *corev1.PodSpec) {
			spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term()}}}
		}},
		"keys in a preference": {edit: func(spec *corev1.PodSpec) {
			preferred := []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term()}}
			spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			const usual = 4 // the priority, the preemption policy and two tolerations
			fork, room := new(cluster.Snapshot).Fork(), make([]corev1.Toleration, 8)
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"app": "api"}}, Spec: corev1.PodSpec{
				NodeSelector: map[string]string{"disk": "ssd"}, Tolerations: room[:0],
				Containers: []corev1.Container{{Name: "main", Image: "api", Resources: corev1.ResourceRequirements{Requests: one("cpu")}}},
			}}
			if c.object != nil {
				fork.PutObject(c.object)
			}
			if c.edit != nil {
				c.edit(&pod.Spec)
			}
			before := pod.DeepCopy()
			if result := Pod(fork.Freeze(), pod); len(result.Injected) <= usual {
				t.Fatalf("admission set only %v, and said %v", result.Injected, result.Refusal)
			}
			if !equality.Semantic.DeepEqual(pod, before) || room[0].Key != "" {
				t.Errorf("the pod has become %v", pod)
			}
		})
	}
}
