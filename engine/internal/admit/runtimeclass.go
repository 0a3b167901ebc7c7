package admit

import (
	"maps"
	"slices"

	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func (a *admission) runtimeClass() *nodev1.RuntimeClass {
	if name := a.Pod.Spec.RuntimeClassName; name != nil {
		return cluster.Get[*nodev1.RuntimeClass](a.s, "", *name)
	}
	return nil
}

func (a *admission) applyRuntimeClass() error {
	spec, class := &a.Pod.Spec, a.runtimeClass()
	if spec.RuntimeClassName == nil {
		return nil
	}
	if class == nil {
		return words.Errorf("pod rejected: RuntimeClass %q not found", words.Name(*spec.RuntimeClassName))
	}
	a.own()
	if class.Overhead != nil {
		if len(spec.Overhead) > 0 && !equality.Semantic.DeepEqual(spec.Overhead, class.Overhead.PodFixed) {
			return words.Errorf("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
		}
		a.fill(&spec.Overhead, class.Overhead.PodFixed, "spec.overhead")
	}
	if class.Scheduling == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		want := class.Scheduling.NodeSelector[key]
		switch have, set := spec.NodeSelector[key]; {
		case set && have != want:
			return words.Errorf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%s] = %s",
				words.Key(key), words.Value(want), words.Key(key), words.Value(have))
		case set:
			continue
		case spec.NodeSelector == nil:
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[key] = want
		a.inject("spec.nodeSelector["+key+"]", words.Say("%s", words.Value(want)))
	}
	// The API server also drops tolerations that others cover, which changes
	// nothing that the pod tolerates.
	for _, t := range class.Scheduling.Tolerations {
		if !HasToleration(spec.Tolerations, t) {
			a.tolerate(t)
		}
	}
	return nil
}

func (a *admission) checkOverhead() error {
	if class := a.runtimeClass(); len(a.Pod.Spec.Overhead) > 0 && (class == nil || class.Overhead == nil) {
		return words.Errorf("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
	}
	return nil
}
