package rules

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

// softSpread is a ScheduleAnyway constraint with what it has counted.
type softSpread struct {
	*spread
	// byNode is set for the hostname key, for which kube-scheduler counts each
	// node's own pods, whatever the label says. The census is then by node.
	byNode bool
	// blank is the domain of the empty value, in which kube-scheduler also counts
	// the nodes that lack the label.
	blank     cluster.Domain
	unlabeled cluster.NodeSet
	cost      float64 // of one pod
}

// scoreSpread favours nodes whose domains hold the fewest matching pods.
func scoreSpread(p *Plan) *scorer {
	spreads, taking := p.spreads(corev1.ScheduleAnyway)
	if spreads == nil {
		return nil
	}
	soft := make([]*softSpread, len(spreads))
	var shared *softSpread // one whose domains are scored whole
	for i, s := range spreads {
		soft[i] = &softSpread{
			spread:    s,
			byNode:    s.key == corev1.LabelHostname,
			blank:     s.topology.Named(""),
			unlabeled: p.labelled(s.key, corev1.NodeSelectorOpDoesNotExist),
		}
		if soft[i].byNode {
			s.position = p.arena.positions.take(len(p.all) * 64)
		} else {
			shared = soft[i]
		}
	}
	scoredNodes, usual, unusual, covered := p.newSet(), p.newSet(), p.newSet(), p.newSet()
	return &scorer{
		raw: func(feasible cluster.NodeSet, out *values) bool {
			copy(scoredNodes, feasible)
			scoredNodes.Intersect(taking)
			copy(out.ignored, feasible)
			out.ignored.Subtract(taking)
			clear(unusual)
			for _, s := range soft {
				s.recount(p.s, scoredNodes, unusual)
				if !s.byNode && s != shared {
					s.cover(unusual)
				}
				out.base += s.maxSkew - 1
			}
			offset := func(n cluster.NodeID) int64 {
				var crowding float64
				for _, s := range soft {
					crowding += s.crowding(n)
				}
				return int64(math.Round(crowding)) - out.base
			}
			unusual.Intersect(scoredNodes)
			copy(usual, scoredNodes)
			usual.Subtract(unusual)
			if shared != nil {
				shared.scoreDomains(usual, covered, offset, out)
			}
			for n := range unusual.All() {
				out.add(n, offset(n))
			}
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

// scoreDomains scores nodes that differ only in this constraint's domain, a word at
// a time. If none is in an empty domain, the first becomes the base, which leaves
// few exceptions when the pods are spread evenly. covered is overwritten.
func (s *softSpread) scoreDomains(nodes, covered cluster.NodeSet, offset func(cluster.NodeID) int64, out *values) {
	clear(covered)
	s.cover(covered)
	if covered.Intersect(nodes); slices.Equal(covered, nodes) {
		for n := range nodes.All() {
			out.base += offset(n)
			break
		}
	}
	for _, entry := range s.counted {
		known, value := false, int64(0)
		for w, lanes := range s.topology.Members(entry.domain).Words() {
			lanes &= nodes[w]
			if lanes != 0 && !known {
				known, value = true, offset(cluster.NodeID(w*cow.ChunkSize+kernels.Lowest(lanes)))
			}
			if value != 0 {
				out.addLanes(w, lanes, value)
			}
		}
	}
}

// recount counts the pods, and adds to unusual the nodes that lack the label or,
// by node, have pods.
func (s *softSpread) recount(snapshot *cluster.Snapshot, scoredNodes, unusual cluster.NodeSet) {
	s.reset()
	unusual.Union(s.unlabeled)
	var domains int
	if s.byNode {
		s.eachNode(snapshot, func(n cluster.NodeID, pods int64) {
			s.add(cluster.Domain(n), pods)
			unusual.Add(n)
		})
		domains = scoredNodes.Len()
	} else {
		s.eachNode(snapshot, func(n cluster.NodeID, pods int64) {
			if d := s.topology.Of(n); s.nodes.Has(n) && d != cluster.NoDomain {
				s.add(d, pods)
			} else if s.nodes.Has(n) {
				s.add(s.blank, pods)
			}
		})
		for _, d := range s.topology.Domains() {
			if s.topology.Members(d).Meets(scoredNodes) {
				domains++
			}
		}
		if s.unlabeled.Meets(scoredNodes) && !s.topology.Members(s.blank).Meets(scoredNodes) {
			domains++
		}
	}
	s.cost = math.Log(float64(domains + 2))
}

func (s *softSpread) crowding(n cluster.NodeID) float64 {
	if s.unlabeled.Has(n) {
		return 0
	}
	d := cluster.Domain(n)
	if !s.byNode {
		d = s.topology.Of(n)
	}
	return float64(float64(s.in(d))*s.cost) + float64(s.maxSkew-1) // the outer conversion forbids fusing
}
