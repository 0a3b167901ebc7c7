package workload

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Remedy is a change to a controller that may get its rollout going.
type Remedy struct {
	Description words.Text
	Edit        func(manifest.Object)
}

var oldPodFirst = words.Say("set maxSurge 0 and maxUnavailable 1: an old pod goes before each new one comes")

func pods(count int32) *intstr.IntOrString { return new(intstr.FromInt32(count)) }

const restartedAnnotation = "berth/restarted"

// Restarted returns a copy whose template differs, as after `kubectl rollout restart`.
func Restarted(object manifest.Object) manifest.Object {
	object = object.DeepCopyObject().(manifest.Object)
	marked := metav1.Object(object)
	if template, _ := manifest.Template(object); template != nil {
		marked = template
	}
	meta := metav1.ObjectMeta{Annotations: marked.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&meta, restartedAnnotation, meta.Annotations[restartedAnnotation]+"+")
	marked.SetAnnotations(meta.Annotations)
	return object
}
