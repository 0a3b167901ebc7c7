// Package traffic keeps calls from crowding out one another. Lanes bound how many
// run at once, and long calls take turns on the processors.
package traffic

import (
	"context"
	"runtime"
)

// Lane is the sort of a call: what it is counted against, and whether it takes turns.
type Lane int

// The lanes.
const (
	// Uncounted calls have no limit, and take no turns.
	Uncounted Lane = iota
	// Quick calls are short as a rule, but their input can make them long. They take
	// turns, and count as Heavy once they have run long.
	Quick
	// Heavy calls count from their start, and take turns.
	Heavy
	// Imports and Watchers each have a limit of their own, and take no turns.
	Imports
	Watchers
)

// Traffic is the calls in progress that could crowd out others.
type Traffic struct {
	heavy, imports, watchers *limit
	processors               chan struct{} // a value for each turn in progress
}

// New returns traffic with no call in it.
func New() *Traffic {
	return &Traffic{
		heavy: newLimit("heavy questions", 16), imports: newLimit("imports", 4), watchers: newLimit("watchers", 1000),
		processors: make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1)),
	}
}

// Run runs a call in a lane, or refuses it.
func (t *Traffic) Run(ctx context.Context, lane Lane, handle func(context.Context) error) error {
	switch lane {
	case Quick:
		return t.takingTurns(ctx, t.heavy, handle)
	case Heavy:
		return t.heavy.run(ctx, func(ctx context.Context) error { return t.takingTurns(ctx, nil, handle) })
	case Imports:
		return t.imports.run(ctx, handle)
	case Watchers:
		return t.watchers.run(ctx, handle)
	}
	return handle(ctx)
}
