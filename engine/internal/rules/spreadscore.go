package rules

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// softSpread is a ScheduleAnyway constraint with what it has counted.
type softSpread struct {
	*spread
	unlabeled cluster.NodeSet
	cost      float64 // of one pod
}

// scoreSpread favours nodes whose domains hold the fewest matching pods.
func scoreSpread(p *Plan) *scorer {
	spreads, taking := p.spreads(corev1.ScheduleAnyway)
	if spreads == nil {
		return nil
	}
	soft := make([]softSpread, len(spreads))
	for i, s := range spreads {
		soft[i] = softSpread{spread: s, unlabeled: p.labelled(s.key, corev1.NodeSelectorOpDoesNotExist)}
		// For the hostname, kube-scheduler counts each node's own pods, whatever the label says.
		if s.byNode, s.blank = s.key == corev1.LabelHostname, true; s.byNode {
			s.pods.nodes = p.all
		}
	}
	scoredNodes := p.newSet()
	return &scorer{
		raw: func(feasible cluster.NodeSet, out *cells) bool {
			copy(scoredNodes, feasible)
			scoredNodes.Subtract(taking)
			out.ignore(scoredNodes)
			scoredNodes.Invert(feasible)
			for i := range soft {
				s := &soft[i]
				s.update(p)
				s.cost = math.Log(float64(s.domainsOf(scoredNodes) + 2))
				out.addSet(s.unlabeled, 0)
				for level := range s.counted() {
					out.add(level.nodes, 0)
				}
			}
			out.sample(func(n cluster.NodeID) int64 {
				var crowding float64
				for i := range soft {
					crowding += soft[i].crowding(n)
				}
				return int64(math.Round(crowding))
			})
			return true
		},
		scale: func(raw, lowest, highest int64) int64 {
			if highest == 0 {
				return maxScore
			}
			return maxScore * (highest + lowest - raw) / highest
		},
	}
}

// domainsOf counts those of some nodes.
func (s *softSpread) domainsOf(nodes cluster.NodeSet) (domains int) {
	if s.byNode {
		return nodes.Len()
	}
	for _, d := range s.topology.Domains() {
		if s.topology.Members(d).Meets(nodes) {
			domains++
		}
	}
	if s.unlabeled.Meets(nodes) && !s.topology.Members(s.topology.Named("")).Meets(nodes) {
		domains++
	}
	return domains
}

func (s *softSpread) crowding(n cluster.NodeID) float64 {
	if s.unlabeled.Has(n) {
		return 0
	}
	return float64(float64(s.at(n))*s.cost) + float64(s.maxSkew-1) // the outer conversion forbids fusing
}
