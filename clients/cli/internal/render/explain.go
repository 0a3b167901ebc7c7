package render

import berthv1 "github.com/berthproject/berth/proto/berth/v1"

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
		for i, group := range response.GetPending() {
			if i > 0 {
				p.printf("\n")
			}
			p.printf("%s\n", p.paint(bold, "── "+group.GetWorkload()+": "+count(len(group.GetPods()), "pending pod")))
			explanation{p, group.GetExplanation(), byNode}.print()
		}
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
		p.printf("  Fix: %s %s\n", describeFix(fixes[0]), p.paint(green, "→ "+effect(fixes[0])))
		printIsolation(p, fixes[0])
	}
}
