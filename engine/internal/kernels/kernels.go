// Package kernels has the loops that run for every node, tuned. Each works on one chunk.
//
// The scores are the default profile's case of rules/allocation.go, whose general
// loops take the lanes that these hand back, and are their twins in the tests. Each loop
// also has a form in AVX2, which gives the same integers.
package kernels

import (
	"math"
	"math/bits"

	"github.com/berthproject/berth/engine/internal/cow"
)

// MaxScore is the most that a rule gives a node, before its weight.
const MaxScore = 100

// Lane has a number for each node of a chunk.
type Lane = [cow.ChunkSize]int64

// Zeros stands for a chunk that a column lacks. Do not change it.
var Zeros Lane

// Demand is a pod's request for one resource, beside one chunk of the nodes' columns.
type Demand struct {
	Amount                 int64
	Allocatable, Requested *Lane
}

// Lowest returns the index of a word's lowest bit, in a form that the compiler
// knows to be within a chunk.
func Lowest(lanes uint64) int { return bits.TrailingZeros64(lanes) & (cow.ChunkSize - 1) }

// Short returns the lanes that have less than amount free.
func Short(allocatable, requested *Lane, amount int64) (lanes uint64) {
	if Vector {
		return shortAVX2(allocatable, requested, amount)
	}
	for i := cow.ChunkSize - 4; i >= 0; i -= 4 {
		lanes = lanes<<4 |
			uint64(allocatable[i+3]-requested[i+3]-amount)>>63<<3 |
			uint64(allocatable[i+2]-requested[i+2]-amount)>>63<<2 |
			uint64(allocatable[i+1]-requested[i+1]-amount)>>63<<1 |
			uint64(allocatable[i]-requested[i]-amount)>>63
	}
	return lanes
}

// ExactBelow is the capacity, 64 TiB, up to which dividing floats and truncating
// gives the integer quotient, several times faster. Both operands are below 2^53
// and so exact. The quotient is below 2^7, so rounding moves it by at most 2^-47,
// while one that is not whole is at least 1/capacity from the next that is.
const ExactBelow = 1 << 46

func usual(a, b int64) bool { return uint64(a-1)|uint64(b-1) < ExactBelow }

// LeastOfTwo is LeastAllocated for two resources of equal weight.
func LeastOfTwo(x, y *Demand, lanes uint64, weight int64, out *Lane) (rest uint64) {
	xHas, xUsed, xMore := x.Allocatable, x.Requested, x.Amount
	yHas, yUsed, yMore := y.Allocatable, y.Requested, y.Amount
	if Vector {
		return leastOfTwoAVX2(xHas, xUsed, xMore, yHas, yUsed, yMore, lanes, weight, out)
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		i := Lowest(lanes)
		a, b := xHas[i], yHas[i]
		if !usual(a, b) {
			rest |= 1 << i
			continue
		}
		xScore := int64(float64(max(a-xUsed[i]-xMore, 0)*MaxScore) / float64(a))
		yScore := int64(float64(max(b-yUsed[i]-yMore, 0)*MaxScore) / float64(b))
		out[i] += weight * ((xScore + yScore) >> 1)
	}
	return rest
}

// BalanceOfTwo is the balance score for two resources.
func BalanceOfTwo(x, y *Demand, lanes uint64, weight int64, out *Lane) (rest uint64) {
	xHas, xUsed, xMore := x.Allocatable, x.Requested, x.Amount
	yHas, yUsed, yMore := y.Allocatable, y.Requested, y.Amount
	if Vector {
		return balanceOfTwoAVX2(xHas, xUsed, xMore, yHas, yUsed, yMore, lanes, weight, out)
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		i := Lowest(lanes)
		a, b := xHas[i], yHas[i]
		if !usual(a, b) {
			rest |= 1 << i
			continue
		}
		before := float64(min(xUsed[i], a))/float64(a) - float64(min(yUsed[i], b))/float64(b)
		after := float64(min(xUsed[i]+xMore, a))/float64(a) - float64(min(yUsed[i]+yMore, b))/float64(b)
		change := int64((1-math.Abs(after)/2)*MaxScore) - int64((1-math.Abs(before)/2)*MaxScore)
		out[i] += weight * (MaxScore/2 + (MaxScore/2+change)>>1)
	}
	return rest
}

// EvennessOfTwo is BalanceOfTwo in the versions that look only at the result.
func EvennessOfTwo(x, y *Demand, lanes uint64, weight int64, out *Lane) (rest uint64) {
	xHas, xUsed, xMore := x.Allocatable, x.Requested, x.Amount
	yHas, yUsed, yMore := y.Allocatable, y.Requested, y.Amount
	if Vector {
		return evennessOfTwoAVX2(xHas, xUsed, xMore, yHas, yUsed, yMore, lanes, weight, out)
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		i := Lowest(lanes)
		a, b := xHas[i], yHas[i]
		if !usual(a, b) {
			rest |= 1 << i
			continue
		}
		after := float64(min(xUsed[i]+xMore, a))/float64(a) - float64(min(yUsed[i]+yMore, b))/float64(b)
		out[i] += weight * int64((1-math.Abs(after)/2)*MaxScore)
	}
	return rest
}

// Best is the best node of some: the highest total, then the lowest tie-break.
type Best struct {
	Total    int64
	tieBreak uint64
	Node     int
}

// Nobody is beaten by any node.
var Nobody = Best{Total: math.MinInt64}

// Beats reports whether c is the better of the two.
func (c Best) Beats(other Best) bool {
	return c.Total > other.Total || c.Total == other.Total && c.tieBreak < other.tieBreak
}

// BestOf returns the best of some lanes.
func BestOf(chunk int, lanes uint64, totals *Lane, tieBreaks *[cow.ChunkSize]uint64) Best {
	best := Nobody
	for ; lanes != 0; lanes &= lanes - 1 {
		i := Lowest(lanes)
		if total := totals[i]; total >= best.Total && (total > best.Total || tieBreaks[i] < best.tieBreak) {
			best = Best{total, tieBreaks[i], chunk*cow.ChunkSize + i}
		}
	}
	return best
}

// LosesTies returns the lanes, of some, that would beat c with an equal total.
func (c Best) LosesTies(lanes uint64, tieBreaks *[cow.ChunkSize]uint64) (to uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		if i := Lowest(lanes); tieBreaks[i] < c.tieBreak {
			to |= 1 << i
		}
	}
	return to
}
