// Package explain gives an account of one decision.
package explain

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
)

// NodeVerdict is how one node fares for one pod.
type NodeVerdict struct {
	Name       string
	Total      int64
	Scores     map[rules.Rule]int64 // weighted; nil if the node does not fit
	Rejections []rules.Rejection    // kube-scheduler's first
}

// Nodes returns the nodes that fit, the chosen one first and then by score, and
// then the others, those with the fewest faults first.
func Nodes(s *cluster.Snapshot, attempt *schedule.Attempt) []NodeVerdict {
	plan := attempt.Plan
	if plan == nil {
		return nil
	}
	var verdicts []NodeVerdict
	position := make([]int, len(plan.Considered())*64)
	for n := range plan.Considered().All() {
		position[n] = len(verdicts)
		verdicts = append(verdicts, NodeVerdict{Name: s.Node(n).Name, Rejections: plan.Rejections(n)})
	}
	plan.Scores(func(n cluster.NodeID, rule rules.Rule, score int64) {
		v := &verdicts[position[n]]
		if v.Scores == nil {
			v.Scores = map[rules.Rule]int64{}
		}
		v.Scores[rule] = score
		v.Total += score
	})
	faults := func(v *NodeVerdict) (count int) {
		if v.Name == attempt.Node {
			return -1
		}
		for _, r := range v.Rejections {
			count += len(r.Reasons)
		}
		return count
	}
	slices.SortFunc(verdicts, func(a, b NodeVerdict) int {
		return cmp.Or(faults(&a)-faults(&b), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return verdicts
}
