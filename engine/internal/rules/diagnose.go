package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// ReasonCount is the number of nodes that were first ruled out for one reason.
type ReasonCount struct {
	Rule   Rule
	Reason string
	Nodes  int
}

// Rejection is one rule's objection to one node.
type Rejection struct {
	Rule    Rule
	Reasons []string
	Facts   []string // the names and numbers behind them
}

// reportedWith says whether kube-scheduler gives the reasons of two neighbouring
// clauses together. Most rules stop at their first.
func (c *Clause) reportedWith(before *Clause) bool {
	return c.Rule == before.Rule && c.Stage == PerNode && before.Stage == PerNode &&
		(c.Rule == NodeResourcesFit || c.Rule == VolumeBinding)
}

// firstFailures calls visit for each clause, with the nodes that kube-scheduler
// would still be examining when it came to it.
func (p *Plan) firstFailures(visit func(c *Clause, reached cluster.NodeSet)) {
	reached, start := p.spareSet(0, p.among), 0
	for i, c := range p.clauses {
		if i > 0 && !c.reportedWith(p.clauses[i-1]) {
			for _, done := range p.clauses[start:i] {
				reached.Subtract(done.Fails)
			}
			start = i
		}
		visit(c, reached)
	}
}

// Diagnose says why the last Filter left no node, in numbers and in
// kube-scheduler's words.
func (p *Plan) Diagnose() (counts []ReasonCount, message string) {
	p.firstFailures(func(c *Clause, reached cluster.NodeSet) {
		counts = Tally(counts, ReasonCount{c.Rule, c.Reason, c.Fails.Shared(reached)})
	})
	slices.SortStableFunc(counts, func(a, b ReasonCount) int { return b.Nodes - a.Nodes })
	switch {
	case p.all.Empty():
		return nil, "no nodes available to schedule pods"
	case len(p.clauses) > 0 && p.clauses[0].Stage == Veto:
		return counts, fmt.Sprintf("0/%d nodes are available: %s.", p.among.Len(), p.clauses[0].Reason)
	}
	return counts, Unavailable(p.among.Len(), counts)
}

// Tally adds a count to those of the same reason.
func Tally(counts []ReasonCount, more ReasonCount) []ReasonCount {
	if more.Nodes == 0 {
		return counts
	}
	for i := range counts {
		if counts[i].Reason == more.Reason {
			counts[i].Nodes += more.Nodes
			return counts
		}
	}
	return append(counts, more)
}

// Unavailable words counts as kube-scheduler does, down to sorting them as text.
func Unavailable(nodes int, counts []ReasonCount) string {
	if len(counts) == 0 {
		return fmt.Sprintf("0/%d nodes are available:", nodes)
	}
	parts := make([]string, len(counts))
	for i, count := range counts {
		parts[i] = strconv.Itoa(count.Nodes) + " " + count.Reason
	}
	slices.Sort(parts)
	return "0/" + strconv.Itoa(nodes) + " nodes are available: " + strings.Join(parts, ", ") + "."
}

// Rejections returns every objection to a node as of the last Filter, beginning
// with the one that kube-scheduler reports.
func (p *Plan) Rejections(n cluster.NodeID) []Rejection {
	var failing []*Clause
	for _, c := range p.clauses {
		if c.Fails.Has(n) {
			failing = append(failing, c)
		}
	}
	return rejectionsOf(failing, func(c *Clause) []string { return p.facts(c, n) })
}

func rejectionsOf(failing []*Clause, facts func(*Clause) []string) (rejections []Rejection) {
	var last *Clause
	for _, c := range failing {
		repeat := last != nil && c.Reason == last.Reason
		if last == nil || !repeat && !c.reportedWith(last) {
			rejections = append(rejections, Rejection{Rule: c.Rule})
		}
		r := &rejections[len(rejections)-1]
		if !repeat {
			r.Reasons = append(r.Reasons, c.Reason)
		}
		for _, fact := range facts(c) {
			if !slices.Contains(r.Facts, fact) {
				r.Facts = append(r.Facts, fact)
			}
		}
		last = c
	}
	return rejections
}
