package rules

import (
	"iter"
	"math"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

// cells divides the feasible nodes into those that no rule has told apart, and scores each cell
// as one. Rules tell few apart, such as zones, so this costs a word for 64 nodes.
type cells struct {
	all   []cell
	free  []int32 // cells that have lost their nodes
	round int32   // of splitting

	depth []uint8 // how many parts each chunk has
	parts []part  // chunk w's are at w, w+len(depth) and so on
}

// part is a cell's nodes in one chunk.
type part struct {
	lanes uint64
	cell  int32
}

type cell struct {
	raw     int64 // from the rule that is being scored
	total   int64 // of the rules so far
	ignored bool  // that rule gives it zero, and leaves it out of its range
	parts   int32
	// child takes the nodes that are split off in one round.
	child, round int32
}

func (c *cells) reset(feasible cluster.NodeSet) {
	words := len(feasible)
	c.depth, c.parts = slices.Grow(c.depth[:0], words)[:words], slices.Grow(c.parts[:0], words)[:words]
	var whole cell
	depth, parts := c.depth[:words], c.parts[:words]
	for w, lanes := range feasible {
		some := oneIf(lanes != 0)
		depth[w], parts[w], whole.parts = uint8(some), part{lanes: lanes}, whole.parts+int32(some)
	}
	c.all, c.free, c.round = append(c.all[:0], whole), c.free[:0], 0
}

// split moves some lanes of a chunk to the children of their cells, which have an amount more.
func (c *cells) split(w int, lanes uint64, amount int64, ignored bool) {
	words := len(c.depth)
	for i, end := w, w+int(c.depth[w])*words; i < end; i += words {
		from, moving := c.parts[i].cell, c.parts[i].lanes&lanes
		if moving == 0 {
			continue
		}
		if c.all[from].round != c.round {
			c.bear(from, amount, ignored)
		}
		to := c.all[from].child
		c.all[to].parts++
		if moving == c.parts[i].lanes {
			c.parts[i].cell = to
			if c.all[from].parts--; c.all[from].parts == 0 {
				c.free = append(c.free, from)
			}
			continue
		}
		at := w + int(c.depth[w])*words
		if at >= len(c.parts) {
			c.parts = slices.Grow(c.parts, words)[:len(c.parts)+words]
		}
		c.parts[i].lanes, c.parts[at] = c.parts[i].lanes&^moving, part{moving, to}
		c.depth[w]++
	}
}

func (c *cells) bear(parent int32, amount int64, ignored bool) {
	id := int32(len(c.all))
	if last := len(c.free) - 1; last >= 0 {
		id, c.free = c.free[last], c.free[:last]
	} else {
		c.all = append(c.all, cell{})
	}
	p := &c.all[parent]
	p.child, p.round, c.all[id] = id, c.round, cell{raw: p.raw + amount, total: p.total, ignored: p.ignored || ignored}
}

func (c *cells) splitSet(nodes cluster.NodeSet, amount int64, ignored bool) {
	c.round++
	for w, lanes := range nodes.Words() {
		c.split(w, lanes, amount, ignored)
	}
}

// addSet adds an amount to some nodes' raw values. Zero only sets them apart.
func (c *cells) addSet(nodes cluster.NodeSet, amount int64) { c.splitSet(nodes, amount, false) }

// add is addSet for a posting.
func (c *cells) add(nodes cluster.Posting, amount int64) {
	c.round++
	for w, lanes := range nodes.Words() {
		c.split(w, lanes, amount, false)
	}
}

func (c *cells) ignore(nodes cluster.NodeSet) { c.splitSet(nodes, 0, true) }

// each yields the parts, with their chunks.
func (c *cells) each() iter.Seq2[int, part] {
	return func(yield func(int, part) bool) {
		for w, depth := range c.depth {
			for i := range int(depth) {
				if !yield(w, c.parts[w+i*len(c.depth)]) {
					return
				}
			}
		}
	}
}

// sample sets each cell's raw value to that of one of its nodes. The caller has set apart all that differ.
func (c *cells) sample(raw func(cluster.NodeID) int64) {
	c.round++
	left := len(c.all) - len(c.free)
	for w, part := range c.each() {
		if cell := &c.all[part.cell]; cell.round != c.round {
			cell.round, cell.raw = c.round, raw(cluster.NodeID(w*cow.ChunkSize+kernels.Lowest(part.lanes)))
			if left--; left == 0 {
				return
			}
		}
	}
}

// score adds a rule's weighted scores to the totals, if it has anything to say.
func (c *cells) score(sc *scorer, feasible cluster.NodeSet) bool {
	speaks := sc.raw(feasible, c)
	var lowest, highest int64 = math.MaxInt64, math.MinInt64
	for _, cell := range c.all {
		if cell.parts > 0 && !cell.ignored {
			lowest, highest = min(lowest, cell.raw), max(highest, cell.raw)
		}
	}
	for i := range c.all {
		cell := &c.all[i]
		if speaks && cell.parts > 0 && !cell.ignored {
			cell.total += sc.weight * sc.scale(cell.raw, lowest, highest)
		}
		cell.raw, cell.ignored = 0, false
	}
	return speaks
}

// leading returns one part of the cell with the highest total.
func (c *cells) leading() (int, part) {
	highest := int64(math.MinInt64)
	for _, cell := range c.all {
		if cell.parts > 0 {
			highest = max(highest, cell.total)
		}
	}
	for w, part := range c.each() {
		if c.all[part.cell].total == highest {
			return w, part
		}
	}
	panic("there is no feasible node to score")
}
