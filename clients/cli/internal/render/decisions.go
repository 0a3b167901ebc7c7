package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func placed(d *berthv1.Decision) bool { return d.GetOutcome() == berthv1.Outcome_OUTCOME_PLACED }

func outcome(p *Printer, d *berthv1.Decision) styled {
	word := strings.Replace(enumText(d.GetOutcome(), "OUTCOME_"), "for person", "for a person", 1)
	switch d.GetOutcome() {
	case berthv1.Outcome_OUTCOME_PLACED:
		return p.paint(green, word)
	case berthv1.Outcome_OUTCOME_UNSCHEDULABLE, berthv1.Outcome_OUTCOME_REJECTED,
		berthv1.Outcome_OUTCOME_CANNOT_START, berthv1.Outcome_OUTCOME_NOT_CREATED, berthv1.Outcome_OUTCOME_WAITS_FOR_PERSON:
		return p.paint(red, word)
	}
	return p.paint(yellow, word)
}

func printDecisionSection(p *Printer, title string, decisions []*berthv1.Decision) {
	if len(decisions) > 0 {
		p.heading(title)
		printDecisions(p, decisions)
	}
}

// printDecisions gives a row to each workload and outcome or, if wide, to each pod.
func printDecisions(p *Printer, decisions []*berthv1.Decision) {
	var rows [][]styled
	if p.Wide {
		for _, d := range decisions {
			rows = append(rows, []styled{plain(d.GetPod()), outcome(p, d), plain(cmp.Or(d.GetNode(), whyNot(d)) + devicesOf(d))})
		}
		p.table([]string{"POD", "OUTCOME", "DETAIL"}, rows)
		return
	}
	for _, g := range summarise(decisions) {
		rows = append(rows, []styled{plain(g.workload), number(g.pods), outcome(p, g.first), plain(g.detail())})
	}
	printRows(p, []string{"WORKLOAD", "PODS", "OUTCOME", "DETAIL"}, rows, "every pod")
}

func whyNot(d *berthv1.Decision) string {
	if p := d.GetPreemption(); p != nil && d.GetBoundNode() == "" {
		return fmt.Sprintf("gets %s by evicting %s", p.GetNode(), strings.Join(p.GetVictims(), ", "))
	}
	if node := d.GetBoundNode(); node != "" {
		return fmt.Sprintf("gets %s, but %s", node, d.GetMessage())
	}
	return d.GetMessage()
}

// group is the pods of one workload that have one outcome.
type group struct {
	workload string
	first    *berthv1.Decision
	pods     int
	nodes    map[string]int
	varied   bool // their messages differ
}

func summarise(decisions []*berthv1.Decision) (groups []*group) {
	bare := 0
	for _, d := range decisions {
		if d.GetWorkload() == "Pod/"+d.GetPod() {
			bare++
		}
	}
	byKey := map[string]*group{}
	for _, d := range decisions {
		workload := d.GetWorkload()
		if bare > maxRows && workload == "Pod/"+d.GetPod() {
			workload = "single pods"
		}
		key := workload + " " + d.GetOutcome().String()
		if byKey[key] == nil {
			byKey[key] = &group{workload: workload, first: d, nodes: map[string]int{}}
			groups = append(groups, byKey[key])
		}
		g := byKey[key]
		g.pods++
		g.nodes[d.GetNode()]++
		g.varied = g.varied || whyNot(d) != whyNot(g.first)
	}
	if len(groups) > maxRows { // what fails must not be what is cut
		slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.first.GetOutcome(), a.first.GetOutcome()) })
	}
	return groups
}

func (g *group) detail() string {
	switch {
	case g.varied:
		return "the first: " + whyNot(g.first)
	case !placed(g.first):
		return whyNot(g.first)
	}
	if g.pods == 1 {
		return g.first.GetNode() + devicesOf(g.first)
	}
	const most = 4
	names := slices.SortedFunc(maps.Keys(g.nodes), func(a, b string) int { return cmp.Or(g.nodes[b]-g.nodes[a], cmp.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s ×%d", name, g.nodes[name]), " ×1"))
	}
	if len(names) > most {
		parts = append(parts, "and "+count(len(names)-most, "more node"))
	}
	return strings.Join(parts, ", ")
}
