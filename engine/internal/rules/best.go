package rules

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

// Best returns the node with the highest total score among those that the last
// Filter left, which must be some. Of equals it takes the one with the lowest tie-break.
func (p *Plan) Best() cluster.NodeID {
	r := p.beginScoring()
	defer scratches.Put(r)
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
	best := kernels.Nobody
	for w, lanes := range r.total.special {
		if lanes != 0 {
			best = kernels.BestOf(w, lanes, p.loads(w, lanes, &r.sums), r.total.offsets(w), p.s.TieBreaks(w), best)
		}
	}
	for w, lanes := range p.feasible {
		lanes &^= r.total.special[w]
		if lanes == 0 || best.Total > mostLoad {
			continue
		}
		if p.memo == nil {
			best = kernels.BestOf(w, lanes, p.loads(w, lanes, &r.sums), &kernels.Zeros, p.s.TieBreaks(w), best)
		} else if c := p.championOf(w, lanes); c.Beats(best) {
			best = c
		}
	}
	return cluster.NodeID(best.Node)
}

// chunkMemo keeps the load scores of the nodes in one chunk that no placement has
// touched, so that a replica scores again only what the last one changed.
type chunkMemo struct {
	known    uint64
	judged   uint64 // the lanes that champion is the best of, if all are known
	champion kernels.Best
	sums     kernels.Lane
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
func (p *Plan) championOf(w int, lanes uint64) kernels.Best {
	m := &p.memo[w]
	if lanes&^m.judged != 0 || lanes&(1<<(m.champion.Node%cow.ChunkSize)) == 0 {
		m.judged, m.champion = lanes, kernels.BestOf(w, lanes, p.loads(w, lanes, nil), &kernels.Zeros, p.s.TieBreaks(w), kernels.Nobody)
	}
	return m.champion
}

// loads returns the sum of the load scores in some lanes of a chunk: in sums, or
// in the memo if there is one.
func (p *Plan) loads(w int, lanes uint64, sums *kernels.Lane) *kernels.Lane {
	if p.memo == nil {
		*sums = kernels.Zeros
	} else {
		m := &p.memo[w]
		sums, lanes = &m.sums, lanes&^m.known
		m.known |= lanes
		for left := lanes; left != 0; left &= left - 1 {
			sums[kernels.Lowest(left)] = 0
		}
	}
	for _, sc := range p.scorers {
		if sc.load != nil && lanes != 0 {
			sc.addLoad(w, lanes, sums)
		}
	}
	return sums
}
