package whatif

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Budget is a disruption budget that the changes run into.
type Budget struct {
	Name    string // "namespace/name"
	Verdict Verdict
	// Wanted is how many of its pods must be healthy. Before, Lowest and After are
	// how many are: at first, until replacements are ready, and in the end.
	Wanted, Before, Lowest, After int
}

// Verdict is how a budget fares. The values are those of the API.
type Verdict int

// The verdicts.
const (
	BlocksDrain Verdict = iota + 1
	Broken
	BrokenBriefly // until replacements are ready
)

// judgeBudgets counts pods in the inventory, not in a budget's status, which
// knows nothing of hypothetical changes.
func (sim *simulation) judgeBudgets() (judged []Budget) {
	if sim.Base.Count("PodDisruptionBudget") == 0 {
		return nil
	}
	byNamespace := map[string][]*departure{}
	for _, d := range sim.departures {
		if d.Node != "" {
			byNamespace[d.Namespace] = append(byNamespace[d.Namespace], d)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		budgets := sim.guards.in(sim, namespace)
		affected := make([][]*departure, len(budgets))
		overlapping := make([]bool, len(budgets)) // the eviction API refuses a pod that has two
		for _, d := range byNamespace[namespace] {
			var covering []int
			for i := range budgets {
				if budgets[i].selector.Matches(d.Labels) {
					covering, affected[i] = append(covering, i), append(affected[i], d)
				}
			}
			for _, i := range covering {
				overlapping[i] = overlapping[i] || len(covering) > 1 && d.voluntary
			}
		}
		for i, budget := range budgets {
			if affected[i] == nil {
				continue
			}
			if b := sim.judge(budget, affected[i], overlapping[i]); b.Verdict != 0 {
				judged = append(judged, b)
			}
		}
	}
	return judged
}

func (sim *simulation) judge(budget guard, departures []*departure, overlapping bool) Budget {
	expected, healthy := budget.census()
	b := Budget{Name: budget.Namespace + "/" + budget.Name, Wanted: wantedOf(budget.PodDisruptionBudget, expected), Before: healthy, Lowest: healthy, After: healthy}
	var evicted, unreplaced int // by a drain, of healthy pods
	for _, d := range departures {
		if !d.Unready {
			b.After--
		}
		if d.replaced {
			b.After++
		}
		switch {
		case d.Unready:
		case !d.voluntary:
			b.Lowest--
		case d.replaced:
			evicted++
		default:
			evicted, unreplaced = evicted+1, unreplaced+1
		}
	}
	// A drain takes one pod at a time, and waits while the budget has none to spare.
	spare := b.After + unreplaced - b.Wanted
	b.Lowest = min(b.Lowest, b.After)
	switch {
	case overlapping, evicted > 0 && spare < max(unreplaced, 1):
		b.Verdict = BlocksDrain
	case b.After < b.Wanted:
		b.Verdict = Broken
	case b.Lowest < b.Wanted:
		b.Verdict = BrokenBriefly
	}
	return b
}

// census counts the live pods that a selector matches, and the healthy among them.
func census(s *cluster.Snapshot, namespace string, selector cluster.Selector) (live, healthy int) {
	query := cluster.NewQuery(selector, namespace)
	for shape := range s.Find(&query) {
		if shape.Finished || shape.Terminating {
			continue
		}
		live += int(s.Replicas(shape))
		for n := range s.Seats(shape) {
			for _, pod := range s.Node(n).Pods {
				if pod.Shape == shape && !pod.Unready {
					healthy++
				}
			}
		}
	}
	return live, healthy
}

func wantedOf(budget *policyv1.PodDisruptionBudget, expected int) int {
	if most := budget.Spec.MaxUnavailable; most != nil {
		return max(expected-scaled(most, "0", expected, true), 0)
	}
	return scaled(budget.Spec.MinAvailable, "0", expected, true)
}

// scaled resolves a number or a percentage, or fallback if there is none.
func scaled(value *intstr.IntOrString, fallback string, total int, roundUp bool) int {
	if value == nil {
		value = new(intstr.Parse(fallback))
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp) // validation has seen to it
	return n
}
