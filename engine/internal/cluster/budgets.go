package cluster

import (
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/berthproject/berth/engine/internal/cow"
)

// Budget is a PodDisruptionBudget, with its selector ready for use.
type Budget struct {
	*policyv1.PodDisruptionBudget
	Selector Selector
}

type budgetIndex struct {
	budgets    tagged[*Budget]        // by namespace and a label that they demand
	budgetKeys cow.Map[string, int32] // how many are filed under each label's key, or under anyLabel
	// pickyBudgets counts those that name a label of a pod's own.
	pickyBudgets int
}

func (f *Fork) indexBudget(object *policyv1.PodDisruptionBudget, add bool) {
	s, budget := &f.state, &Budget{object, SelectorOf(object.Spec.Selector)}
	for _, tag := range budget.Selector.tags() {
		key, _, _ := strings.Cut(tag, "=")
		count(f.owner, &s.budgetKeys, key, add)
		file(f.owner, &s.budgets, object.Namespace+" "+tag, object.Name, budget, add)
	}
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
	under := func(tag string) {
		for _, budget := range s.budgets.Get(pod.Namespace + " " + tag).All() {
			if budget.Selector.Matches(pod.Labels) {
				budgets = append(budgets, budget)
			}
		}
	}
	if s.budgetKeys.Get(anyLabel) > 0 {
		under(anyLabel)
	}
	if s.budgetKeys.Len() > len(pod.Labels) {
		for key, value := range pod.Labels {
			under(labelTag(key, value))
		}
	} else {
		for key := range s.budgetKeys.All() {
			if value, has := pod.Labels[key]; has {
				under(labelTag(key, value))
			}
		}
	}
	slices.SortFunc(budgets, func(a, b *Budget) int { return strings.Compare(a.Name, b.Name) })
	return budgets
}
