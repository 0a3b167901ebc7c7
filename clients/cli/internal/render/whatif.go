package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// WhatIf prints what the changes would do.
func WhatIf(p *Printer, r *berthv1.WhatIfResponse) {
	moves := fmt.Sprintf("%s displaced, %d created", count(len(r.GetDisplaced()), "pod"), len(r.GetCreated()))
	p.printf("%s: %s.\n", moves, p.paintAs(r.GetVerdict(), cmp.Or(failures(r), "none stranded or lost")))
	if pending := len(r.GetStillPending()); pending > 0 {
		p.printf("%s\n", p.paint(yellow, fmt.Sprintf("Still without a node, as before: %s. `berth explain --pending` says why.", count(pending, "pod"))))
	}
	printGrowth(p, r.GetGrowth())
	printDecisionSection(p, "Displaced pods", r.GetDisplaced())
	printDecisionSection(p, "New pods", r.GetCreated())
	printDecisionSection(p, "Waiting pods that now run", r.GetUnblocked())
	printFailures(p, "Why pods do not run", r.GetStranded())
	printNames(p, "Lost, with no controller to replace them", r.GetLost())
	printStays(p, r.GetStays())
	printNames(p, "Deleted", r.GetDeleted())
	section(p, "Data left behind", []string{"POD", "VOLUMES"}, r.GetLocalData(), func(d *berthv1.LocalData) []styled {
		return []styled{plain(d.GetPod()), plain(strings.Join(d.GetVolumes(), ", "))}
	})
	section(p, "Evicted by NoExecute taints", []string{"POD", "NODE", "WHEN"}, r.GetEvictions(), func(e *berthv1.Eviction) []styled {
		return evictionRow(p, e)
	})
	section(p, "Disruption budgets", nil, r.GetBudgets(), func(b *berthv1.Budget) []styled {
		return []styled{plain(b.GetName() + " " + describeBudget(b))}
	})
	for i, rollout := range r.GetRollouts() {
		if i == 0 {
			p.heading("Rollouts")
		}
		printRolloutSummary(p, rollout)
	}
	section(p, "Order of eviction under memory pressure", []string{"POD", "QOS", "PRIORITY", "REQUEST", "USAGE"}, r.GetEvictionOrder(), pressureRow)
	printUtilisation(p, r.GetUsageBefore(), r.GetUsageAfter())
	printRemarks(p, asNotes(r.GetNotes())...)
}

// printStays gives each reason once, unless the output is wide.
func printStays(p *Printer, stays []*berthv1.Stay) {
	var reasons []string
	pods := map[string][]string{}
	for _, stay := range stays {
		if pods[stay.GetWhy()] == nil {
			reasons = append(reasons, stay.GetWhy())
		}
		pods[stay.GetWhy()] = append(pods[stay.GetWhy()], stay.GetPod())
	}
	section(p, "Pods that stay where they are", []string{"PODS", "WHY"}, reasons, func(why string) []styled {
		shown, left := firstFew(p, pods[why], 1)
		if left > 0 {
			return []styled{plain(fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), left)), plain(why)}
		}
		return []styled{plain(strings.Join(shown, ", ")), plain(why)}
	})
}

func evictionRow(p *Printer, e *berthv1.Eviction) []styled {
	when := styled("at once")
	if e.GetDelaySeconds() > 0 {
		when = plain(fmt.Sprintf("after %d s", e.GetDelaySeconds()))
	}
	if e.GetLoops() {
		when += p.paint(red, ", then bound there again, for ever")
	}
	return []styled{plain(e.GetPod()), plain(e.GetNode()), when}
}

func pressureRow(p *berthv1.PressuredPod) []styled {
	usage := amount("memory", p.GetUsageBytes())
	if p.GetWorstCase() {
		usage += " (the worst case)"
	}
	return []styled{plain(p.GetPod()), plain(p.GetQosClass()), number(p.GetPriority()), plain(amount("memory", p.GetRequestBytes())), plain(usage)}
}

func describeBudget(b *berthv1.Budget) string {
	switch b.GetVerdict() {
	case berthv1.BudgetVerdict_BUDGET_VERDICT_BLOCKS_DRAIN:
		return "blocks the drain: " + b.GetWhy()
	case berthv1.BudgetVerdict_BUDGET_VERDICT_BROKEN:
		return fmt.Sprintf("is broken: it wants %d healthy, and is left with %d", b.GetWanted(), b.GetAfter())
	}
	return fmt.Sprintf("is broken until replacements are ready: it wants %d healthy, and falls to %d", b.GetWanted(), b.GetLowest())
}

func printUtilisation(p *Printer, before, after []*berthv1.Usage) {
	var resources []string
	for _, u := range slices.Concat(before, after) {
		if u.GetRequested() > 0 && !slices.Contains(resources, u.GetResource()) {
			resources = append(resources, u.GetResource())
		}
	}
	cell := func(column []*berthv1.Usage, resource string) styled {
		for _, u := range column {
			if u.GetResource() == resource {
				return requestedShare(u)
			}
		}
		return requestedShare(nil)
	}
	section(p, "Requested of the nodes in service", []string{"RESOURCE", "BEFORE", "AFTER"}, resources, func(resource string) []styled {
		return []styled{plain(resource), cell(before, resource), cell(after, resource)}
	})
}
