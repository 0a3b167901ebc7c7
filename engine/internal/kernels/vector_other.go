//go:build !amd64

package kernels

// Vector is false where there are only the Go loops.
var Vector = false

// Nothing calls these.
var (
	shortAVX2   func(allocatable, requested *Lane, amount int64) uint64
	atLeastAVX2 func(values *[64]uint8, least uint64) uint64

	leastOfTwoAVX2, balanceOfTwoAVX2, evennessOfTwoAVX2 func(xHas, xUsed *Lane, xMore int64, yHas, yUsed *Lane, yMore int64, lanes uint64, weight int64, out *Lane) uint64
)
