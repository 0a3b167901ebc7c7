package rules

import (
	"math"
	"math/bits"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

// Best returns the node with the highest total score among those that the last
// Filter left, which must be some. Of equals it takes the one with the lowest tie-break.
//
// Rules other than the load scores are scored by cell. Load scores differ on every node, and are
// worked out only where a bound on them, for a chunk and then for each node, allows a winner.
func (p *Plan) Best() cluster.NodeID {
	r := p.beginScoring()
	defer scratches.Put(r)
	cells := &r.cells
	cells.reset(p.feasible)
	for _, sc := range p.scorers {
		if sc.load == nil {
			cells.score(sc, p.feasible)
		}
	}
	c := contest{plan: p, loadBound: p.loadBound(), rooms: p.s.Rooms(), memo: p.loadMemo(), sums: &r.sums, best: kernels.Nobody}
	w, first := cells.leading()
	c.enter(w, first.lanes, first.lanes, cells.all[first.cell].total)
	for w, part := range cells.each() {
		if offset := cells.all[part.cell].total; offset+c.flat+c.perRoom*int64(c.rooms.OfChunks.Get(w)) >= c.best.Total {
			c.consider(w, part.lanes, offset)
		}
	}
	if wasted := c.effort - len(p.all) - cow.ChunkSize; c.memo == nil && wasted > 0 { // with a memo, it is about one for each chunk
		p.expectReplicas(wasted)
	}
	return cluster.NodeID(c.best.Node)
}

// loadBound is the most that the load scores give a node: flat, and perRoom times its kernels.Room.
type loadBound struct{ flat, perRoom int64 }

func (p *Plan) loadBound() (b loadBound) {
	var least, balance *scorer
	for _, sc := range p.scorers {
		switch {
		case sc.byRoom == roomLeast && least == nil:
			least, b.perRoom = sc, sc.weight
			continue
		case sc.byRoom == roomBalance:
			balance = sc
		}
		if sc.load != nil {
			b.flat += sc.weight * maxScore
		}
	}
	if least != nil && balance != nil && balance.weight <= least.weight &&
		balance.demands[0].Amount <= least.demands[0].Amount && balance.demands[1].Amount <= least.demands[1].Amount {
		b.flat -= balance.weight * (maxScore - kernels.NeutralBalance)
	}
	return b
}

// contest is one search for the best node.
type contest struct {
	loadBound
	plan   *Plan
	rooms  cluster.Rooms
	memo   *loadMemo // may be nil
	sums   *kernels.Lane
	best   kernels.Best
	effort int // in scores of one node
}

// consider lets in the best of some lanes, whose other scores come to offset.
func (c *contest) consider(w int, lanes uint64, offset int64) {
	if c.memo != nil {
		if champion, known := c.memo.chunks[w].championOf(lanes); known {
			c.challenge(champion, offset)
			return
		}
	}
	if contenders := c.contenders(w, lanes, c.best.Total-offset-c.flat); contenders != 0 {
		c.enter(w, lanes, contenders, offset)
	}
}

// contenders returns the lanes whose room makes up what they lack.
func (c *contest) contenders(w int, lanes uint64, lack int64) uint64 {
	rooms := c.rooms.OfNodes.Chunk(w)
	if lack < 0 || c.perRoom == 0 || rooms == nil {
		return lanes
	}
	room, exact := lack, true
	if c.perRoom > 1 {
		room, exact = lack/c.perRoom, lack%c.perRoom == 0
	}
	if room >= math.MaxUint8 {
		return 0
	}
	if lanes &= kernels.AtLeast(rooms, uint8(room)); lanes == 0 {
		return 0
	}
	above := lanes & kernels.AtLeast(rooms, uint8(room+1))
	switch { // if it is exact, the others may yet draw
	case exact && c.memo != nil: // the memo will spare the next pod this search
		return lanes
	case exact:
		c.effort += bits.OnesCount64(lanes&^above) / 4
		above |= c.best.LosesTies(lanes&^above, c.plan.s.TieBreaks(w))
	}
	return above
}

// enter scores the contenders among some lanes or, for a memo's sake, all of those.
func (c *contest) enter(w int, lanes, contenders uint64, offset int64) {
	p := c.plan
	if c.memo != nil {
		c.challenge(c.memo.chunks[w].crown(p, w, lanes), offset)
		return
	}
	c.effort += 4 + bits.OnesCount64(contenders) // fetching a chunk costs a few
	p.sumLoads(w, contenders, c.sums)
	c.challenge(kernels.BestOf(w, contenders, c.sums, p.s.TieBreaks(w)), offset)
}

func (c *contest) challenge(challenger kernels.Best, offset int64) {
	if challenger.Total += offset; challenger.Beats(c.best) {
		c.best = challenger
	}
}

// sumLoads sets some lanes of a chunk to the sum of their load scores.
func (p *Plan) sumLoads(w int, lanes uint64, sums *kernels.Lane) {
	for left := lanes; left != 0; left &= left - 1 {
		sums[kernels.Lowest(left)] = 0
	}
	for _, sc := range p.scorers {
		if sc.load != nil {
			sc.addLoad(w, lanes, sums)
		}
	}
}
