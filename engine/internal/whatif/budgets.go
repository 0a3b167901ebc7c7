package whatif

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
)

// Budget is a disruption budget that the changes run into.
type Budget struct {
	Name    string // "namespace/name"
	Verdict BudgetState
	// Wanted is how many of its pods must be healthy. Before, Lowest and After are
	// how many are: at first, until replacements are ready, and in the end.
	Wanted, Before, Lowest, After int
}

// BudgetState is how a budget fares. The values are those of the API.
type BudgetState int

// The states.
const (
	BlocksDrain BudgetState = iota + 1
	Broken
	BrokenBriefly // until replacements are ready
)

// judgeBudgets counts pods in the inventory, not in a budget's status, which
// knows nothing of hypothetical changes.
func (sim *simulation) judgeBudgets() (judged []Budget) {
	if sim.s.Count("PodDisruptionBudget") == 0 {
		return nil
	}
	byNamespace := map[string][]*departure{}
	for _, d := range sim.departures {
		if before := sim.Base.Pod(d.Path); before != nil && before.Node != "" {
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
	b := Budget{Name: budget.Namespace + "/" + budget.Name, Before: budget.healthyBefore()}
	var scale int
	scale, b.After = census(sim.s, budget.Namespace, budget.selector)
	b.Lowest = b.Before
	for _, path := range sim.Deleted {
		if pod := sim.Base.Pod(path); pod != nil && countsAsHealthy(pod) && pod.Namespace == budget.Namespace && budget.selector.Matches(pod.Labels) {
			b.Lowest--
		}
	}
	var evicted, unreplaced int // by a drain, of healthy pods
	var ailing, cured int       // by a drain, of the others, and of those the replaced
	for _, d := range departures {
		scale += oneIf(d.refused && scalable(d.Shape))
		switch {
		case d.Unready && d.voluntary:
			ailing, cured = ailing+1, cured+oneIf(d.replaced)
		case d.Unready:
		case d.voluntary:
			evicted, unreplaced = evicted+1, unreplaced+oneIf(!d.replaced)
		default:
			b.Lowest, b.After = b.Lowest-1, b.After-oneIf(d.stuck)
		}
	}
	if policy := budget.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		ailing = 0
	}
	var shut bool
	b.Wanted, shut = wantedOf(&budget.Spec, scale)
	b.Lowest = min(b.Lowest, b.After)
	// A drain takes one pod at a time. It waits with a healthy one while the budget
	// has none to spare, and with another while the budget is not met.
	most := b.After + unreplaced
	switch {
	case overlapping, shut && evicted+ailing > 0,
		evicted > 0 && most-b.Wanted < max(unreplaced, 1),
		ailing > 0 && most-cured < max(b.Wanted, 1):
		b.Verdict = BlocksDrain
	case b.After < b.Wanted:
		b.Verdict = Broken
	case b.Lowest < b.Wanted:
		b.Verdict = BrokenBriefly
	}
	return b
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func countsAsHealthy(pod *cluster.Pod) bool {
	return pod.Node != "" && !pod.Unready && !pod.Finished && !pod.Terminating
}

// scalable reports whether a pod's controller has a number of replicas.
func scalable(pod *cluster.Shape) bool {
	return pod.Controller.Kind != "" && !workload.IsDaemon(pod) && !workload.TraitsOf(pod.Controller.Kind).Ends
}

// census counts, of the live pods that a selector matches, those that are replicas
// and those that are healthy.
func census(s *cluster.Snapshot, namespace string, selector cluster.Selector) (replicas, well int) {
	query := cluster.NewQuery(selector, namespace)
	for shape := range s.Find(&query) {
		if shape.Finished || shape.Terminating {
			continue
		}
		if scalable(shape) {
			replicas += int(s.Replicas(shape))
		}
		well += s.Ready(shape)
	}
	return replicas, well
}

// wantedOf returns how many pods must be healthy. A budget is shut, and allows no
// eviction, if the disruption controller cannot tell how many pods to expect.
func wantedOf(spec *policyv1.PodDisruptionBudgetSpec, replicas int) (wanted int, shut bool) {
	switch {
	case spec.MaxUnavailable != nil:
		return max(replicas-workload.Scaled(spec.MaxUnavailable, "0", replicas, true), 0), replicas == 0
	case spec.MinAvailable != nil:
		return workload.Scaled(spec.MinAvailable, "0", replicas, true), replicas == 0 && spec.MinAvailable.Type == intstr.String
	}
	return 0, true
}
