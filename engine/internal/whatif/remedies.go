package whatif

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/manifest"
)

// Remedy is a change to a workload with which its rollout is proven to complete.
type Remedy struct {
	Description string
	Patch       *fixes.Patch
}

type idea struct {
	description string
	edit        func(manifest.Object)
}

func ideasFor(object manifest.Object) []idea {
	none, one := new(intstr.FromInt32(0)), new(intstr.FromInt32(1))
	rolling := func(surge, unavailable *intstr.IntOrString) func(manifest.Object) {
		return func(o manifest.Object) {
			o.(*appsv1.Deployment).Spec.Strategy = appsv1.DeploymentStrategy{
				Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: surge, MaxUnavailable: unavailable},
			}
		}
	}
	switch object.(type) {
	case *appsv1.Deployment:
		return []idea{
			{"add matchLabelKeys: [pod-template-hash] to its hard anti-affinity and spread, so that new pods disregard old ones", byRevision},
			{"set maxSurge 1 and maxUnavailable 0: one extra pod at a time", rolling(one, none)},
			{"set maxSurge 0 and maxUnavailable 1: an old pod goes before each new one comes", rolling(none, one)},
			{"use the Recreate strategy: all old pods go first, which is an outage", func(o manifest.Object) {
				o.(*appsv1.Deployment).Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
			}},
		}
	case *appsv1.DaemonSet:
		return []idea{{"set maxSurge 0 and maxUnavailable 1: an old pod goes before each new one comes", func(o manifest.Object) {
			o.(*appsv1.DaemonSet).Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{
				Type: appsv1.RollingUpdateDaemonSetStrategyType, RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: none, MaxUnavailable: one},
			}
		}}}
	}
	return nil
}

func byRevision(object manifest.Object) {
	template, _ := manifest.Template(object)
	add := func(keys *[]string) {
		if !slices.Contains(*keys, hashLabel) {
			*keys = append(*keys, hashLabel)
		}
	}
	for i := range template.Spec.TopologySpreadConstraints {
		if c := &template.Spec.TopologySpreadConstraints[i]; c.WhenUnsatisfiable == corev1.DoNotSchedule {
			add(&c.MatchLabelKeys)
		}
	}
	if affinity := template.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for i := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			add(&affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[i].MatchLabelKeys)
		}
	}
}

// remedies returns the ideas that work, the least disruptive first.
func (w World) remedies(ctx context.Context, object manifest.Object) ([]Remedy, error) {
	ideas := ideasFor(object)
	remedies := make([]Remedy, len(ideas))
	err := parallel.Each(len(ideas), func(i int) error {
		edited := object.DeepCopyObject().(manifest.Object)
		ideas[i].edit(edited)
		r, err := w.begin(ctx).roll(edited)
		if err == nil && r.Completes {
			remedies[i] = Remedy{ideas[i].description, fixes.PatchBetween(object, edited)}
		}
		return err
	})
	return slices.DeleteFunc(remedies, func(r Remedy) bool { return r.Patch == nil }), err
}
