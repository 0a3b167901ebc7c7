package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Thrift has the objects that a snapshot keeps decoded share their equal parts. A map of one size
// takes 700 bytes, and each volume with its claim has three. The zero value is ready to use.
type Thrift struct {
	sizes       []corev1.ResourceList
	annotations map[string]string
	texts       map[string]string
}

// Share changes an object that has just been decoded, and that nothing will change again.
func (t *Thrift) Share(object manifest.Object) {
	switch o := object.(type) {
	case *corev1.PersistentVolume:
		t.shareSize(&o.Spec.Capacity)
	case *corev1.PersistentVolumeClaim:
		t.shareSize(&o.Spec.Resources.Requests)
		t.shareSize(&o.Status.Capacity)
		if len(o.Annotations) > 0 && maps.Equal(o.Annotations, t.annotations) {
			o.Annotations = t.annotations
		}
		t.annotations = o.Annotations
	case *corev1.Node:
		for key, value := range o.Labels {
			o.Labels[t.text(key)] = t.text(value) // that replaces the key too
		}
	}
}

func (t *Thrift) shareSize(size *corev1.ResourceList) {
	const kept = 16
	if i := slices.IndexFunc(t.sizes, func(known corev1.ResourceList) bool { return maps.Equal(known, *size) }); i >= 0 {
		*size = t.sizes[i]
	} else if len(*size) > 0 && len(t.sizes) < kept {
		t.sizes = append(t.sizes, *size)
	}
}

func (t *Thrift) text(text string) string {
	if known, met := t.texts[text]; met {
		return known
	}
	if t.texts == nil {
		t.texts = map[string]string{}
	}
	t.texts[text] = text
	return text
}
