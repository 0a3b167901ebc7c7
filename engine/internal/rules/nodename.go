package rules

import (
	"fmt"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
)

func filterNodeName(p *Plan) {
	if name := p.pod.Spec.NodeName; name != "" {
		p.shortlist(NodeName, name).describe = func() []Condition {
			return only(Condition{Path: "spec.nodeName", Text: "the name " + name, Fact: always("is not " + name)})
		}
	}
}

// shortlist sets aside every node but the named ones.
func (p *Plan) shortlist(rule Rule, names ...string) *Clause {
	others := p.named(names)
	others.Invert(p.all)
	c := &Clause{Rule: rule, Stage: Shortlist, Reason: unsatisfied(rule), Fails: others}
	p.add(c)
	return c
}

func unsatisfied(rules ...Rule) string {
	slices.Sort(rules)
	return fmt.Sprint("node(s) didn't satisfy plugin(s) ", slices.Compact(rules))
}

// wordShortlist follows kube-scheduler in blaming, for the nodes set aside, also
// the rule that has just rejected the pod's nominated node.
func (p *Plan) wordShortlist() {
	n, nominated := p.s.NodeNamed(p.pod.Status.NominatedNodeName)
	if !nominated || len(p.clauses) == 0 || p.clauses[0].Stage != Shortlist {
		return
	}
	shortlist := p.clauses[0]
	shortlist.Reason = unsatisfied(shortlist.Rule)
	if i := slices.IndexFunc(p.clauses, func(c *Clause) bool { return c.Fails.Has(n) }); i >= 0 {
		shortlist.Reason = unsatisfied(shortlist.Rule, p.clauses[i].Rule)
	}
}

func (p *Plan) named(names []string) cluster.NodeSet {
	set := p.newSet()
	for _, name := range names {
		if n, ok := p.s.NodeNamed(name); ok {
			set.Add(n)
		}
	}
	return set
}
