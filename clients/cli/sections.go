package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// maxRows is about a screen.
const maxRows = 20

// printRows prints a table, cut to a screen unless the output is wide.
func (s *session) printRows(header []string, rows [][]styled, wideLists string) {
	if s.output == "wide" || len(rows) <= maxRows {
		s.out.table(header, rows)
		return
	}
	s.out.table(header, rows[:maxRows])
	s.out.printf("and %s; -o wide lists %s\n", count(len(rows)-maxRows, "more row"), wideLists)
}

// section prints a row for each item under a heading, or nothing if there are none.
func section[T any](s *session, title string, header []string, items []T, row func(T) []styled) {
	if len(items) == 0 {
		return
	}
	rows := make([][]styled, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	s.out.heading(title)
	s.printRows(header, rows, "all")
}

func (s *session) printNames(title string, names []string) {
	section(s, title, nil, names, func(name string) []styled { return []styled{plain(name)} })
}

func (s *session) printDecisionSection(title string, decisions []*berthv1.Decision) {
	if len(decisions) > 0 {
		s.out.heading(title)
		s.printDecisions(decisions)
	}
}

// printFailures says why groups of pods get no node, with the first fix of each
// or, if wide, the whole explanation.
func (s *session) printFailures(title string, groups []*berthv1.PendingGroup) {
	if len(groups) == 0 {
		return
	}
	s.out.heading(title)
	const most = 5
	for i, group := range groups {
		if i == most && s.output != "wide" {
			s.out.printf("and %s; -o wide lists all\n", count(len(groups)-most, "more group"))
			return
		}
		s.out.printf("%s, %s:\n", group.GetWorkload(), count(len(group.GetPods()), "pod"))
		s.printCause(group.GetExplanation())
	}
}

func (s *session) printCause(explanation *berthv1.ExplainResponse) {
	if s.output == "wide" {
		account{s.out, explanation, true, false}.print()
		s.out.printf("\n")
		return
	}
	s.out.printf("  %s\n", s.out.paint(red, explanation.GetSummary()))
	if fixes := explanation.GetFixes(); len(fixes) > 0 {
		s.out.printf("  Fix: %s %s\n", describeFix(fixes[0]), s.out.paint(green, "→ "+effect(fixes[0])))
		s.out.printIsolation(fixes[0])
	}
}

func (s *session) printRemarks(texts ...string) {
	for i, text := range texts {
		if i == 0 {
			s.out.printf("\n")
		}
		s.out.printf("%s\n", s.out.paint(dim, text))
	}
}

// asNotes makes sentences of the API's remarks. They get a label and no capital,
// since many begin with a name.
func asNotes(remarks []string) (notes []string) {
	for _, remark := range remarks {
		notes = append(notes, "Note: "+remark+".")
	}
	return notes
}

func describeBudget(b *berthv1.Budget) string {
	switch b.GetVerdict() {
	case berthv1.BudgetVerdict_BUDGET_VERDICT_BLOCKS_DRAIN:
		return fmt.Sprintf("blocks the drain: it wants %d healthy, and has %d", b.GetWanted(), b.GetBefore())
	case berthv1.BudgetVerdict_BUDGET_VERDICT_BROKEN:
		return fmt.Sprintf("is broken: it wants %d healthy, and is left with %d", b.GetWanted(), b.GetAfter())
	}
	return fmt.Sprintf("is broken until replacements are ready: it wants %d healthy, and falls to %d", b.GetWanted(), b.GetLowest())
}

// lasting reports whether a budget stays broken, or blocks.
func lasting(b *berthv1.Budget) bool {
	return b.GetVerdict() != berthv1.BudgetVerdict_BUDGET_VERDICT_BROKEN_BRIEFLY
}

// amount writes a resource in cores, binary units or pieces.
func amount(resource string, n int64) string {
	short := func(x float64, digits float64) string {
		return strconv.FormatFloat(math.Round(x*digits)/digits, 'f', -1, 64)
	}
	switch {
	case resource == "cpu":
		return short(float64(n)/1000, 1000)
	case resource == "memory", resource == "ephemeral-storage", strings.HasPrefix(resource, "hugepages-"):
		x, units := float64(n), []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
		for ; x >= 1024; x /= 1024 {
			units = units[1:]
		}
		return short(x, 10) + units[0]
	}
	return fmt.Sprint(n)
}

func amounts(all map[string]int64) string {
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(all)) {
		parts = append(parts, amount(resource, all[resource])+" "+resource)
	}
	return strings.Join(parts, ", ")
}

// share writes how much of a resource is requested.
func share(u *berthv1.Usage) styled {
	if u.GetAllocatable() == 0 {
		return "none"
	}
	return plain(fmt.Sprintf("%s of %s (%.0f%%)", amount(u.GetResource(), u.GetRequested()), amount(u.GetResource(), u.GetAllocatable()),
		100*float64(u.GetRequested())/float64(u.GetAllocatable())))
}

// price leaves out the noise of adding fractions.
func price(x float64) styled { return styled(strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64)) }
