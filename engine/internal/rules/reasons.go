package rules

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// Reasons returns kube-scheduler's words against a node as of the last Filter, or
// nil if it fits. Unlike Rejections it gathers no facts, and so is cheap.
func (p *Plan) Reasons(n cluster.NodeID, namer words.Namer) (reasons []string) {
	var last *Check
	for _, c := range p.checks {
		if !c.Fails.Has(n) {
			continue
		}
		if last != nil && !c.reportedWith(last) {
			break
		}
		reasons, last = append(reasons, c.Reason.For(namer)), c
	}
	return reasons
}

// FailsFromAfar reports whether the last Filter ruled out a node by a rule that
// pods on other nodes have a say in.
func (p *Plan) FailsFromAfar() bool {
	return slices.ContainsFunc(p.checks, func(c *Check) bool {
		return c.Fails.Meets(p.among) && slices.Contains([]Rule{InterPodAffinity, PodTopologySpread, VolumeBinding, VolumeRestrictions, DynamicResources}, c.Rule)
	})
}
