package rules

import "github.com/berthproject/berth/engine/internal/cluster"

// scorePodAffinity sums, over a node's domains, the pod's preferences about the
// pods there and theirs about it.
func scorePodAffinity(p *Plan) *scorer {
	var preferences []*selection
	for _, term := range p.ownTerms() {
		if !term.Required {
			preferences = append(preferences, p.selectedBy(term.TopologyKey, term))
		}
	}
	if preferences == nil && p.profile.IgnoreOthersPreferences {
		return nil
	}
	return &scorer{
		raw: func(_ cluster.NodeSet, out *cells) (found bool) {
			add := func(c *census, weight int64) {
				for l := range c.counted() {
					out.add(l.nodes, weight*l.count)
				}
			}
			for _, own := range preferences {
				wanted := current(p, own)
				add(&wanted.census, p.profile.pull(own.terms[0]))
				found = found || wanted.total > 0
			}
			others := p.others()
			for _, census := range others.pulls {
				add(census, 1)
			}
			return found || others.pulling > 0
		},
		scale: func(raw, lowest, highest int64) int64 {
			if lowest == highest {
				return 0
			}
			return int64(maxScore * (float64(raw-lowest) / float64(highest-lowest)))
		},
	}
}
