package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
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
// checks together. Most rules stop at their first.
func (c *Check) reportedWith(before *Check) bool {
	return c.Rule == before.Rule && c.Stage == PerNode && before.Stage == PerNode &&
		(c.Rule == NodeResourcesFit || c.Rule == VolumeBinding)
}

// firstFailures calls visit for each check, with the nodes that kube-scheduler
// would still be examining when it came to it.
func (p *Plan) firstFailures(visit func(c *Check, reached cluster.NodeSet)) {
	reached, start := p.spareSet(0, p.among), 0
	for i, c := range p.checks {
		if i > 0 && !c.reportedWith(p.checks[i-1]) {
			for _, done := range p.checks[start:i] {
				reached.Subtract(done.Fails)
			}
			start = i
		}
		visit(c, reached)
	}
}

// Diagnose says why the last Filter left no node, in numbers and in
// kube-scheduler's words.
func (p *Plan) Diagnose(namer words.Namer) (counts []ReasonCount, message string) {
	p.firstFailures(func(c *Check, reached cluster.NodeSet) {
		if nodes := c.Fails.Shared(reached); nodes > 0 {
			counts = Tally(counts, ReasonCount{c.Rule, c.Reason.For(namer), nodes})
		}
	})
	slices.SortStableFunc(counts, func(a, b ReasonCount) int { return b.Nodes - a.Nodes })
	switch {
	case p.all.Empty():
		return nil, "no nodes available to schedule pods"
	case len(p.checks) > 0 && p.checks[0].Stage == Veto:
		return counts, words.Say("0/%d nodes are available: %s.", p.among.Len(), p.checks[0].Reason).For(namer)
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
		return words.Say("0/%d nodes are available:", nodes).String()
	}
	parts := make([]string, len(counts))
	for i, count := range counts {
		parts[i] = strconv.Itoa(count.Nodes) + " " + count.Reason
	}
	slices.Sort(parts)
	return words.Say("0/%d nodes are available: %s.", nodes, words.Worded(strings.Join(parts, ", "))).String()
}

// Rejections returns every objection to a node as of the last Filter, beginning
// with the one that kube-scheduler reports.
func (p *Plan) Rejections(n cluster.NodeID, namer words.Namer) []Rejection {
	var failing []*Check
	for _, c := range p.checks {
		if c.Fails.Has(n) {
			failing = append(failing, c)
		}
	}
	return rejectionsOf(failing, namer, func(c *Check) []words.Text { return p.facts(c, n) })
}

func rejectionsOf(failing []*Check, namer words.Namer, facts func(*Check) []words.Text) (rejections []Rejection) {
	var last *Check
	lastReason := ""
	for _, c := range failing {
		reason := c.Reason.For(namer)
		repeat := reason == lastReason
		if last == nil || !repeat && !c.reportedWith(last) {
			rejections = append(rejections, Rejection{Rule: c.Rule})
		}
		r := &rejections[len(rejections)-1]
		if !repeat {
			r.Reasons = append(r.Reasons, reason)
		}
		for _, fact := range words.AllFor(namer, facts(c)) {
			if !slices.Contains(r.Facts, fact) {
				r.Facts = append(r.Facts, fact)
			}
		}
		last, lastReason = c, reason
	}
	return rejections
}
