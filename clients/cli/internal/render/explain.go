package render

import (
	"cmp"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Explain prints the explanation of a workload, or those of the pending pods.
func Explain(p *Printer, request *berthv1.ExplainRequest, response *berthv1.ExplainResponse) {
	byNode := request.GetAllNodes() || request.GetNode() != ""
	switch {
	case response.GetDecision() != nil:
		explanation{p, response, byNode}.print()
		if len(response.GetNotes()) > 0 {
			p.printf("\n")
		}
		printNotes(p, response)
	case request.GetPending() == nil:
		printNotes(p, response)
		p.printf("No pod to explain at revision %d; --replicas asks about more.\n", response.GetRevision())
	case len(response.GetPending()) == 0:
		p.printf("No pod is pending at revision %d.\n", response.GetRevision())
	default:
		printPending(p, response.GetPending(), byNode)
	}
}

// printPending leads with a table. The explanations follow if they are asked for, or there is only one.
func printPending(p *Printer, groups []*berthv1.PendingGroup, byNode bool) {
	shown, left := firstFew(p, groups, maxRows)
	var rows [][]styled
	for _, group := range shown {
		e := group.GetExplanation()
		kind, name, _ := strings.Cut(group.GetWorkload(), "/")
		workload := p.paint(bold, name) + "\n" + p.paint(dim, kind+", "+count(len(group.GetPods()), "pod"))
		rows = append(rows, []styled{workload, plain(cmp.Or(e.GetHeadline(), e.GetSummary())), bestFix(p, e)})
	}
	p.tableWithin(p.page(), []string{"WORKLOAD", "CAUSE", "BEST FIX"}, rows)
	if left > 0 {
		p.printf("and %s\n", count(left, "more group"))
	}
	if slices.ContainsFunc(shown, mayNeedMoreNodes) {
		printRemarks(p, "An added node is proven for one pod of its group. `berth provision` counts the nodes for all.")
	}
	if !p.Wide && !byNode && len(groups) > 1 {
		printRemarks(p, "For commands and other fixes, explain one workload, or add -o wide.")
		return
	}
	for _, group := range groups {
		p.heading("── " + group.GetWorkload() + ": " + count(len(group.GetPods()), "pending pod"))
		explanation{p, group.GetExplanation(), byNode}.print()
	}
}

// newKindLeads reports whether the best advice is a node that no source has. That cannot be
// proven, but is better than to give up a need.
func newKindLeads(e *berthv1.ExplainResponse) bool {
	fixes := e.GetFixes()
	return e.GetMoreNodes() == berthv1.MoreNodes_MORE_NODES_ONLY_OF_NEW_KIND && len(e.GetNoNode()) > 0 &&
		(len(fixes) == 0 || fixes[0].GetCostClass() >= berthv1.CostClass_COST_CLASS_NEED)
}

// mayNeedMoreNodes reports whether the best fix of a group is one node, which may not take all its pods.
func mayNeedMoreNodes(group *berthv1.PendingGroup) bool {
	fixes := group.GetExplanation().GetFixes()
	return len(group.GetPods()) > 1 && len(fixes) > 0 && addsNode(fixes[0])
}

// bestFix gives the cost only of a fix that gives up more than work or money.
func bestFix(p *Printer, e *berthv1.ExplainResponse) styled {
	newKind := newKindLeads(e)
	switch fixes := e.GetFixes(); {
	case len(fixes) == 0 && newKind:
		return "a new kind of node"
	case len(fixes) == 0 && e.GetNoFix() == "":
		return ""
	case len(fixes) == 0:
		return p.paint(dim, "none: "+e.GetNoFix())
	case !isGrave(fixes[0]):
		return plain(describeFix(fixes[0]))
	case newKind:
		return "a new kind of node; or else " + plain(describeFix(fixes[0])) + " " + p.paint(yellow, "("+fixes[0].GetCost()+")")
	default:
		return plain(describeFix(fixes[0])) + " " + p.paint(yellow, "("+fixes[0].GetCost()+")")
	}
}

// printFailures says why groups of pods get no node, with the first fix of each
// or, if wide, the whole explanation.
func printFailures(p *Printer, title string, groups []*berthv1.PendingGroup) {
	if len(groups) == 0 {
		return
	}
	p.heading(title)
	const most = 5
	for i, group := range groups {
		if i == most && !p.Wide {
			p.printf("and %s; -o wide lists all\n", count(len(groups)-most, "more group"))
			return
		}
		p.printf("%s, %s:\n", group.GetWorkload(), count(len(group.GetPods()), "pod"))
		printCause(p, group.GetExplanation())
	}
}

// printCause gives an explanation's summary and first fix or, if wide, all of it.
func printCause(p *Printer, cause *berthv1.ExplainResponse) {
	if p.Wide {
		explanation{Printer: p, ExplainResponse: cause}.print()
		p.printf("\n")
		return
	}
	p.printf("  %s\n", p.paint(red, cause.GetSummary()))
	if fixes := cause.GetFixes(); len(fixes) > 0 && newKindLeads(cause) {
		printNoNode(p, cause)
		printFix(p, "  Or else: ", fixes[0])
		return
	} else if len(fixes) > 0 {
		printFix(p, "  Fix: ", fixes[0])
	} else if cause.GetNoFix() != "" {
		p.printf("  No fix: %s.\n", cause.GetNoFix())
	}
	printNoNode(p, cause)
}

// printNoNode gives the nearest pool's reason and the last word or, if wide, all.
func printNoNode(p *Printer, e *berthv1.ExplainResponse) {
	for i, why := range e.GetNoNode() {
		if i == 0 || p.Wide || i == len(e.GetNoNode())-1 && !strings.HasPrefix(why, "NodePool ") {
			p.printf("  %s\n", p.paint(dim, sentence(why)))
		}
	}
}
