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

func (f *Fork) indexBudget(object *policyv1.PodDisruptionBudget, add bool) {
	budget := &Budget{object, SelectorOf(object.Spec.Selector)}
	for _, tag := range budget.Selector.tags() {
		file(f.owner, &f.state.budgets, object.Namespace+" "+tag, object.Name, budget, add)
	}
}

// BudgetsSelecting returns by name the budgets that select a pod of this shape.
func (s *Snapshot) BudgetsSelecting(pod *Shape) (budgets []*Budget) {
	if s.budgets.Len() == 0 {
		return nil
	}
	under := func(tag string) {
		for _, budget := range s.budgets.Get(pod.Namespace + " " + tag).All() {
			if budget.Selector.Matches(pod.Labels) {
				budgets = append(budgets, budget)
			}
		}
	}
	under(anyLabel)
	for key, value := range pod.Labels {
		under(labelTag(key, value))
	}
	slices.SortFunc(budgets, func(a, b *Budget) int { return strings.Compare(a.Name, b.Name) })
	return budgets
}
