package workload

import (
	"cmp"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/manifest"
)

// The kinds that set a workload's replicas.
const (
	HorizontalAutoscaler manifest.Kind = "HorizontalPodAutoscaler"
	ScaledObject         manifest.Kind = "ScaledObject.keda.sh"
)

// Autoscaler is what keeps a workload's replicas between two bounds.
type Autoscaler struct {
	Key, Target manifest.Key
	Least, Most int32
}

// AsAutoscaler returns nil if an object is none.
func AsAutoscaler(object manifest.Object) *Autoscaler {
	a := &Autoscaler{Key: manifest.KeyOf(object), Target: manifest.Key{Namespace: object.GetNamespace()}}
	switch a.Key.Kind {
	case HorizontalAutoscaler:
		spec := &object.(*autoscalingv2.HorizontalPodAutoscaler).Spec
		a.Target.Kind, a.Target.Name = manifest.KindFor(spec.ScaleTargetRef.APIVersion, spec.ScaleTargetRef.Kind), spec.ScaleTargetRef.Name
		a.Least, a.Most = ptr.Deref(spec.MinReplicas, 1), spec.MaxReplicas
	case ScaledObject:
		const paused = "metadata.annotations[autoscaling.keda.sh/paused-replicas]|"
		scope := operators.Scope{Object: object.(*manifest.Custom).Object}
		a.Target.Kind = manifest.KindFor(scope.Text("spec.scaleTargetRef.apiVersion"), scope.Text("spec.scaleTargetRef.kind|Deployment"))
		a.Target.Name = scope.Text("spec.scaleTargetRef.name")
		least, leastErr := scope.Count(paused + "spec.minReplicaCount")
		most, mostErr := scope.Count(paused + "spec.maxReplicaCount|100")
		if cmp.Or(leastErr, mostErr) != nil {
			return nil // nor does KEDA act on it
		}
		a.Least, a.Most = int32(least), int32(most)
	default:
		return nil
	}
	return a
}

// AutoscalerOf returns a workload's, or nil. KEDA's own HorizontalPodAutoscaler follows its ScaledObject.
func AutoscalerOf(s *cluster.Snapshot, key manifest.Key) *Autoscaler {
	for object := range s.Customs(ScaledObject, key.Namespace) {
		if a := AsAutoscaler(object); a != nil && a.Target == key {
			return a
		}
	}
	for object := range cluster.List[*autoscalingv2.HorizontalPodAutoscaler](s, key.Namespace) {
		if a := AsAutoscaler(object); a.Target == key {
			return a
		}
	}
	return nil
}

// Autoscaled returns a workload with its replicas within its autoscaler's bounds.
func Autoscaled(s *cluster.Snapshot, object manifest.Object) manifest.Object {
	a := AutoscalerOf(s, manifest.KeyOf(object))
	if a == nil || !Is(object) {
		return object
	}
	replicas, scales := Of(object).Replicas()
	bounded := max(min(replicas, a.Most), a.Least)
	if !scales || bounded == replicas || replicas == 0 && a.Key.Kind == HorizontalAutoscaler { // none turns it off
		return object
	}
	object = object.DeepCopyObject().(manifest.Object)
	Of(object).Scale(bounded)
	return object
}

// Growth is how far a workload may be scaled with nobody's asking.
type Growth struct {
	// By is the autoscaler, or the workload if it has its own.
	By manifest.Key
	// Most is counted in pods, like those that Supply makes.
	Most int
	// Has counts those of them that are on nodes.
	Has int
}

// GrowthOf returns nil for a workload that nothing scales.
func GrowthOf(s *cluster.Snapshot, object manifest.Object) *Growth {
	g, counts := Growth{By: manifest.KeyOf(object)}, func(*cluster.Pod) bool { return true }
	if a := AutoscalerOf(s, g.By); a != nil {
		g.By, g.Most = a.Key, int(a.Most)
	}
	if c, isCustom := In(s, object).(custom); isCustom {
		r := c.roleOf(nil)
		if replicas, _ := c.Replicas(); replicas > 0 {
			g.Most *= max(r.count/int(replicas), 1)
		}
		g.Most, counts = cmp.Or(g.Most, r.most), func(pod *cluster.Pod) bool { return c.roleOf(pod.Labels) == r }
	}
	if g.Most == 0 {
		return nil
	}
	for _, pod := range Members(s, object) {
		g.Has += oneIf(pod.Node != "" && counts(pod))
	}
	return &g
}
