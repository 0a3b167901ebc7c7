package rules

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Memory is what the plans on one fork's view leave to those after them: counts of pods, load
// scores and full nodes, each kept up to date from the fork's moves. So a pod that needs a plan
// of its own, as each of a StatefulSet's does, costs no more as its replicas grow in number.
//
// It is good while only pods and claims change. The zero value is ready to use.
type Memory struct {
	counters []counter // the oldest first
	loads    map[loadKey]*loadMemo
	chunks   int // in loads
	full     []*fullNodes
	searches map[string]*deviceSearch
}

const keptCounters = 64

func (m *Memory) keep(c counter) {
	if len(m.counters) == keptCounters {
		m.counters = slices.Delete(m.counters, 0, 1)
	}
	m.counters = append(m.counters, c)
}

// follower hears of the nodes whose pods change. The zero value has heard nothing.
type follower struct {
	started bool
	heard   int
}

// follow adds such nodes, of all, to a set.
func (f *follower) follow(s *cluster.Snapshot, all, changed cluster.NodeSet) {
	if moves, known := s.MovesSince(f.heard); f.started && known {
		for _, move := range moves {
			if int(move.Node>>6) < len(all) && all.Has(move.Node) {
				changed.Add(move.Node)
			}
		}
	} else {
		copy(changed, all)
	}
	f.started, f.heard = true, s.Moved()
}
