package traffic

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestBackgroundWorkKeepsToItsShare(t *testing.T) {
	for _, c := range []struct {
		pieces, goroutines int
		step               time.Duration
	}{{1, 1, 100 * time.Microsecond}, {1, 8, 100 * time.Microsecond}, {3, 4, time.Millisecond}, {2, 1, time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			const lasts, want = 200 * time.Second, 20 * time.Second
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(lasts, cancel)
			b := New(Budget{}).Background(0.1)
			var (
				worked  atomic.Int64
				running sync.WaitGroup
			)
			for range c.pieces {
				m := &meter{time: b.time, start: time.Now()}
				for range c.goroutines {
					running.Go(func() {
						for m.yield(ctx) == nil && ctx.Err() == nil {
							time.Sleep(c.step)
							worked.Add(int64(c.step))
						}
					})
				}
			}
			running.Wait()
			if got := time.Duration(worked.Load()); got < want*8/10 || got > want*12/10 {
				t.Errorf("%+v: it worked for %v of %v, want a tenth", c, got, lasts)
			}
		})
	}
}
