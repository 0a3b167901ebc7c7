package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// spentBudgets counts those that are sure to allow no eviction.
	spentBudgets int
}

func (f *Fork) indexBudget(object *policyv1.PodDisruptionBudget, add bool) {
	s, budget := &f.state, &Budget{object, SelectorOf(object.Spec.Selector)}
	s.budgets.file(f.owner, object.Namespace, budget.Selector, object.Name, budget, add)
	if budget.Selector.NamesOwnLabel() {
		s.pickyBudgets += int(sign(add))
	}
	if budget.isSurelySpent() {
		s.spentBudgets += int(sign(add))
		for _, family := range slices.Collect(s.Find(new(NewQuery(budget.Selector, object.Namespace)))) {
			if family.before == nil {
				f.guardFamily(family, add)
			}
		}
	}
}

// isSurelySpent reports whether preemption counts every pod of every family that it selects against it.
func (b *Budget) isSurelySpent() bool {
	demands := slices.ContainsFunc(b.Selector.Requirements, func(r metav1.LabelSelectorRequirement) bool { return r.Operator == metav1.LabelSelectorOpIn })
	return demands && b.Namespace != "" && b.Status.DisruptionsAllowed <= 0 && len(b.Status.DisruptedPods) == 0 && !b.Selector.NamesOwnLabel()
}

func (s *Snapshot) countSpentBudgets(family *Shape) (count int32) {
	if s.spentBudgets == 0 {
		return 0
	}
	for _, budget := range s.BudgetsSelecting(family) {
		if budget.isSurelySpent() {
			count++
		}
	}
	return count
}

// guardFamily counts one more spent budget for a family, or one less.
func (f *Fork) guardFamily(family *Shape, add bool) {
	g := f.editGroup(family)
	before := g.spentBudgets
	if g.spentBudgets += int32(sign(add)); before > 0 && g.spentBudgets > 0 {
		return
	}
	for n, pods := range g.nodes.All() {
		f.editSlot(n).guard(g.shape, sign(add)*int64(pods))
	}
}

// guard may overflow, but only while the node's requests are at MaxTotal.
func (n *Node) guard(shape *Shape, pods int64) {
	n.Guarded.CPU += pods * shape.Requests.Of(corev1.ResourceCPU)
	n.Guarded.Memory += pods * shape.Requests.Of(corev1.ResourceMemory)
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
