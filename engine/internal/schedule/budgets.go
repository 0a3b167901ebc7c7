package schedule

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/versions"
)

// budgets finds the disruption budgets of pods, once for each family.
type budgets struct {
	s       *cluster.Snapshot
	byShape map[*cluster.Shape][]*policyv1.PodDisruptionBudget
}

func newBudgets(s *cluster.Snapshot) *budgets {
	return &budgets{s, map[*cluster.Shape][]*policyv1.PodDisruptionBudget{}}
}

// covering returns the budgets that evicting a pod would draw on. For preemption
// an empty selector covers nothing, and a pod without labels is never covered.
func (b *budgets) covering(pod *cluster.Pod) []*policyv1.PodDisruptionBudget {
	shape := b.s.ForBudgets(pod.Shape)
	matching, known := b.byShape[shape]
	if !known && len(pod.Labels) > 0 {
		for _, budget := range b.s.BudgetsSelecting(shape) {
			if !budget.Selector.Everything() {
				matching = append(matching, budget.PodDisruptionBudget)
			}
		}
		b.byShape[shape] = matching
	}
	counted := func(budget *policyv1.PodDisruptionBudget) bool {
		if len(budget.Status.DisruptedPods) == 0 {
			return false
		}
		_, counted := budget.Status.DisruptedPods[pod.Name()]
		return counted
	}
	if slices.ContainsFunc(matching, counted) {
		return slices.DeleteFunc(slices.Clone(matching), counted)
	}
	return matching
}

// spent reports whether evicting a pod breaks a budget, whichever others go.
func (b *budgets) spent(pod *cluster.Pod) bool {
	return slices.ContainsFunc(b.covering(pod), func(budget *policyv1.PodDisruptionBudget) bool { return budget.Status.DisruptionsAllowed <= 0 })
}

// divide spends the budgets on pods in order, and sets apart those for which one
// has run out.
func (b *budgets) divide(pods []*cluster.Pod) (protected, others []*cluster.Pod) {
	spent := map[*policyv1.PodDisruptionBudget]int32{}
	for _, pod := range pods {
		overdrawn := false
		for _, budget := range b.covering(pod) {
			spent[budget]++
			overdrawn = overdrawn || spent[budget] > budget.Status.DisruptionsAllowed
			if overdrawn && b.s.Version().Has(versions.BudgetsChargedUntilSpent) {
				break
			}
		}
		if overdrawn {
			protected = append(protected, pod)
		} else {
			others = append(others, pod)
		}
	}
	return protected, others
}
