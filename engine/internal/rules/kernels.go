package rules

import (
	"math"
	"math/bits"

	"github.com/berthproject/berth/engine/internal/cow"
)

// These are the loops that run for every node, tuned. Each works on one chunk.
// The two scores are the default profile's case of allocation.go, whose general
// loops take the lanes that these hand back, and are their twins in the tests.

type lane = [cow.ChunkSize]int64

var zeros lane

// lowest returns the index of a word's lowest bit, in a form that the compiler
// knows to be within a chunk.
func lowest(lanes uint64) int { return bits.TrailingZeros64(lanes) & (cow.ChunkSize - 1) }

// short returns the lanes that have less than amount free.
func short(allocatable, requested *lane, amount int64) (lanes uint64) {
	for i := cow.ChunkSize - 4; i >= 0; i -= 4 {
		lanes = lanes<<4 |
			uint64(allocatable[i+3]-requested[i+3]-amount)>>63<<3 |
			uint64(allocatable[i+2]-requested[i+2]-amount)>>63<<2 |
			uint64(allocatable[i+1]-requested[i+1]-amount)>>63<<1 |
			uint64(allocatable[i]-requested[i]-amount)>>63
	}
	return lanes
}

// exactBelow is the capacity, 64 TiB, up to which dividing floats and truncating
// gives the integer quotient, several times faster. Both operands are below 2^53
// and so exact. The quotient is below 2^7, so rounding moves it by at most 2^-47,
// while one that is not whole is at least 1/capacity from the next that is.
const exactBelow = 1 << 46

func usual(a, b int64) bool { return uint64(a-1)|uint64(b-1) < exactBelow }

// leastOfTwo is LeastAllocated for two resources of equal weight.
func leastOfTwo(x, y *demand, lanes uint64, weight int64, out *lane) (rest uint64) {
	xHas, xUsed, xMore := x.allocatable, x.requested, x.amount
	yHas, yUsed, yMore := y.allocatable, y.requested, y.amount
	for ; lanes != 0; lanes &= lanes - 1 {
		i := lowest(lanes)
		a, b := xHas[i], yHas[i]
		if !usual(a, b) {
			rest |= 1 << i
			continue
		}
		xScore := int64(float64(max(a-xUsed[i]-xMore, 0)*maxScore) / float64(a))
		yScore := int64(float64(max(b-yUsed[i]-yMore, 0)*maxScore) / float64(b))
		out[i] += weight * ((xScore + yScore) >> 1)
	}
	return rest
}

// balanceOfTwo is the balance score for two resources.
func balanceOfTwo(x, y *demand, lanes uint64, weight int64, out *lane) (rest uint64) {
	xHas, xUsed, xMore := x.allocatable, x.requested, x.amount
	yHas, yUsed, yMore := y.allocatable, y.requested, y.amount
	for ; lanes != 0; lanes &= lanes - 1 {
		i := lowest(lanes)
		a, b := xHas[i], yHas[i]
		if !usual(a, b) {
			rest |= 1 << i
			continue
		}
		before := float64(min(xUsed[i], a))/float64(a) - float64(min(yUsed[i], b))/float64(b)
		after := float64(min(xUsed[i]+xMore, a))/float64(a) - float64(min(yUsed[i]+yMore, b))/float64(b)
		change := int64((1-math.Abs(after)/2)*maxScore) - int64((1-math.Abs(before)/2)*maxScore)
		out[i] += weight * (maxScore/2 + (maxScore/2+change)>>1)
	}
	return rest
}

// champion is the best node of some: the highest total, then the lowest lot.
type champion struct {
	total int64
	lot   uint64
	node  int
}

var nobody = champion{total: math.MinInt64}

func (c champion) beats(other champion) bool {
	return c.total > other.total || c.total == other.total && c.lot < other.lot
}

// bestOf returns the best of some lanes, if it beats best.
func bestOf(chunk int, lanes uint64, loads, offsets *lane, lots *[cow.ChunkSize]uint64, best champion) champion {
	for ; lanes != 0; lanes &= lanes - 1 {
		i := lowest(lanes)
		if total := loads[i] + offsets[i]; total >= best.total && (total > best.total || lots[i] < best.lot) {
			best = champion{total, lots[i], chunk*cow.ChunkSize + i}
		}
	}
	return best
}
