package traffic

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berthproject/berth/engine"
)

// Go shares its processors equally, and while none is idle it looks at the network
// only every 10 ms. So long calls take turns, and there is one turn fewer at once
// than there are processors. A turn is for all of a call's goroutines.
const (
	headStart  = 20 * time.Millisecond // a call that ends by then never waits
	turnLength = 5 * time.Millisecond
)

// A call that is quick as a rule has run long once it is this old and has had this
// many turns. By age alone, a pause of the process would make all calls long.
const (
	longAge   = time.Second
	longTurns = 4
)

// takingTurns runs a call that may be long. If it is, it must find a place in
// onceLong, unless that is nil.
func (t *Traffic) takingTurns(ctx context.Context, who Caller, onceLong *places, handle func(context.Context) error) (err error) {
	call := &turns{Context: ctx, who: who, lines: t.lines, processors: t.processors, onceLong: onceLong, start: time.Now()}
	// A tenant could otherwise fill the processors with head starts.
	if who.Confined == nil || !t.lines.has(who.Name) || !who.Confined() {
		call.until.Store(int64(headStart))
	}
	defer func() {
		call.stop()
		if call.line != nil {
			t.lines.leave(who.Name)
		}
		if call.entered {
			onceLong.leave(who)
		}
		if call.refusal != nil && err != nil {
			err = call.refusal // which the handler took for its request's fault
		}
	}()
	return handle(engine.WithYield(call, call.yield))
}

// Yield is what the server's own long loops call between any two steps, as the engine's
// do. It may wait for the call's turn, and returns an error if the work must stop.
func Yield(ctx context.Context) error {
	if t, takesTurns := ctx.Value(turnsKey{}).(*turns); takesTurns {
		if err := t.yield(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Pace returns what a call's snapshot is to be Paced by.
func Pace(ctx context.Context) func(bytes int) error {
	return func(bytes int) error {
		if err := Need(ctx, bytes); err != nil {
			return err
		}
		return Yield(ctx)
	}
}

// SuspendTurns must come before a call's context is lent to a goroutine that others
// depend on. Until resume, yielding does not wait.
func SuspendTurns(ctx context.Context) (resume func()) {
	t, takesTurns := ctx.Value(turnsKey{}).(*turns)
	if !takesTurns {
		return func() {}
	}
	t.stop()
	return func() { t.until.Store(int64(headStart)) }
}

// turns is the state of a call that takes turns. It is a context only so as to be found
// by turnsKey, for which context.WithValue would cost every quick call an allocation.
//
// No wait is for good: a timer ends each turn, whatever its call is then blocked on.
type turns struct {
	context.Context
	processors chan struct{}
	lines      *lines
	who        Caller
	onceLong   *places
	start      time.Time
	until      atomic.Int64 // the age up to which the call goes on without asking

	mu      sync.Mutex // held while waiting, so that all of the call's goroutines do
	line    *line      // nil until it first waits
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

// yield is where the call waits for a turn, or learns that it is refused.
func (t *turns) yield() error {
	if !t.due() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusal != nil || !t.due() {
		return t.refusal
	}
	t.endTurnLocked()
	if t.onceLong != nil && !t.entered && t.taken >= longTurns && time.Since(t.start) >= longAge {
		t.refusal = t.onceLong.enter(t.who)
		if t.refusal != nil {
			return t.refusal
		}
		t.entered = true
	}
	t.refusal = billOf(t.Context).checkHeap()
	if t.refusal != nil {
		return t.refusal
	}
	if t.line == nil {
		most := cap(t.processors)
		if t.who.Confined != nil && t.who.Confined() { // with all cores busy, quick calls wait for the system's scheduler
			most = (most + 1) / 2
		}
		t.line = t.lines.join(t.who.Name, most)
	}
	select {
	case t.line.front <- struct{}{}:
		defer func() { <-t.line.front }()
	case <-t.Done():
		return nil
	}
	select {
	case t.line.turns <- struct{}{}:
	case <-t.Done():
		return nil
	}
	select {
	case t.processors <- struct{}{}:
		t.taken++
		t.until.Store(int64(time.Since(t.start) + turnLength))
		t.end = time.AfterFunc(turnLength, t.release)
	case <-t.Done():
		<-t.line.turns
	}
	return nil
}

func (t *turns) release() {
	<-t.processors
	<-t.line.turns
}

func (t *turns) due() bool { return time.Since(t.start) >= time.Duration(t.until.Load()) }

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
		t.release()
	}
}
