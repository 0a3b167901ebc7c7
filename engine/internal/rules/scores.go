package rules

import (
	"math"
	"sync"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

const maxScore = kernels.MaxScore

// scorer is a rule's score for one pod. It has either raw and scale, or load.
type scorer struct {
	rule   Rule
	weight int64

	// raw gives the feasible nodes their raw values, or returns false if the
	// rule has nothing to say this time.
	raw func(feasible cluster.NodeSet, out *values) bool
	// scale turns a raw value into a score, given the range of them all.
	scale func(raw, lowest, highest int64) int64

	// load is for a score that depends on a node's own requests and nothing
	// else. It adds weight times the score to some lanes of the chunk that the
	// demands look at.
	load    func(demands []demand, lanes uint64, weight int64, out *kernels.Lane)
	demands []demand
}

func (sc *scorer) addLoad(w int, lanes uint64, out *kernels.Lane) {
	for i := range sc.demands {
		sc.demands[i].lookAt(w)
	}
	sc.load(sc.demands, lanes, sc.weight, out)
}

// values gives each node a number. Most rules tell few nodes apart, so it holds
// one base value and the exceptions, and costs what those cost.
type values struct {
	base    int64
	special cluster.NodeSet // the nodes that differ from base
	offset  []int64         // by node; meaningful only for those
	ignored cluster.NodeSet // nodes that score zero and stay out of the range
}

func (v *values) reset(words int) {
	if cap(v.special) < words {
		v.special, v.ignored = make(cluster.NodeSet, words), make(cluster.NodeSet, words)
		v.offset = make([]int64, words*cow.ChunkSize)
	}
	v.base, v.special, v.ignored = 0, v.special[:words], v.ignored[:words]
	clear(v.special)
	clear(v.ignored)
}

func (v *values) offsets(w int) *kernels.Lane { return (*kernels.Lane)(v.offset[w*cow.ChunkSize:]) }

// addLanes adds an amount to some nodes of one chunk.
func (v *values) addLanes(w int, lanes uint64, amount int64) {
	offsets, known := v.offsets(w), v.special[w]
	for left := lanes &^ known; left != 0; left &= left - 1 {
		offsets[kernels.Lowest(left)] = amount
	}
	for left := lanes & known; left != 0; left &= left - 1 {
		offsets[kernels.Lowest(left)] += amount
	}
	v.special[w] |= lanes
}

func (v *values) add(n cluster.NodeID, amount int64) { v.addLanes(int(n>>6), 1<<(n&63), amount) }

func (v *values) addTo(nodes cluster.Posting, feasible cluster.NodeSet, amount int64) {
	for w, lanes := range nodes.Words() {
		v.addLanes(w, lanes&feasible[w], amount)
	}
}

func (v *values) of(n cluster.NodeID) int64 {
	if v.special.Has(n) {
		return v.base + v.offset[n]
	}
	return v.base
}

func (v *values) bounds(feasible cluster.NodeSet) (least, most int64) {
	least, most = math.MaxInt64, math.MinInt64
	for w, lanes := range v.special {
		if feasible[w]&^lanes&^v.ignored[w] != 0 {
			least, most = min(least, 0), max(most, 0)
		}
		for offsets := v.offsets(w); lanes != 0; lanes &= lanes - 1 {
			least, most = min(least, offsets[kernels.Lowest(lanes)]), max(most, offsets[kernels.Lowest(lanes)])
		}
	}
	if least > most { // every node is ignored
		return 1, 0
	}
	return v.base + least, v.base + most
}

// addScores adds the scorer's weighted scores to total, using raw as scratch.
func (sc *scorer) addScores(feasible cluster.NodeSet, raw, total *values) bool {
	raw.reset(len(feasible))
	if !sc.raw(feasible, raw) {
		return false
	}
	if raw.special.Empty() && raw.ignored.Empty() {
		total.base += sc.weight * sc.scale(raw.base, raw.base, raw.base)
		return true
	}
	least, most := raw.bounds(feasible)
	if least > most {
		return true
	}
	// If no node has the base value, any score will do for it.
	base := sc.weight * sc.scale(min(max(raw.base, least), most), least, most)
	total.base += base
	var scaled scaleCache
	for w, lanes := range raw.special {
		if lanes|raw.ignored[w] == 0 {
			continue
		}
		from, to, known := raw.offsets(w), total.offsets(w), total.special[w]
		for left := lanes; left != 0; left &= left - 1 {
			i := kernels.Lowest(left)
			entry := &scaled[uint64(from[i])%uint64(len(scaled))]
			if !entry.valid || entry.offset != from[i] {
				entry.valid, entry.offset, entry.score = true, from[i], sc.weight*sc.scale(raw.base+from[i], least, most)-base
			}
			to[i] = to[i]*int64(known>>i&1) + entry.score
		}
		total.special[w] |= lanes
		total.addLanes(w, raw.ignored[w], -base)
	}
	return true
}

// scaleCache saves dividing again for each of the many nodes that share a value.
type scaleCache [16]struct {
	valid         bool
	offset, score int64
}

func shareOfHighest(raw, _, highest int64) int64 {
	if highest == 0 {
		return 0
	}
	return maxScore * raw / highest
}

// scratch is the working memory of one scoring.
type scratch struct {
	raw, total values
	sums       kernels.Lane
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// beginScoring returns a room, to be put back in scratches.
func (p *Plan) beginScoring() *scratch {
	if !p.scoring {
		p.scoring = true
		for _, score := range p.profile.Scores {
			if sc := scorers[score.Name](p); sc != nil {
				sc.rule, sc.weight = score.Name, score.Weight
				p.scorers = append(p.scorers, sc)
			}
		}
	}
	for _, sc := range p.scorers {
		for i := range sc.demands {
			sc.demands[i].locate(p.s)
		}
	}
	return scratches.Get().(*scratch)
}

// Scores calls visit with each rule's weighted score for each node that the last
// Filter left.
func (p *Plan) Scores(visit func(n cluster.NodeID, rule Rule, score int64)) {
	r := p.beginScoring()
	defer scratches.Put(r)
	for _, sc := range p.scorers {
		r.total.reset(len(p.feasible))
		if sc.load != nil {
			clear(r.total.offset)
			for w, lanes := range p.feasible {
				r.total.special[w] = lanes
				sc.addLoad(w, lanes, r.total.offsets(w))
			}
		} else if !sc.addScores(p.feasible, &r.raw, &r.total) {
			continue
		}
		for n := range p.feasible.All() {
			visit(n, sc.rule, r.total.of(n))
		}
	}
}
