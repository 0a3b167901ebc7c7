package rules

import (
	"fmt"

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
	p.add(&Clause{Rule: rule, Stage: Shortlist, Reason: fmt.Sprintf("node(s) didn't satisfy plugin(s) [%s]", rule), Fails: others})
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
