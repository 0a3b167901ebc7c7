package server

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Go shares its processors equally, and while none is idle it looks at the network
// only every 10 ms. So long calls take turns on all processors but one.
const (
	headStart = 20 * time.Millisecond // a call that ends by then never waits
	turn      = 5 * time.Millisecond
)

// processors has a value for each turn in progress. Like them, it is the process's.
var processors = sync.OnceValue(func() chan struct{} { return make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1)) })

func endTurn() { <-processors() }

// takingTurns runs a call that may be long. onHeavy, which may be nil, is called at
// each turn after heavyAfter.
func takingTurns(ctx context.Context, onHeavy func(), handle func(context.Context) error) error {
	now := time.Now()
	t := &turns{Context: ctx, onHeavy: onHeavy, start: now, until: now.Add(headStart)}
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.giveUp()
	}()
	return handle(t)
}

// turns is the context of such a call. The engine asks for Err between any two
// pods, so that is where the call waits.
type turns struct {
	context.Context
	onHeavy func()
	start   time.Time

	mu    sync.Mutex // held while waiting, so that all of the call's goroutines do
	until time.Time
	// end ends the turn even if the call is held up elsewhere, as by a slow reader.
	end *time.Timer
}

func (t *turns) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Until(t.until) < 0 {
		t.giveUp()
		if t.onHeavy != nil && time.Since(t.start) > heavyAfter {
			t.onHeavy()
		}
		select {
		case processors() <- struct{}{}:
			t.until, t.end = time.Now().Add(turn), time.AfterFunc(turn, endTurn)
		case <-t.Done():
		}
	}
	return t.Context.Err()
}

func (t *turns) giveUp() {
	if t.end != nil && t.end.Stop() {
		endTurn()
	}
}
