package rules

import (
	"fmt"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func filterNodeName(p *Plan) {
	if name := p.pod.Spec.NodeName; name != "" {
		p.shortlist(NodeName, name).describe = func() []Condition {
			return only(Condition{Path: "spec.nodeName", Text: words.Say("the name %s", words.Node(name)), Fact: always(words.Say("is not %s", words.Node(name)))})
		}
	}
}

// shortlist sets aside every node but the named ones.
func (p *Plan) shortlist(rule Rule, names ...string) *Check {
	others := p.named(names)
	others.Invert(p.all)
	c := &Check{Rule: rule, Stage: Shortlist, Reason: unsatisfied(rule), Fails: others}
	p.add(c)
	return c
}

func unsatisfied(rules ...Rule) words.Text {
	slices.Sort(rules)
	return words.Say("node(s) didn't satisfy plugin(s) %s", words.Plain(fmt.Sprint(slices.Compact(rules))))
}

// wordShortlist follows kube-scheduler in blaming, for the nodes set aside, also
// the rule that has just rejected the pod's nominated node.
func (p *Plan) wordShortlist() {
	n, nominated := p.s.NodeNamed(p.pod.Status.NominatedNodeName)
	if !nominated || len(p.checks) == 0 || p.checks[0].Stage != Shortlist {
		return
	}
	shortlist := p.checks[0]
	shortlist.Reason = unsatisfied(shortlist.Rule)
	if i := slices.IndexFunc(p.checks, func(c *Check) bool { return c.Fails.Has(n) }); i >= 0 {
		shortlist.Reason = unsatisfied(shortlist.Rule, p.checks[i].Rule)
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
