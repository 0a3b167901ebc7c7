package fixes

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// whyHopeless says what is left to do, should the search find nothing.
func (s *Search) whyHopeless(attempt *schedule.Attempt, misses []*explain.Miss) words.Text {
	switch attempt.Outcome {
	case schedule.Rejected:
		return words.Say("no edit that Berth knows meets that refusal: change what it names")
	case schedule.NotCreated, schedule.WaitsForPerson:
		return words.Say("the pod is not made until that is settled, whatever the nodes")
	case schedule.CannotStart:
		return words.Say("it has a node: what keeps it from starting must be mended there")
	}
	meant := explain.Meant(misses)
	switch {
	case attempt.Plan == nil:
		return words.Say("it still fits no node once it reaches the scheduler")
	case attempt.Considered == 0:
		return words.Say("there is no node, and none to copy: add one")
	case len(meant) == 0:
		return words.Say("it needs a Fargate profile or virtual node that selects it, and to be made again, or else ordinary nodes")
	case workload.IsDaemon(attempt.Shape()) && lostItsNode(attempt):
		return words.Say("it is left over from its node: delete it, and the DaemonSet makes another if the node comes back")
	case meant[0].Down && s.takenAway(attempt.View.Node(meant[0].Nearest).Name):
		return words.Say("it needs nodes that the change takes away, and others cannot stand in")
	}
	at := s.siteOf(attempt, meant[0], nil)
	for _, c := range at.unmet {
		if _, repelled := c.Cause.(rules.Repelled); repelled {
			return words.Say("pods that run have an anti-affinity against it, and keep that until they are replaced")
		}
		if !slices.ContainsFunc(at.edits(c), func(e *edit) bool { return e != nil }) {
			return words.Say("it needs a node with %s, which no edit that Berth would advise gives it", c.Text)
		}
	}
	return words.Say("each edit that was tried left another obstacle, or is to something that its template does not set")
}

func lostItsNode(attempt *schedule.Attempt) bool {
	return slices.ContainsFunc(attempt.Plan.Conditions(), func(c *rules.Condition) bool {
		node, pinned := explain.Pin(c)
		_, exists := attempt.View.NodeNamed(node)
		return pinned && !exists
	})
}
