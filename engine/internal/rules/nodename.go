package rules

import (
	"fmt"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
)

func filterNodeName(p *Plan) {
	if name := p.pod.Spec.NodeName; name != "" {
		p.shortlist(NodeName, name)
	}
}

// shortlist sets aside every node but the named ones.
func (p *Plan) shortlist(rule Rule, names ...string) {
	others := p.named(names)
	others.Invert(p.all)
	p.add(&Clause{Rule: rule, Stage: Shortlist, Reason: unsatisfied(rule), Fails: others})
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
	if rejections := p.Rejections(n); rejections != nil {
		shortlist.Reason = unsatisfied(shortlist.Rule, rejections[0].Rule)
	}
}

// veto refuses the pod on every node.
func (p *Plan) veto(rule Rule, reason string) {
	p.add(&Clause{Rule: rule, Stage: Veto, Reason: reason, Fails: p.all})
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
