package cluster

import (
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
)

// Budget is a PodDisruptionBudget, with its selector ready for use.
type Budget struct {
	*policyv1.PodDisruptionBudget
	Selector Selector
}

type budgetIndex struct {
	budgets selecting[*Budget]
	// pickyBudgets counts those that name a label of a pod's own.
	pickyBudgets int
}

func (f *Fork) indexBudget(object *policyv1.PodDisruptionBudget, add bool) {
	s, budget := &f.state, &Budget{object, SelectorOf(object.Spec.Selector)}
	s.budgets.file(f.owner, object.Namespace, budget.Selector, object.Name, budget, add)
	if budget.Selector.NamesOwnLabel() {
		s.pickyBudgets += int(sign(add))
	}
}

// ForBudgets returns the most common shape that the same budgets select as this one.
func (s *Snapshot) ForBudgets(pod *Shape) *Shape {
	if s.pickyBudgets > 0 {
		return pod
	}
	return pod.Family()
}

// BudgetsSelecting returns by name the budgets that select a pod of this shape.
func (s *Snapshot) BudgetsSelecting(pod *Shape) (budgets []*Budget) {
	s.budgets.each(pod.Namespace, pod.Labels, func(budget *Budget) bool {
		if budget.Namespace == pod.Namespace && budget.Selector.Matches(pod.Labels) {
			budgets = append(budgets, budget)
		}
		return true
	})
	slices.SortFunc(budgets, func(a, b *Budget) int { return strings.Compare(a.Name, b.Name) })
	return budgets
}
