package whatif

import (
	"sync"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
)

// findings is what a simulation works out about workloads. Simulations of one
// world that change nodes alone can share it, also at the same time.
type findings struct {
	successors workload.Successors
	guards     guards
}

// guard is a budget, ready to be judged.
type guard struct {
	*policyv1.PodDisruptionBudget
	selector      cluster.Selector
	healthyBefore func() int
}

type guards struct{ byNamespace sync.Map }

func (g *guards) in(sim *simulation, namespace string) (all []guard) {
	if known, ok := g.byNamespace.Load(namespace); ok {
		return known.([]guard)
	}
	base := sim.Base
	for budget := range cluster.List[*policyv1.PodDisruptionBudget](sim.s, namespace) {
		selector := cluster.SelectorOf(budget.Spec.Selector)
		all = append(all, guard{budget, selector, sync.OnceValue(func() int {
			_, healthy := census(base, namespace, selector)
			return healthy
		})})
	}
	g.byNamespace.Store(namespace, all)
	return all
}
