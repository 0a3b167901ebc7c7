package traffic

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/berthproject/berth/engine"
)

// Background work buys its time in slices. It can save up a little, so that a small cluster's
// answers take no longer than they must.
const (
	slice   = 2 * time.Millisecond
	savings = 250 * time.Millisecond
	// longestStep is the most that one is charged. Any longer, and the process was paused.
	longestStep = 2 * time.Second
)

// Background is work that no caller waits for. Together, it has a part of one processor, and the
// share of the memory that one confined caller has.
type Background struct {
	traffic *Traffic
	time    *rate.Limiter // in nanoseconds of work
}

// Background takes how many processors the work may have, such as 0.1.
func (t *Traffic) Background(processors float64) *Background {
	return &Background{t, rate.NewLimiter(rate.Limit(processors*float64(time.Second)), int(savings))}
}

// Run runs one piece of work, which must yield and be Paced as a call is.
func (b *Background) Run(ctx context.Context, work func(context.Context) error) error {
	ctx = b.traffic.Open(ctx, Caller{Name: "background work", Confined: func() bool { return true }})
	defer Close(ctx)
	m := &meter{time: b.time, start: time.Now()}
	defer m.close()
	return billOf(ctx).blame(work(engine.WithYield(ctx, func() error { return m.yield(ctx) })))
}

// A meter has one piece of work pay for its time.
//
// A slice is for one goroutine. The others of a question that has several wait for slices of their
// own, so the work seldom has more than one processor, and a quick call finds the rest free.
type meter struct {
	time  *rate.Limiter
	start time.Time
	paid  atomic.Int64 // the age up to which it may go on
}

func (m *meter) overrun() time.Duration { return time.Since(m.start) - time.Duration(m.paid.Load()) }

func (m *meter) yield(ctx context.Context) error {
	overrun := m.overrun()
	if overrun < 0 {
		return nil
	}
	for owed := min(overrun, longestStep) + slice; owed > 0; owed -= savings {
		if err := m.time.WaitN(ctx, int(min(owed, savings))); err != nil {
			return err
		}
	}
	m.paid.Store(int64(time.Since(m.start) + slice))
	return billOf(ctx).checkHeap()
}

// close leaves the last step for the next piece to pay.
func (m *meter) close() { m.time.ReserveN(time.Now(), int(min(max(m.overrun(), 0), savings))) }
