package workload

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"

	"github.com/berthproject/berth/engine/internal/templates"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Remedy is a change to a controller that may get its rollout going.
type Remedy struct {
	Description words.Text
	Edit        func(manifest.Object)
}

var oldPodFirst = words.Say("set maxSurge 0 and maxUnavailable 1: an old pod goes before each new one comes")

// Surging returns the old pods that a pending one is to replace, if its controller keeps
// them until it runs, and the remedy for that.
func Surging(s *cluster.Snapshot, object manifest.Object, pending *cluster.Pod) (old []*cluster.Pod, remedy Remedy) {
	c := In(s, object)
	remedies := c.Remedies()
	i := slices.IndexFunc(remedies, func(r Remedy) bool { return r.Description.String() == oldPodFirst.String() })
	if _, unavailable := c.Surge(); i < 0 || unavailable > 0 {
		return nil, Remedy{}
	}
	members := Members(s, object)
	if replicas, scales := c.Replicas(); scales && len(members) <= int(replicas) {
		return nil, Remedy{}
	}
	return slices.DeleteFunc(members, func(pod *cluster.Pod) bool {
		return pod.Node == "" || pod.Controller == pending.Controller && pod.Labels[revisionLabel] == pending.Labels[revisionLabel]
	}), remedies[i]
}

func pods(count int32) *intstr.IntOrString { return new(intstr.FromInt32(count)) }

const restartedAnnotation = "berth/restarted"

// Restarts reports whether a template differs from the live one only by a new time of restart, which
// its digest does not show. One that states no time keeps the live one's.
func Restarts(object, live manifest.Object) bool {
	own, _ := manifest.Template(object)
	before, _ := manifest.Template(live)
	if own == nil || before == nil {
		return false
	}
	at := own.Annotations[templates.RestartedAt]
	return at != "" && at != before.Annotations[templates.RestartedAt] && digest(object) == digest(live)
}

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
