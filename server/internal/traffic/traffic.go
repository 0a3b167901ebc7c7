// Package traffic keeps calls from crowding out one another. Lanes bound how many
// run at once, a budget bounds their memory, callers have shares of both, and long calls take
// turns on the processors.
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
	heavy, imports, watchers *places
	processors               chan struct{} // a value for each turn in progress
	lines                    *lines
	memory                   *memory
}

// New returns traffic with no call in it.
func New(budget Budget) *Traffic {
	return &Traffic{
		memory: &memory{Budget: budget, heap: readHeap}, lines: &lines{byName: map[string]*line{}},
		heavy: &places{calls: "heavy questions", size: 16}, imports: &places{calls: "imports", size: 4}, watchers: &places{calls: "watchers", size: 1000},
		processors: make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1)),
	}
}

// Run runs a call in a lane, or refuses it.
func (t *Traffic) Run(ctx context.Context, who Caller, lane Lane, handle func(context.Context) error) error {
	return billOf(ctx).blame(t.run(ctx, who, lane, handle))
}

func (t *Traffic) run(ctx context.Context, who Caller, lane Lane, handle func(context.Context) error) error {
	var counted *places
	switch lane {
	case Uncounted:
		return handle(ctx)
	case Quick:
		if err := Charge(ctx, quickBytes); err != nil {
			return err
		}
		return t.takingTurns(ctx, who, t.heavy, handle)
	case Heavy:
		counted = t.heavy
	case Imports:
		counted = t.imports
	case Watchers:
		counted = t.watchers
	}
	if err := counted.enter(who); err != nil {
		return err
	}
	defer counted.leave(who)
	if lane != Heavy {
		return handle(ctx)
	}
	if b := billOf(ctx); b != nil { // it may keep something for each object
		if err := b.add(quickBytes, b.inventoryBytes()/4, memoryWait); err != nil {
			return err
		}
	}
	return t.takingTurns(ctx, who, nil, handle)
}
