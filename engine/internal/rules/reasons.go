package rules

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Reasons returns kube-scheduler's words against a node as of the last Filter, or
// nil if it fits. Unlike Rejections it gathers no facts, and so is cheap.
func (p *Plan) Reasons(n cluster.NodeID) (reasons []string) {
	var last *Clause
	for _, c := range p.clauses {
		if !c.Fails.Has(n) {
			continue
		}
		if last != nil && !c.reportedWith(last) {
			break
		}
		reasons, last = append(reasons, c.Reason), c
	}
	return reasons
}

// FailsFromAfar reports whether the last Filter ruled out a node by a rule that
// pods on other nodes have a say in.
func (p *Plan) FailsFromAfar() bool {
	return slices.ContainsFunc(p.clauses, func(c *Clause) bool {
		return c.Fails.Meets(p.among) && slices.Contains([]Rule{InterPodAffinity, PodTopologySpread, VolumeBinding, VolumeRestrictions}, c.Rule)
	})
}
