package rules

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
)

// Best returns the node with the highest total score among those that the last
// Filter left, which must be some. Of equals it takes the one with the lowest lot.
func (p *Plan) Best() cluster.NodeID {
	r := p.beginScoring()
	defer rooms.Put(r)
	r.total.reset(len(p.feasible))
	var mostLoad int64
	for _, sc := range p.scorers {
		if sc.load != nil {
			mostLoad += sc.weight * maxScore
		} else {
			sc.addScores(p.feasible, &r.raw, &r.total)
		}
	}

	// Totals are relative to the base. The special nodes go first: if they are
	// preferred enough, the others need no load scores at all.
	best := nobody
	for w, lanes := range r.total.special {
		if lanes != 0 {
			best = bestOf(w, lanes, p.loads(w, lanes, &r.sums), r.total.offsets(w), p.s.Lots(w), best)
		}
	}
	for w, lanes := range p.feasible {
		if lanes &^= r.total.special[w]; lanes == 0 || best.total > mostLoad {
			continue
		}
		if p.memo == nil {
			best = bestOf(w, lanes, p.loads(w, lanes, &r.sums), &zeros, p.s.Lots(w), best)
		} else if c := p.championOf(w, lanes); c.beats(best) {
			best = c
		}
	}
	return cluster.NodeID(best.node)
}

// chunkMemo keeps the load scores of the nodes in one chunk that no placement has
// touched, so that a replica scores again only what the last one changed.
type chunkMemo struct {
	known    uint64
	judged   uint64 // the lanes that champion is the best of, if all are known
	champion champion
	sums     lane
}

// Remember makes the plan keep load scores from one decision to the next, which
// takes 8 bytes a node and pays once it decides a second pod.
func (p *Plan) Remember() {
	if p.memo == nil {
		p.memo = make([]chunkMemo, len(p.all))
	}
}

func (p *Plan) forget(nodes cluster.NodeSet) {
	for w := range p.memo {
		if m := &p.memo[w]; nodes[w] != 0 {
			m.known, m.judged = m.known&^nodes[w], 0
		}
	}
}

// championOf returns the best of some lanes by load alone. The best of more
// lanes will do if it is among them.
func (p *Plan) championOf(w int, lanes uint64) champion {
	m := &p.memo[w]
	if lanes&^m.judged != 0 || lanes&(1<<(m.champion.node%cow.ChunkSize)) == 0 {
		m.judged, m.champion = lanes, bestOf(w, lanes, p.loads(w, lanes, nil), &zeros, p.s.Lots(w), nobody)
	}
	return m.champion
}

// loads returns the sum of the load scores in some lanes of a chunk: in sums, or
// in the memo if there is one.
func (p *Plan) loads(w int, lanes uint64, sums *lane) *lane {
	if p.memo == nil {
		*sums = zeros
	} else {
		m := &p.memo[w]
		sums, lanes = &m.sums, lanes&^m.known
		m.known |= lanes
		for left := lanes; left != 0; left &= left - 1 {
			sums[lowest(left)] = 0
		}
	}
	for _, sc := range p.scorers {
		if sc.load != nil && lanes != 0 {
			sc.addLoad(w, lanes, sums)
		}
	}
	return sums
}
