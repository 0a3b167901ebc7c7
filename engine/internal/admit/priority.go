package admit

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// builtInPriorities are the classes that every cluster has.
var builtInPriorities = map[string]int32{
	"system-cluster-critical": 2_000_000_000,
	"system-node-critical":    2_000_001_000,
}

type priority struct {
	class  string
	value  int32
	policy corev1.PreemptionPolicy
}

// priorityOf resolves a class's name. No name means the global default, if any.
func priorityOf(s *cluster.Snapshot, name string) (priority, bool) {
	var class *schedulingv1.PriorityClass
	if name != "" {
		class = cluster.Get[*schedulingv1.PriorityClass](s, "", name)
	} else {
		for c := range cluster.List[*schedulingv1.PriorityClass](s, "") {
			if c.GlobalDefault && (class == nil || c.Value < class.Value) {
				class = c
			}
		}
	}
	if class != nil {
		return priority{class.Name, class.Value, *class.PreemptionPolicy}, true
	}
	value, builtIn := builtInPriorities[name]
	return priority{name, value, corev1.PreemptLowerPriority}, builtIn || name == ""
}

// Priority returns the priority that a pod has or would be given.
func Priority(s *cluster.Snapshot, pod *corev1.Pod) int32 {
	if pod.Spec.Priority != nil {
		return *pod.Spec.Priority
	}
	resolved, _ := priorityOf(s, pod.Spec.PriorityClassName)
	return resolved.value
}

func (a *admission) resolvePriority() error {
	const computed = "must not be provided in pod spec; priority admission controller computed %v from the given PriorityClass name"
	spec := &a.Pod.Spec
	resolved, found := priorityOf(a.s, spec.PriorityClassName)
	switch {
	case !found:
		return words.Errorf("no PriorityClass with name %s was found", words.Name(spec.PriorityClassName))
	case spec.Priority != nil && *spec.Priority != resolved.value:
		return words.Errorf("the integer value of priority (%d) "+computed, *spec.Priority, resolved.value)
	case spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != resolved.policy:
		return words.Errorf("the string value of PreemptionPolicy (%s) "+computed, words.Plain(*spec.PreemptionPolicy), words.Plain(resolved.policy))
	}
	if spec.PriorityClassName != resolved.class {
		a.inject("spec.priorityClassName", words.Say("%s", words.Name(resolved.class)))
	}
	if spec.Priority == nil {
		a.inject("spec.priority", words.Say("%d", resolved.value))
	}
	if spec.PreemptionPolicy == nil {
		a.inject("spec.preemptionPolicy", words.Say("%s", words.Plain(resolved.policy)))
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = resolved.class, &resolved.value, &resolved.policy
	return nil
}
