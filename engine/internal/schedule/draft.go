package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// origin is the pod that a recipe is made for.
type origin struct {
	template *corev1.Pod
	name     string // empty unless admission may go by it
}

// draft is working memory, in which each pod is written as it is sent to admission.
type draft struct {
	pod     corev1.Pod
	content []byte
}

// of returns the pod without what sets it apart from its replicas. It is good until the next call.
func (d *draft) of(o origin) *corev1.Pod {
	template := o.template
	d.pod.Spec, d.pod.Status, d.pod.ObjectMeta = template.Spec, template.Status, metav1.ObjectMeta{
		Namespace:         template.Namespace,
		Labels:            template.Labels,
		Annotations:       template.Annotations,
		OwnerReferences:   template.OwnerReferences,
		DeletionTimestamp: template.DeletionTimestamp,
	}
	if o.name != "" {
		d.pod.Name, d.pod.UID = o.name, template.UID
	}
	return &d.pod
}

// contentOf returns that pod's encoding, likewise.
func (d *draft) contentOf(o origin) []byte {
	size := d.of(o).Size()
	d.content = slices.Grow(d.content[:0], size)[:size]
	_, _ = d.pod.MarshalToSizedBuffer(d.content) // only embedded JSON can fail, and it has none
	return d.content
}
