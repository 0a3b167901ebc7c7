package kernels

import (
	"encoding/binary"
	"math"

	"github.com/berthproject/berth/engine/internal/cow"
)

// Use is one resource of one node. Assumed is what LeastOfTwo takes to be requested.
type Use struct{ Allocatable, Requested, Assumed int64 }

// NeutralBalance is BalanceOfTwo's score where a pod makes no difference.
const NeutralBalance = 75

// roomBelow is the capacity, 2 TiB, up to which percentages that differ do so by more than
// BalanceOfTwo's rounding errors, which stay below 2^-43.
const roomBelow = 1 << 41

// Room bounds a node's scores for any pod: LeastOfTwo is at most Room, and less by as much as
// BalanceOfTwo is above NeutralBalance. That holds if the pod's amounts are no smaller for the
// first than for the second.
//
// To gain k points of balance, a pod must take 4k-2 percent of one resource. That costs it
// 2k-1 points of LeastOfTwo, unless the resource's score has hit zero. For that case each
// resource counts for at least 2k, with the highest k that what is really free allows.
func Room(x, y Use) uint8 {
	if uint64(x.Allocatable-1)|uint64(y.Allocatable-1) >= roomBelow {
		return math.MaxUint8
	}
	score := func(u Use) int64 {
		free := func(used int64) int64 { return max(u.Allocatable-used, 0) * MaxScore / u.Allocatable }
		return max(free(u.Assumed), free(u.Requested)/2+1)
	}
	return uint8((score(x) + score(y)) >> 1)
}

// AtLeast returns the lanes whose value is no less than some.
func AtLeast(values *[cow.ChunkSize]uint8, least uint8) (lanes uint64) {
	if Vector {
		return atLeastAVX2(values, uint64(least))
	}
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	b := uint64(least) * ones
	for i := 0; i < cow.ChunkSize; i += 8 { // eight at a time
		a := binary.LittleEndian.Uint64(values[i:])
		low := (a | tops) - (b &^ tops) // its top bits compare the lower seven
		lanes |= (a&^b | ^(a^b)&low) & tops >> 7 * 0x0102040810204080 >> 56 << i
	}
	return lanes
}
