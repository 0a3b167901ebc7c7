package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

// NodeVerdict is how one node fares for one pod.
type NodeVerdict struct {
	Name       string
	Total      int64
	Scores     map[rules.Rule]int64 // weighted; nil if the node does not fit
	Rejections []rules.Rejection    // kube-scheduler's first
}

// Group is the nodes that fail the same clauses.
type Group struct {
	Count      int
	Nodes      []string          // the nearest few
	Rejections []rules.Rejection // of the first of those
}

// examples is how many nodes stand for a group or a fix.
const examples = 3

func (s *subject) nodes() []NodeVerdict {
	room := cmp.Or(s.MaxNodes, math.MaxInt)
	var fitting, failing []cluster.NodeID
	if s.Only == "" {
		fitting = s.ranked(room)
		for _, m := range s.misses {
			failing = append(failing, m.NearestFew(room-len(fitting)-len(failing))...)
		}
	} else {
		fitting = s.ranked(1)
		switch n, exists := s.View.NodeNamed(s.Only); {
		case !exists || !s.Plan.Considered().Has(n) || slices.Contains(fitting, n):
		case s.Plan.Feasible().Has(n):
			fitting = append(fitting, n)
		default:
			failing = append(failing, n)
		}
	}

	verdicts := make([]NodeVerdict, 0, len(fitting)+len(failing))
	position := make([]int32, 64*len(s.Plan.Considered())) // plus one
	for _, n := range fitting {
		verdicts = append(verdicts, NodeVerdict{Name: s.nodeName(n), Scores: map[rules.Rule]int64{}})
		position[n] = int32(len(verdicts))
	}
	s.scores(func(n cluster.NodeID, rule rules.Rule, score int64) {
		if i := position[n] - 1; i >= 0 {
			verdicts[i].Scores[rule] = score
			verdicts[i].Total += score
		}
	})
	for _, n := range failing {
		verdicts = append(verdicts, NodeVerdict{Name: s.nodeName(n), Rejections: s.Plan.Rejections(n, s.Namer())})
	}
	return verdicts
}

func (s *subject) scores(visit func(cluster.NodeID, rules.Rule, int64)) {
	if s.Feasible > 0 {
		s.Plan.Scores(visit)
	}
}

// ranked returns the best nodes that fit, the chosen one first.
func (s *subject) ranked(count int) []cluster.NodeID {
	totals := make([]float64, 64*len(s.Plan.Considered()))
	s.scores(func(n cluster.NodeID, _ rules.Rule, score int64) { totals[n] += float64(score) })
	if s.Outcome == schedule.Placed {
		totals[s.Chosen] = math.Inf(1)
	}
	return lowest(s.View, slices.Collect(s.Plan.Feasible().All()), count, func(n cluster.NodeID) float64 { return -totals[n] })
}

func (s *subject) groups() (groups []Group) {
	for _, m := range s.misses[:min(len(s.misses), cmp.Or(s.MaxNodes, math.MaxInt))] {
		groups = append(groups, Group{len(m.Nodes), words.Each(m.NearestFew(examples), s.nodeName), s.Plan.Rejections(m.Nearest, s.Namer())})
	}
	return groups
}

// Examples returns the names of the first few nodes of a set.
func Examples(s *cluster.Snapshot, nodes cluster.NodeSet) []string {
	first := lowest(s, slices.Collect(nodes.All()), examples, func(cluster.NodeID) float64 { return 0 })
	return words.Each(first, func(n cluster.NodeID) string { return s.Node(n).Name })
}
