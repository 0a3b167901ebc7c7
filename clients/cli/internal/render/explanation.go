package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// explanation prints why one pod runs where it does, or nowhere. Unless the output
// is wide, it keeps to about a screen.
type explanation struct {
	*Printer
	*berthv1.ExplainResponse
	byNode bool // list nodes one by one, not in groups
}

// firstFew returns the first n items or, if the output is wide, all.
func firstFew[T any](p *Printer, items []T, n int) (shown []T, left int) {
	if p.Wide {
		return items, 0
	}
	return items[:min(len(items), n)], max(len(items)-n, 0)
}

func (e explanation) print() {
	d := e.GetDecision()
	colour := red
	if placed(d) {
		colour = green
	}
	e.printf("%s\n", e.paint(colour, e.GetSummary()))
	if pods := e.GetPods(); pods > 1 {
		e.printf("%s\n", e.position(pods))
	}
	e.printConflicts()
	e.printFixes()
	if e.Wide {
		e.printFunnel()
	}
	e.printScores()
	e.printRejections()
	e.printAdmission()
	e.printOriginal()
	for _, limit := range e.GetLimits() {
		e.printf("%s\n", e.paint(dim, "Note: "+limit+"."))
	}
}

func (e explanation) position(pods int32) string {
	before := e.GetPlacedPods()
	switch before {
	case pods:
		return fmt.Sprintf("All %d pods are placed; this is the first.", pods)
	case 0:
		return fmt.Sprintf("It is the first of %d pods.", pods)
	default:
		return fmt.Sprintf("Of %d pods, the %d before it fit.", pods, before)
	}
}

var longField = strings.NewReplacer("DuringSchedulingIgnoredDuringExecution", "…")

func (e explanation) printConflicts() {
	conflicts, left := firstFew(e.Printer, e.GetConflicts(), 1)
	for i, conflict := range conflicts {
		title := "no node meets this"
		if len(conflict.GetClauses()) > 1 {
			title = "no node meets these together, but would without any one"
		}
		e.heading([]string{"Conflict: ", "Another conflict: "}[min(i, 1)] + title)
		var rows [][]styled
		for _, clause := range conflict.GetClauses() {
			where := longField.Replace(clause.GetPath())
			if where == "" {
				where = "(from the cluster)"
			}
			rows = append(rows, []styled{"", plain(clause.GetText()), e.paint(dim, where)})
		}
		e.table(nil, rows)
	}
	if left > 0 {
		e.printf("  and %s\n", count(left, "more conflict"))
	}
}

func (e explanation) printFixes() {
	if placed(e.GetDecision()) {
		return
	}
	nodeFirst := len(e.GetFixes()) > 0 && newKindLeads(e.ExplainResponse)
	switch {
	case len(e.GetFixes()) == 0:
		e.heading(strings.TrimSuffix("No fix was found: "+e.GetNoFix(), ": "))
	case nodeFirst:
		e.heading("What gives up least")
		e.printMoreNodes()
		e.heading("Fixes without such a node, each proven by scheduling again")
	default:
		e.heading("Fixes, each proven by scheduling again")
	}
	fixes, left := firstFew(e.Printer, e.GetFixes(), 3)
	hidden := left > 0
	for i, fix := range fixes {
		printFix(e.Printer, fmt.Sprintf("  %d. ", i+1), fix)
		for _, line := range fixCommands(fix) {
			if i == 0 || e.Wide {
				e.printf("     %s\n", e.paint(dim, line))
			} else {
				hidden = true
			}
		}
	}
	if hidden {
		e.printf("  %s\n", e.paint(dim, "-o wide prints every fix, with its commands."))
	}
	if !nodeFirst {
		e.printMoreNodes()
	}
}

func (e explanation) printMoreNodes() {
	switch e.GetMoreNodes() {
	case berthv1.MoreNodes_MORE_NODES_ONLY_OF_NEW_KIND:
		e.printf("  More nodes of the existing kinds would not help.\n")
	case berthv1.MoreNodes_MORE_NODES_WOULD_NOT_HELP:
		e.printf("  No new node that was tried would help.\n")
	}
	printNoNode(e.Printer, e.ExplainResponse)
}

func (e explanation) printFunnel() {
	const barWidth = 20
	total := e.GetDecision().GetConsideredNodes()
	steps := e.GetFunnel()
	if len(steps) == 0 || total == 0 {
		return
	}
	bar := func(nodes int32) styled {
		filled := int((int64(nodes)*barWidth + int64(total) - 1) / int64(total))
		return styled(strings.Repeat("█", filled)) + e.paint(dim, strings.Repeat("·", barWidth-filled))
	}
	rows := [][]styled{{"", bar(total), number(total), "all nodes", ""}}
	for _, step := range steps {
		rows = append(rows, []styled{"", bar(step.GetRemaining()), number(step.GetRemaining()), plain(step.GetClause().GetText()),
			e.paint(dim, fmt.Sprintf("%d alone", step.GetPassingAlone()))})
	}
	e.heading("Nodes left after each clause")
	e.table(nil, rows)
}

func (e explanation) printScores() {
	var nodes []*berthv1.NodeVerdict
	scoring := map[string]bool{}
	for _, node := range e.GetNodes() {
		if len(node.GetRejections()) == 0 {
			nodes = append(nodes, node)
		}
		for rule, score := range node.GetScores() {
			if score != 0 {
				scoring[rule] = true
			}
		}
	}
	if len(scoring) == 0 {
		return
	}
	if !e.byNode {
		nodes, _ = firstFew(e.Printer, nodes, 5)
	}
	rules := slices.Sorted(maps.Keys(scoring))
	var rows [][]styled
	for _, node := range nodes {
		row := []styled{"", plain(node.GetName()), number(node.GetTotal())}
		for _, rule := range rules {
			cell, score := number(node.GetScores()[rule]), node.GetScores()[rule]
			if lead := score - nodes[0].GetScores()[rule]; lead != 0 {
				cell += " " + e.paint(dim, fmt.Sprintf("(%+d)", lead))
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	e.heading("Scores")
	e.table(append([]string{"", "NODE", "TOTAL"}, rules...), rows)
}

func (e explanation) printRejections() {
	var rows [][]styled
	add := func(name string, rejections []*berthv1.Rejection) {
		said := map[string]bool{} // several rules may object to one claim
		for _, r := range rejections {
			for _, fact := range r.GetFacts() {
				if !said[fact] {
					rows = append(rows, []styled{"", plain(name), plain(fact)})
					name, said[fact] = "", true
				}
			}
		}
	}
	d := e.GetDecision()
	unlisted := d.GetConsideredNodes() - d.GetFeasibleNodes()
	if e.byNode {
		for _, node := range e.GetNodes() {
			add(node.GetName(), node.GetRejections())
		}
		unlisted = 0
	} else {
		groups, _ := firstFew(e.Printer, e.GetNodeGroups(), 2)
		for _, group := range groups {
			name := group.GetNodes()[0]
			if group.GetCount() > 1 {
				name += fmt.Sprintf(" and %d like it", group.GetCount()-1)
			}
			add(name, group.GetRejections())
			unlisted -= group.GetCount()
		}
	}
	if rows == nil {
		return
	}
	e.heading("Nodes that do not fit, nearest first")
	e.table(nil, rows)
	if unlisted > 0 {
		e.printf("  %s\n", e.paint(dim, fmt.Sprintf("and %d more; --all-nodes lists them.", unlisted)))
	}
}

// printAdmission leaves out what every pod gets.
func (e explanation) printAdmission() {
	var rows [][]styled
	for _, i := range e.GetDecision().GetInjected() {
		routine := i.GetBy() == "DefaultTolerationSeconds" || i.GetValue() == "PreemptLowerPriority" || i.GetPath() == "spec.priority" && i.GetValue() == "0"
		by := i.GetBy()
		if i.GetShownBy() != "" {
			by += ", as " + i.GetShownBy() + " shows"
		}
		if !routine || e.Wide {
			rows = append(rows, []styled{"", plain(longField.Replace(i.GetPath())), plain(i.GetValue()), e.paint(dim, by)})
		}
	}
	if rows != nil {
		e.heading("Set by admission")
		e.table(nil, rows)
	}
}

// printOriginal gives the text that the user will have seen in Kubernetes.
func (e explanation) printOriginal() {
	d := e.GetDecision()
	if e.Wide && d.GetQosClass() != "" {
		e.printf("\nQoS class: %s\n", d.GetQosClass())
	}
	message := d.GetMessage()
	if e.Wide && d.GetPreemptionMessage() != "" {
		message += " preemption: " + d.GetPreemptionMessage()
	}
	if message != "" && (e.Wide || d.GetConsideredNodes() > 0) {
		printRemarks(e.Printer, "In Kubernetes' words: "+message)
	}
}
