package workload

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Successors makes the pods that controllers would create for lost ones. The zero
// value is ready to use, from any number of goroutines.
type Successors struct {
	known sync.Map // a Pod for each *cluster.Shape
}

// Of returns a pod's successor, under its name. It is made from its controller's
// template or, if the inventory lacks that, from the pod less its place and past.
func (ss *Successors) Of(s *cluster.Snapshot, old *cluster.Pod, object *corev1.Pod) Pod {
	value, _ := ss.known.Load(old.Shape)
	pod, known := value.(Pod)
	if !known || pod.Claims != nil { // claims are named after their pod
		pod = Pod{Name: old.Name(), Source: SourceOf(s, object)}
		fromTemplate(s, old, &pod)
		ss.known.Store(old.Shape, pod)
	}
	pod.Name = old.Name()
	if pod.Template == nil {
		pod.Template, pod.Copy = Afresh(object), true
	}
	return pod
}

// SourceOf names a pod's workload: its topmost controller in the inventory, or else
// the one that it names, or else itself.
func SourceOf(s *cluster.Snapshot, pod *corev1.Pod) manifest.Key {
	key := manifest.KeyOf(Owner(s, pod))
	if ref := cluster.ControllerOf(pod); ref.Kind != "" && key.Kind == manifest.Pod {
		return ref.In(pod.Namespace)
	}
	return key
}

func fromTemplate(s *cluster.Snapshot, old *cluster.Pod, pod *Pod) {
	owner := s.Object(old.Controller.In(old.Namespace))
	template, _ := manifest.Template(owner)
	// An export without classes would have every pod that names one refused.
	if template == nil || template.Spec.PriorityClassName != "" && s.Count("PriorityClass") == 0 ||
		template.Spec.RuntimeClassName != nil && s.Count("RuntimeClass") == 0 {
		return
	}
	added := maps.Clone(old.Labels) // by the controller, such as an ordinal
	maps.DeleteFunc(added, func(key, _ string) bool { _, own := template.Labels[key]; return own })
	pod.Template = newPod(owner, old.Controller, added)
	Of(owner).finish(pod)
}

// Afresh copies a pod without what sets it apart from its replicas, so that
// their successors are decided as replicas too.
func Afresh(pod *corev1.Pod) *corev1.Pod {
	fresh := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels, OwnerReferences: pod.OwnerReferences},
		Spec:       pod.Spec,
		Status:     corev1.PodStatus{QOSClass: pod.Status.QOSClass},
	}
	spec := &fresh.Spec
	spec.NodeName, spec.Hostname = "", ""
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(v corev1.Volume) bool { return v.Projected != nil })
	spec.Containers, spec.InitContainers = slices.Clone(spec.Containers), slices.Clone(spec.InitContainers)
	for c := range manifest.Containers(spec) {
		c.VolumeMounts = slices.DeleteFunc(slices.Clone(c.VolumeMounts), func(m corev1.VolumeMount) bool { return len(m.BindMountOptions) == 0 })
	}
	return fresh
}
