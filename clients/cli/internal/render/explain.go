package render

import (
	"cmp"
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
	if !p.Wide && !byNode && len(groups) > 1 {
		printRemarks(p, "For commands and other fixes, explain one workload, or add -o wide.")
		return
	}
	for _, group := range groups {
		p.heading("── " + group.GetWorkload() + ": " + count(len(group.GetPods()), "pending pod"))
		explanation{p, group.GetExplanation(), byNode}.print()
	}
}

// bestFix gives the cost only of a fix that gives up more than work or money.
func bestFix(p *Printer, e *berthv1.ExplainResponse) styled {
	// A node that no source has cannot be proven, but is better advice than to give up a need.
	newKind := e.GetMoreNodes() == berthv1.MoreNodes_MORE_NODES_ONLY_OF_NEW_KIND
	switch fixes := e.GetFixes(); {
	case len(fixes) == 0 && newKind:
		return "a new kind of node"
	case len(fixes) == 0 && e.GetNoFix() == "":
		return ""
	case len(fixes) == 0:
		return p.paint(dim, "none: "+e.GetNoFix())
	case !isGrave(fixes[0]):
		return plain(describeFix(fixes[0]))
	case newKind && fixes[0].GetCostClass() >= berthv1.CostClass_COST_CLASS_NEED:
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
	if fixes := cause.GetFixes(); len(fixes) > 0 {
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
