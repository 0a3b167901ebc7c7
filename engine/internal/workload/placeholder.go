package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// IsPlaceholder knows the pods that keep spare room for an autoscaler: they have a negative
// priority, and do nothing or are named for it.
func IsPlaceholder(pod *cluster.Pod) bool {
	if pod.Priority >= 0 {
		return false
	}
	works := func(c corev1.Container) bool { return !strings.Contains(c.Image, "pause") }
	names := func(word string) bool { return strings.Contains(pod.PriorityClass+" "+pod.Name(), word) }
	return slices.ContainsFunc([]string{"overprovision", "placeholder", "balloon"}, names) || !slices.ContainsFunc(pod.Object().Spec.Containers, works)
}
