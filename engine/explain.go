package engine

import (
	"context"

	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/schedule"
)

// NodeVerdict is how one node fares for one pod.
type NodeVerdict = explain.NodeVerdict

// Explanation is the answer of Explain.
type Explanation struct {
	Remarks
	// Decision is nil if the workload has no pod to place.
	Decision *Decision
	// Nodes that fit come first, best first; then the others, nearest miss first.
	Nodes []NodeVerdict
}

// Explain decides a workload as Schedule does, and accounts for the first pod
// that is not placed or, if all are, for the first.
func (s *Snapshot) Explain(ctx context.Context, q Question) (*Explanation, error) {
	ss, err := s.open(q)
	if err != nil {
		return nil, err
	}
	answer := &Explanation{Remarks: ss.Remarks}
	err = ss.decide(ctx, func(attempt *schedule.Attempt) bool {
		if answer.Decision == nil || attempt.Outcome != Placed {
			answer.Decision, answer.Nodes = &attempt.Decision, explain.Nodes(ss.fork.View(), attempt)
		}
		return attempt.Outcome == Placed
	})
	if err != nil {
		return nil, err
	}
	return answer, nil
}
