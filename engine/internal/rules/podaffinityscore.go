package rules

import "github.com/berthproject/berth/engine/internal/cluster"

// scorePodAffinity sums, over a node's domains, the pod's preferences about the
// pods there and theirs about it.
func scorePodAffinity(p *Plan) *scorer {
	pull := func(term *cluster.Term) int64 {
		switch {
		case term.Required && term.Anti:
			return 0
		case term.Required:
			return p.profile.HardAffinityWeight
		case term.Anti:
			return -term.Weight
		}
		return term.Weight
	}
	var preferences []*search
	for _, term := range p.ownTerms() {
		if !term.Required {
			preferences = append(preferences, newSearch(term))
		}
	}
	if preferences == nil && p.profile.IgnoreOthersPreferences {
		return nil
	}
	var pulls censuses
	return &scorer{
		raw: func(feasible cluster.NodeSet, out *values) (found bool) {
			pulls.reset()
			for _, search := range preferences {
				search.count(p, pulls.of(p, search.term.TopologyKey), pull(search.term))
			}
			for term := range p.s.TermsSelecting(p.shape) {
				if weight := pull(term); weight != 0 {
					pulls.of(p, term.TopologyKey).addPods(p.s, term.Owner, p.all, weight)
				}
			}
			for _, census := range pulls {
				for _, entry := range census.counted {
					out.addTo(census.topology.Members(entry.domain), feasible, entry.count)
					found = true
				}
			}
			return found
		},
		scale: func(raw, lowest, highest int64) int64 {
			if lowest == highest {
				return 0
			}
			return int64(maxScore * (float64(raw-lowest) / float64(highest-lowest)))
		},
	}
}
