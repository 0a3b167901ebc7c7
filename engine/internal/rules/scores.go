package rules

import (
	"math"
	"math/bits"
	"sync"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
)

// maxScore is the most that a rule gives a node, before its weight.
const maxScore = 100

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
	// else. It adds weight times the score to the chosen lanes of one chunk.
	load func(chunk int, lanes uint64, weight int64, out *lane)
}

type lane = [cow.ChunkSize]int64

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

func (v *values) add(n cluster.NodeID, amount int64) {
	if !v.special.Has(n) {
		v.special.Add(n)
		v.offset[n] = 0
	}
	v.offset[n] += amount
}

func (v *values) addTo(nodes cluster.Posting, feasible cluster.NodeSet, amount int64) {
	for n := range nodes.Within(feasible) {
		v.add(n, amount)
	}
}

func (v *values) of(n cluster.NodeID) int64 {
	if v.special.Has(n) {
		return v.base + v.offset[n]
	}
	return v.base
}

func (v *values) bounds(feasible cluster.NodeSet) (lowest, highest int64) {
	lowest, highest = math.MaxInt64, math.MinInt64
	for w, word := range feasible {
		if word&^v.special[w]&^v.ignored[w] != 0 {
			lowest, highest = v.base, v.base
			break
		}
	}
	for n := range v.special.All() {
		value := v.base + v.offset[n]
		lowest, highest = min(lowest, value), max(highest, value)
	}
	return lowest, highest
}

// addScores adds the scorer's weighted scores to total, using raw as room.
func (sc *scorer) addScores(feasible cluster.NodeSet, raw, total *values) bool {
	raw.reset(len(feasible))
	if !sc.raw(feasible, raw) {
		return false
	}
	lowest, highest := raw.bounds(feasible)
	if lowest > highest {
		return true // every node is ignored
	}
	// If no node has the base value, any score will do for it.
	base := sc.weight * sc.scale(min(max(raw.base, lowest), highest), lowest, highest)
	total.base += base
	last, score := int64(math.MinInt64), int64(0)
	for n := range raw.special.All() {
		if raw.offset[n] != last { // neighbours are often alike, and scale divides
			last = raw.offset[n]
			score = sc.weight * sc.scale(raw.base+last, lowest, highest)
		}
		total.add(n, score-base)
	}
	for n := range raw.ignored.All() {
		total.add(n, -base)
	}
	return true
}

func shareOfHighest(raw, _, highest int64) int64 {
	if highest == 0 {
		return 0
	}
	return maxScore * raw / highest
}

// room is the working memory of one scoring.
type room struct{ raw, total values }

var rooms = sync.Pool{New: func() any { return new(room) }}

func (p *Plan) compileScorers() {
	if p.scoring {
		return
	}
	p.scoring = true
	for _, score := range p.profile.Scores {
		if sc := scorers[score.Name](p); sc != nil {
			sc.rule, sc.weight = score.Name, score.Weight
			p.scorers = append(p.scorers, sc)
		}
	}
}

// loadMemo keeps the sum of the load scores of nodes that no placement has
// touched, so that a replica scores again only what the last one changed.
type loadMemo struct {
	known cluster.NodeSet
	sums  []lane
}

func (m *loadMemo) forget(nodes cluster.NodeSet) {
	if m.known != nil {
		m.known.Subtract(nodes)
	}
}

// Remember makes the plan keep load scores from one decision to the next, which
// takes 8 bytes a node and pays once it decides a second pod.
func (p *Plan) Remember() {
	if p.memo.known == nil {
		p.memo = loadMemo{p.newSet(), make([]lane, len(p.all))}
	}
}

// loads returns the sum of the load scores in the chosen lanes of a chunk.
func (p *Plan) loads(chunk int, lanes uint64, sums *lane) *lane {
	if m := &p.memo; m.known != nil {
		sums, lanes = &m.sums[chunk], lanes&^m.known[chunk]
		m.known[chunk] |= lanes
	}
	if lanes == 0 {
		return sums
	}
	for left := lanes; left != 0; left &= left - 1 {
		sums[lowest(left)] = 0
	}
	for _, sc := range p.scorers {
		if sc.load != nil {
			sc.load(chunk, lanes, sc.weight, sums)
		}
	}
	return sums
}

// lowest returns the index of a word's lowest bit, in a form that the compiler
// knows to be within a chunk.
func lowest(lanes uint64) int { return bits.TrailingZeros64(lanes) & (cow.ChunkSize - 1) }

// Best returns the node with the highest total score among those that the last
// Filter left, which must be some. Of equals it takes the one with the lowest lot.
func (p *Plan) Best() cluster.NodeID {
	p.compileScorers()
	r := rooms.Get().(*room)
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
	best := leader{total: math.MinInt64}
	sums := new(lane)
	for w, lanes := range r.total.special {
		if lanes != 0 {
			best.challenge(w, lanes, p.loads(w, lanes, sums), (*lane)(r.total.offset[w*cow.ChunkSize:]), p.s.Lots(w))
		}
	}
	for w, lanes := range p.feasible {
		if lanes &^= r.total.special[w]; lanes != 0 && best.total <= mostLoad {
			best.challenge(w, lanes, p.loads(w, lanes, sums), &zeros, p.s.Lots(w))
		}
	}
	return best.node
}

var zeros lane

type leader struct {
	node  cluster.NodeID
	total int64
	lot   uint64
}

func (l *leader) challenge(chunk int, lanes uint64, loads, offsets *lane, lots *[cow.ChunkSize]uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		i := lowest(lanes)
		if total := loads[i] + offsets[i]; total > l.total || total == l.total && lots[i] < l.lot {
			*l = leader{cluster.NodeID(chunk*cow.ChunkSize + i), total, lots[i]}
		}
	}
}

// Scores calls visit with each rule's weighted score for each node that the last
// Filter left.
func (p *Plan) Scores(visit func(n cluster.NodeID, rule Rule, score int64)) {
	p.compileScorers()
	r := rooms.Get().(*room)
	defer rooms.Put(r)
	for _, sc := range p.scorers {
		r.total.reset(len(p.feasible))
		if sc.load != nil {
			clear(r.total.offset)
			for w, lanes := range p.feasible {
				r.total.special[w] = lanes
				sc.load(w, lanes, sc.weight, (*lane)(r.total.offset[w*cow.ChunkSize:]))
			}
		} else if !sc.addScores(p.feasible, &r.raw, &r.total) {
			continue
		}
		for n := range p.feasible.All() {
			visit(n, sc.rule, r.total.of(n))
		}
	}
}
