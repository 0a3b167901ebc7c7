package render

import (
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Provision prints the nodes to add.
func Provision(p *Printer, r *berthv1.ProvisionResponse) {
	var nodes int32
	for _, addition := range r.GetAdd() {
		nodes += addition.GetCount()
	}
	decisions := r.GetDecisions()
	switch {
	case len(decisions) == 0:
		p.printf("No pods to place at revision %d.\n", r.GetRevision())
	case nodes == 0 && countIf(decisions, placed) < len(decisions):
		p.printf("%s: %d of %s placed.\n", p.paint(red, "No template helps"), countIf(decisions, placed), count(len(decisions), "pod"))
	case nodes == 0:
		p.printf("%s: %d of %s placed.\n", p.paint(bold, "No node is needed"), countIf(decisions, placed), count(len(decisions), "pod"))
	default:
		p.printf("%s for a cost of %s: %d of %s placed.\n", p.paint(bold, "Add "+count(nodes, "node")), price(r.GetCost()),
			countIf(decisions, placed), count(len(decisions), "pod"))
	}
	section(p, "Nodes", []string{"TEMPLATE", "COUNT", "PRICE EACH"}, r.GetAdd(), func(a *berthv1.Addition) []styled {
		return []styled{plain(a.GetTemplate()), number(a.GetCount()), price(a.GetPrice())}
	})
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
	printFailures(p, "Pods that no template helps", r.GetUnhelped())
	printRemarks(p, asNotes(slices.Concat(r.GetLimits(), r.GetNotes()))...)
}

func addsNode(fix *berthv1.Fix) bool {
	return slices.ContainsFunc(fix.GetEdits(), func(e *berthv1.Edit) bool { return e.GetKind() == berthv1.EditKind_EDIT_KIND_ADD_NODE })
}
