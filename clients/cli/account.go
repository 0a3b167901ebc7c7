package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// account prints an explanation. Unless it is told to be full, it keeps to about
// a screen.
type account struct {
	*printer
	*berthv1.ExplainResponse
	full   bool
	byNode bool // list nodes one by one, not in groups
}

// few returns as many of a list as there is room for.
func few[T any](a account, items []T, room int) (shown []T, left int) {
	if a.full {
		return items, 0
	}
	return items[:min(len(items), room)], max(len(items)-room, 0)
}

func (a account) print() {
	d := a.GetDecision()
	colour := red
	if placed(d) {
		colour = green
	}
	a.printf("%s\n", a.paint(colour, a.GetSummary()))
	if pods := a.GetPods(); pods > 1 {
		a.printf("%s\n", a.position(pods))
	}
	a.printConflicts()
	a.printFixes()
	a.printFunnel()
	a.printScores()
	a.printRejections()
	a.printAdmission()
	a.printOriginal()
	for _, limit := range a.GetLimits() {
		a.printf("%s\n", a.paint(dim, "Note: "+limit+"."))
	}
}

func (a account) position(pods int32) string {
	switch before := a.GetPlacedPods(); before {
	case pods:
		return fmt.Sprintf("All %d pods are placed; this is the first.", pods)
	case 0:
		return fmt.Sprintf("It is the first of %d pods.", pods)
	default:
		return fmt.Sprintf("Of %d pods, the %d before it fit.", pods, before)
	}
}

var longField = strings.NewReplacer("DuringSchedulingIgnoredDuringExecution", "…")

func (a account) printConflicts() {
	conflicts, left := few(a, a.GetConflicts(), 2)
	for i, conflict := range conflicts {
		title := "no node meets this"
		if len(conflict.GetClauses()) > 1 {
			title = "no node meets these together, but would without any one"
		}
		a.heading([]string{"Conflict: ", "Another conflict: "}[min(i, 1)] + title)
		var rows [][]styled
		for _, clause := range conflict.GetClauses() {
			where := longField.Replace(clause.GetPath())
			if where == "" {
				where = "(from the cluster)"
			}
			rows = append(rows, []styled{"", plain(clause.GetText()), a.paint(dim, where)})
		}
		a.table(nil, rows)
	}
	if left > 0 {
		a.printf("  and %s\n", count(left, "more conflict"))
	}
}

func (a account) printFixes() {
	if placed(a.GetDecision()) {
		return
	}
	if len(a.GetFixes()) == 0 {
		a.heading("No fix was found")
	} else {
		a.heading("Fixes, each proven by scheduling again")
	}
	hidden := false
	for i, fix := range a.GetFixes() {
		a.printf("  %d. %s %s\n", i+1, describeFix(fix), a.paint(green, "→ "+effect(fix)))
		a.printIsolation(fix)
		for _, line := range commands(fix) {
			if i == 0 || a.full {
				a.printf("     %s\n", a.paint(dim, line))
			} else {
				hidden = true
			}
		}
	}
	if hidden {
		a.printf("  %s\n", a.paint(dim, "-o wide prints every fix's commands."))
	}
	switch a.GetMoreNodes() {
	case berthv1.MoreNodes_MORE_NODES_ONLY_OF_NEW_KIND:
		a.printf("  More nodes of the existing kinds would not help.\n")
	case berthv1.MoreNodes_MORE_NODES_WOULD_NOT_HELP:
		a.printf("  No new node that was tried would help.\n")
	}
}

func describeFix(fix *berthv1.Fix) string {
	var steps []string
	for _, edit := range fix.GetEdits() {
		steps = append(steps, edit.GetDescription())
	}
	return strings.Join(steps, "; and ")
}

func (p *printer) printIsolation(fix *berthv1.Fix) {
	for _, edit := range fix.GetEdits() {
		if edit.GetIsolation() != "" {
			p.printf("     %s\n", p.paint(yellow, "crosses an isolation boundary: "+edit.GetIsolation()))
		}
	}
}

func effect(fix *berthv1.Fix) string {
	text := "fits " + someOf(fix.GetOpenedNodes(), fix.GetFeasibleNodes())
	if fix.GetPods() > 1 {
		text += fmt.Sprintf("; %d of %d pods placed", fix.GetPlacedPods(), fix.GetPods())
	}
	return text
}

func someOf(names []string, total int32) string {
	text := strings.Join(names, ", ")
	if rest := int(total) - len(names); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}

func (a account) printFunnel() {
	const barWidth = 20
	total := a.GetDecision().GetConsideredNodes()
	// Clauses that every node passes say nothing.
	steps := slices.DeleteFunc(slices.Clone(a.GetFunnel()), func(s *berthv1.FunnelStep) bool { return s.GetPassingAlone() == total && !a.full })
	if len(steps) == 0 || total == 0 {
		return
	}
	bar := func(nodes int32) styled {
		filled := int((int64(nodes)*barWidth + int64(total) - 1) / int64(total))
		return styled(strings.Repeat("█", filled)) + a.paint(dim, strings.Repeat("·", barWidth-filled))
	}
	rows := [][]styled{{"", bar(total), number(total), "all nodes", ""}}
	for _, step := range steps {
		rows = append(rows, []styled{"", bar(step.GetRemaining()), number(step.GetRemaining()), plain(step.GetClause().GetText()),
			a.paint(dim, fmt.Sprintf("%d alone", step.GetPassingAlone()))})
	}
	a.heading("Nodes left after each clause")
	a.table(nil, rows)
}

func (a account) printScores() {
	var nodes []*berthv1.NodeVerdict
	scoring := map[string]bool{}
	for _, node := range a.GetNodes() {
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
	if !a.byNode {
		nodes, _ = few(a, nodes, 5)
	}
	rules := slices.Sorted(maps.Keys(scoring))
	var rows [][]styled
	for _, node := range nodes {
		row := []styled{"", plain(node.GetName()), number(node.GetTotal())}
		for _, rule := range rules {
			cell, score := number(node.GetScores()[rule]), node.GetScores()[rule]
			if lead := score - nodes[0].GetScores()[rule]; lead != 0 {
				cell += " " + a.paint(dim, fmt.Sprintf("(%+d)", lead))
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	a.heading("Scores")
	a.table(append([]string{"", "NODE", "TOTAL"}, rules...), rows)
}

func (a account) printRejections() {
	var rows [][]styled
	add := func(name string, rejections []*berthv1.Rejection) {
		for _, r := range rejections {
			for _, fact := range r.GetFacts() {
				rows, name = append(rows, []styled{"", plain(name), plain(fact)}), ""
			}
		}
	}
	d := a.GetDecision()
	unlisted := d.GetConsideredNodes() - d.GetFeasibleNodes()
	if a.byNode {
		for _, node := range a.GetNodes() {
			add(node.GetName(), node.GetRejections())
		}
		unlisted = 0
	} else {
		groups, _ := few(a, a.GetNodeGroups(), 4)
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
	a.heading("Nodes that do not fit, nearest first")
	a.table(nil, rows)
	if unlisted > 0 {
		a.printf("  %s\n", a.paint(dim, fmt.Sprintf("and %d more; --all-nodes lists them.", unlisted)))
	}
}

// printAdmission leaves out what every pod gets.
func (a account) printAdmission() {
	var rows [][]styled
	for _, i := range a.GetDecision().GetInjected() {
		routine := i.GetBy() == "DefaultTolerationSeconds" || i.GetValue() == "PreemptLowerPriority" || i.GetPath() == "spec.priority" && i.GetValue() == "0"
		if !routine || a.full {
			rows = append(rows, []styled{"", plain(longField.Replace(i.GetPath())), plain(i.GetValue()), a.paint(dim, i.GetBy())})
		}
	}
	if rows != nil {
		a.heading("Set by admission")
		a.table(nil, rows)
	}
}

// printOriginal gives the text that the user will have seen in Kubernetes.
func (a account) printOriginal() {
	d := a.GetDecision()
	if a.full && d.GetQosClass() != "" {
		a.printf("\nQoS class: %s\n", d.GetQosClass())
	}
	message := d.GetMessage()
	if a.full && d.GetPreemptionMessage() != "" {
		message += " preemption: " + d.GetPreemptionMessage()
	}
	if message != "" && (a.full || d.GetConsideredNodes() > 0) {
		a.printf("\n%s\n", a.paint(dim, "In Kubernetes' words: "+message))
	}
}
