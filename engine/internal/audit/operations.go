package audit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// These rules find what runs well today, and will stop the next drain or rollout.

// shutBudgets reports a budget or, if only its workload was submitted, that.
func (a *auditor) shutBudgets(found report) {
	var budgets []*cluster.Budget
	selected := map[*cluster.Budget][]*subject{}
	for _, w := range a.workloads {
		for _, budget := range w.budgets {
			if w.perNode() || w.wanted == 0 && len(w.members) == 0 { // no drain evicts any pod of its
				continue
			}
			if selected[budget] == nil {
				budgets = append(budgets, budget)
			}
			selected[budget] = append(selected[budget], w)
		}
	}
	evidence := map[manifest.Key][]string{}
	for _, budget := range budgets {
		if why := whyShut(budget, selected[budget]); why != "" {
			key := manifest.KeyOf(budget.PodDisruptionBudget)
			if i := slices.IndexFunc(selected[budget], func(w *subject) bool { return a.inScope(w.key) }); i >= 0 && !a.inScope(key) {
				key, why = selected[budget][i].key, "budget "+budget.Name+": "+why
			}
			evidence[key] = append(evidence[key], why)
		}
	}
	for key, whys := range evidence {
		found(key, whys...)
	}
}

// whyShut says why a budget would allow no eviction even with all its pods healthy, or is empty.
func whyShut(budget *cluster.Budget, selected []*subject) string {
	var names []string
	pods, expected, homeless := 0, 0, 0
	for _, w := range selected {
		if i := slices.IndexFunc(w.budgets, func(other *cluster.Budget) bool { return other != budget }); i >= 0 {
			return fmt.Sprintf("budget %s selects the pods of %s too, and the Eviction API refuses a pod that has two", w.budgets[i].Name, w.key)
		}
		traits := workload.TraitsOf(w.key.Kind)
		if workload.CountsReplicas(budget) && traits.Ends && !w.key.Kind.IsCustom() {
			return fmt.Sprintf("it selects pods of %s, which has no scale, so Kubernetes cannot tell how many to expect", w.key)
		}
		if w.key.Kind != manifest.Pod {
			expected += w.wanted
		}
		homeless += w.homeless
		names, pods = append(names, w.key.String()), pods+max(w.wanted, oneIf(traits.Ends)*len(w.members))
	}
	setting := "maxUnavailable " + budget.Spec.MaxUnavailable.String()
	switch spec := budget.Spec; {
	case spec.MaxUnavailable == nil && spec.MinAvailable == nil:
		return "it has neither minAvailable nor maxUnavailable"
	case workload.CountsReplicas(budget) && expected == 0:
		return "none of its pods has a controller that asks for replicas, so it expects none"
	case workload.HealthyWanted(budget, expected) < pods-homeless:
		return ""
	case spec.MaxUnavailable == nil:
		setting = "minAvailable " + spec.MinAvailable.String()
	}
	why := fmt.Sprintf("%s lets none go of the %d pods of %s", setting, pods, strings.Join(names[:min(len(names), maxEvidence)], ", "))
	if homeless > 0 {
		why += fmt.Sprintf(", since anti-affinity lets only %d run", pods-homeless)
	}
	return why
}

// beyondItsDomains counts the replicas that an anti-affinity leaves no zone or the like for. One
// over nodes is passed over, since a node is soon added.
func (c *candidate) beyondItsDomains() (count int) {
	for _, term := range c.shape.Terms {
		if term.Required && term.Anti && term.TopologyKey != corev1.LabelHostname && term.Selects(c.s, c.shape) {
			if room, labelled := domains(c.s.Topology(term.TopologyKey), c.selected, c.wanted); labelled && room > 0 {
				count = max(count, c.wanted-max(room, len(c.running)))
			}
		}
	}
	return count
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// surgesFirst reports whether a rollout must start a new pod before it may stop an old one.
func (c *candidate) surgesFirst() bool {
	extra, unavailable := workload.Of(c.object).Surge()
	return extra > 0 && unavailable == 0
}

// volumeHoldsRollout passes over a volume that only one node can reach, where both pods have it.
func (c *candidate) volumeHoldsRollout() (evidence []string) {
	if !c.surgesFirst() || len(c.shape.Claims) == 0 || c.eligible.Len() < 2 {
		return nil
	}
	plan := c.plan(c.s, rules.VolumeBinding, c.pod, c.shape)
	defer plan.Release()
	if plan.Feasible().Shared(c.eligible) < 2 {
		return nil
	}
	for _, volume := range rules.AttachedVolumes(c.s, c.shape, "") {
		evidence = append(evidence, fmt.Sprintf("claim %s is attached to %s, and a new pod elsewhere would wait for the old one to go", volume.Claim, volume.User.Node))
	}
	return evidence
}

// nextPodRefused leaves out a class that is missing where the inventory has none of its kind.
func (c *candidate) nextPodRefused() []string {
	if manifest.KindOf(c.object) == manifest.Pod || len(c.members) == 0 && c.wanted == 0 {
		return nil
	}
	result := admit.Pod(c.s, workload.TemplateOf(c.s, c.object, nil).Sample())
	refusal := result.Refusal
	if refusal == nil && c.surgesFirst() && len(c.members) >= c.wanted {
		refusal = admit.NewQuotas(c.s).Pod(result.Pod, c.s.ShapeOf(result.Pod))
	}
	if refusal == nil || refusal.By == admit.Validation ||
		refusal.By == "Priority" && c.s.Count("PriorityClass") == 0 || refusal.By == "RuntimeClass" && c.s.Count("RuntimeClass") == 0 {
		return nil
	}
	return []string{refusal.Cause.Error()}
}
