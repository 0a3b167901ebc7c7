package cluster

import corev1 "k8s.io/api/core/v1"

// Move is a pod that has come to a node or left it.
type Move struct {
	Shape *Shape
	Node  NodeID
	// By is 1 or -1, or 0 if the pod has stayed and one of its claims has changed.
	By int32
}

// journal is a fork's latest moves, from which counts are kept up to date.
type journal struct {
	moves     []Move
	forgotten int // how many came before those
}

// keptMoves is more than it pays to catch up with, rather than count again.
const keptMoves = 1024

func (j *journal) add(move Move) {
	if len(j.moves) == 2*keptMoves {
		j.moves, j.forgotten = j.moves[:copy(j.moves, j.moves[keptMoves:])], j.forgotten+keptMoves
	}
	j.moves = append(j.moves, move)
}

// Moved returns how many moves a fork's view has seen.
func (s *Snapshot) Moved() int { return s.journal.forgotten + len(s.journal.moves) }

// MovesSince returns those after so many, if they are still known. A negative number stands
// for a time before any is. The list is good until the fork's next write.
func (s *Snapshot) MovesSince(moved int) (moves []Move, known bool) {
	if moved < s.journal.forgotten {
		return nil, false
	}
	return s.journal.moves[moved-s.journal.forgotten:], true
}

func (f *Fork) touchUsers(claim *corev1.PersistentVolumeClaim) {
	s := &f.state
	for _, shape := range s.ShapesClaiming(claim.Namespace, claim.Name) {
		for n := range s.NodesRunning(shape) {
			s.journal.add(Move{shape, n, 0})
		}
	}
}
