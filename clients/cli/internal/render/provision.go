package render

import (
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Provision prints the nodes to add.
func Provision(p *Printer, r *berthv1.ProvisionResponse) {
	nodes, decisions := nodesIn(r.GetGrowth()), r.GetDecisions()
	switch {
	case len(decisions) == 0:
		p.printf("No pods to place at revision %d.\n", r.GetRevision())
	case nodes == 0 && countIf(decisions, placed) < len(decisions):
		p.printf("%s: %d of %s placed.\n", p.paint(red, "No node on offer helps"), countIf(decisions, placed), count(len(decisions), "pod"))
	case nodes == 0:
		p.printf("%s: %d of %s placed.\n", p.paint(bold, "No node is needed"), countIf(decisions, placed), count(len(decisions), "pod"))
	default:
		p.printf("%s, %s: %d of %s placed.\n\n", p.paint(bold, "Add "+count(nodes, "node")), costOf(r.GetGrowth()), countIf(decisions, placed), count(len(decisions), "pod"))
		printNewNodes(p, r.GetGrowth())
	}
	printGrowthCaveats(p, r.GetGrowth())
	section(p, "Their resources", []string{"RESOURCE", "REQUESTED", "WASTE"}, r.GetUsage(), func(u *berthv1.Usage) []styled {
		return []styled{plain(u.GetResource()), requestedShare(u), plain(amount(u.GetResource(), max(u.GetAllocatable()-u.GetRequested(), 0)))}
	})
	printDecisionSection(p, "Pods", decisions)
	for _, group := range r.GetUnhelped() { // here the fix to show first is the node that they need
		fixes := group.GetExplanation().GetFixes()
		if i := slices.IndexFunc(fixes, addsNode); i > 0 {
			fixes[0], fixes[i] = fixes[i], fixes[0]
		}
	}
	printFailures(p, "Pods that no node on offer helps", r.GetUnhelped())
	printRemarks(p, asNotes(slices.Concat(r.GetLimits(), r.GetNotes()))...)
}

func addsNode(fix *berthv1.Fix) bool {
	return slices.ContainsFunc(fix.GetEdits(), func(e *berthv1.Edit) bool { return e.GetKind() == berthv1.EditKind_EDIT_KIND_ADD_NODE })
}
