package workload

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// CountsReplicas reports whether what a budget asks depends on how many pods their controllers want.
func CountsReplicas(budget *cluster.Budget) bool {
	spec := &budget.Spec
	return spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type != intstr.Int
}

// HealthyWanted returns how many of a budget's pods must be healthy, if their controllers want so many.
func HealthyWanted(budget *cluster.Budget, expected int) int {
	if spec := &budget.Spec; spec.MaxUnavailable != nil {
		return max(expected-Scaled(spec.MaxUnavailable, "0", expected, true), 0)
	}
	return Scaled(budget.Spec.MinAvailable, "0", expected, true)
}
