package server

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Go shares its processors equally, and while none is idle it looks at the network
// only every 10 ms. So long calls take turns, and there is one turn fewer at once
// than there are processors. A turn is for all of a call's goroutines.
const (
	headStart = 20 * time.Millisecond // a call that ends by then never waits
	turn      = 5 * time.Millisecond
)

// A call that is quick as a rule has run long once it is this old and has had this
// many turns. By age alone, a pause of the process would make all calls long.
const (
	longAge   = time.Second
	longTurns = 4
)

// takingTurns runs a call that may be long. If it is, it must find a place in the
// lane onceLong, unless that is nil.
func (t *traffic) takingTurns(ctx context.Context, onceLong *lane, handle func(context.Context) error) (err error) {
	call := &turns{Context: ctx, processors: t.processors, onceLong: onceLong, start: time.Now()}
	call.until.Store(int64(headStart))
	defer func() {
		call.stop()
		if call.entered {
			onceLong.leave()
		}
		if call.refusal != nil && err != nil {
			err = call.refusal // which the handler took for its request's fault
		}
	}()
	return handle(call)
}

// turns is the context of such a call. The engine asks for Err between any two
// pods, so that is where the call waits, or learns that it is refused.
//
// No wait is for good: a timer ends each turn, whatever its call is then blocked on.
type turns struct {
	context.Context
	processors chan struct{}
	onceLong   *lane
	start      time.Time
	until      atomic.Int64 // the age up to which the call goes on without asking

	mu      sync.Mutex // held while waiting, so that all of the call's goroutines do
	end     *time.Timer
	taken   int
	entered bool
	refusal error
}

type turnsKey struct{}

func (t *turns) Value(key any) any {
	if key == (turnsKey{}) {
		return t
	}
	return t.Context.Value(key)
}

// outOfTurn must come before a call's context is lent to a goroutine that others
// depend on. Until resume, its Err does not wait.
func outOfTurn(ctx context.Context) (resume func()) {
	t, ok := ctx.Value(turnsKey{}).(*turns)
	if !ok {
		return func() {}
	}
	t.stop()
	return func() { t.until.Store(int64(headStart)) }
}

func (t *turns) Err() error {
	if t.due() {
		if err := t.await(); err != nil {
			return err
		}
	}
	return t.Context.Err()
}

func (t *turns) due() bool { return time.Since(t.start) >= time.Duration(t.until.Load()) }

func (t *turns) await() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusal != nil || !t.due() {
		return t.refusal
	}
	t.endTurnLocked()
	if t.onceLong != nil && !t.entered && t.taken >= longTurns && time.Since(t.start) >= longAge {
		if t.refusal = t.onceLong.enter(); t.refusal != nil {
			return t.refusal
		}
		t.entered = true
	}
	select {
	case t.processors <- struct{}{}:
		t.taken++
		t.until.Store(int64(time.Since(t.start) + turn))
		t.end = time.AfterFunc(turn, func() { <-t.processors })
	case <-t.Done():
	}
	return nil
}

func (t *turns) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endTurnLocked()
	if t.refusal == nil {
		t.until.Store(math.MaxInt64)
	}
}

func (t *turns) endTurnLocked() {
	if t.end != nil && t.end.Stop() {
		<-t.processors
	}
}
