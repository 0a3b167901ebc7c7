package server

import (
	"context"
	"errors"
	"path"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
)

// A lane bounds the calls of one sort that run at once, and so their memory. One
// too many is refused and not queued: its caller can try another replica.
type lane struct {
	calls string
	most  int32
}

var (
	heavyLane  = lane{"heavy questions", 16}
	importLane = lane{"imports", 4}
	watchLane  = lane{"watchers", 1000}
)

// laneOf goes by a method's name. Other methods are quick, and are not counted.
var laneOf = map[string]lane{
	"WhatIf": heavyLane, "Capacity": heavyLane, "Resilience": heavyLane, "Rollout": heavyLane, "Provision": heavyLane, "Consolidate": heavyLane,
	"Audit": heavyLane, "Blame": heavyLane, "Replay": heavyLane, "Diff": heavyLane, "Export": heavyLane,
	"Import": importLane,
	"Watch":  watchLane,
}

// mayTurnHeavy are quick for one pod, but their input can make them long. They
// join the heavy lane once they have run for heavyAfter.
var mayTurnHeavy = map[string]bool{"Schedule": true, "Explain": true, "Assess": true, "RankOffers": true}

const heavyAfter = time.Second

// traffic counts the calls in each lane.
type traffic struct {
	mu      sync.Mutex
	running map[lane]int32
}

func (t *traffic) enter(l lane) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running[l] == l.most {
		return refuse(codes.ResourceExhausted, "the server is at its limit of %d %s at once: try again", l.most, l.calls)
	}
	if t.running == nil {
		t.running = map[lane]int32{}
	}
	t.running[l]++
	return nil
}

func (t *traffic) leave(l lane) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running[l]--
}

// limit runs a call within the bound of its lane.
func (t *traffic) limit(ctx context.Context, method string, handle func(context.Context) error) error {
	name := path.Base(method)
	if mayTurnHeavy[name] {
		return t.limitOnceHeavy(ctx, handle)
	}
	l, counted := laneOf[name]
	if !counted || path.Dir(method) == "/grpc.health.v1.Health" { // it has a Watch too
		return handle(ctx)
	}
	if err := t.enter(l); err != nil {
		return err
	}
	defer t.leave(l)
	return takingTurns(ctx, nil, handle)
}

func (t *traffic) limitOnceHeavy(ctx context.Context, handle func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		once    sync.Once
		entered bool
	)
	defer func() {
		if once.Do(func() {}); entered { // the writer may still hold ctx, and must not enter now
			t.leave(heavyLane)
		}
	}()
	turnHeavy := func() {
		once.Do(func() {
			if err := t.enter(heavyLane); err != nil {
				cancel(err)
			} else {
				entered = true
			}
		})
	}
	err := takingTurns(ctx, turnHeavy, handle)
	if full, refused := errors.AsType[refusal](context.Cause(ctx)); refused && errors.Is(err, context.Canceled) {
		return full
	}
	return err
}
