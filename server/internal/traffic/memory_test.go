package traffic

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// budgeted has 1,600 MiB. Of its three quarters, 100 are for small calls and 100 for the
// inventory, which leaves 1,000.
func budgeted(t *testing.T, test func(t *testing.T, tr *Traffic, open func(Caller) context.Context)) {
	synctest.Test(t, func(t *testing.T) {
		tr := New(Budget{Bytes: 1600 * mib, Objects: func() int { return 100 * mib / objectBytes }})
		tr.memory.heap = func() (int64, int64) { return 0, 0 }
		var calls []context.Context
		test(t, tr, func(who Caller) context.Context {
			calls = append(calls, tr.Open(t.Context(), who))
			return calls[len(calls)-1]
		})
		for _, ctx := range calls {
			Close(ctx)
		}
		if left := tr.memory.small.inUse() + tr.memory.large.inUse(); left != 0 {
			t.Errorf("%d bytes were not given back", left)
		}
	})
}

func TestACallWaitsBrieflyForMemory(t *testing.T) {
	budgeted(t, func(t *testing.T, _ *Traffic, open func(Caller) context.Context) {
		first, began := open(Caller{}), time.Now()
		must(t, Charge(first, 1000*mib))
		must(t, Charge(open(Caller{}), mib)) // a small one is not held up
		if err := Charge(open(Caller{}), 2*mib); !overLimit(err, "try again in 5s") || time.Since(began) != memoryWait {
			t.Errorf("got %v after %v, want a refusal after %v", err, time.Since(began), memoryWait)
		}
		time.AfterFunc(time.Second, func() { Close(first) })
		must(t, Charge(open(Caller{}), 600*mib))
	})
}

func TestWhatCanNeverFitIsRefusedAtOnce(t *testing.T) {
	budgeted(t, func(t *testing.T, _ *Traffic, open func(Caller) context.Context) {
		began := time.Now()
		errAll, errTenant := Charge(open(Caller{}), 1001*mib), Charge(open(confined("a")), 501*mib)
		if !overLimit(errAll, "limit is 1000 MiB") || !overLimit(errTenant, "limit is 500 MiB") || time.Since(began) > 0 {
			t.Errorf("got %v and %v after %v", errAll, errTenant, time.Since(began))
		}
	})
}

func TestTenantsLeaveMemoryForOthers(t *testing.T) {
	budgeted(t, func(t *testing.T, _ *Traffic, open func(Caller) context.Context) {
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			for err := error(nil); err == nil; {
				err = Charge(open(confined(name)), 10*mib)
			}
		}
		must(t, Charge(open(Caller{Name: "admin"}), 249*mib))
	})
}

func TestACallPaysForItsChargesAndItsLargestNeed(t *testing.T) {
	budgeted(t, func(t *testing.T, tr *Traffic, open func(Caller) context.Context) {
		ctx := open(Caller{})
		for range 10 {
			must(t, Charge(ctx, 10*mib))
			must(t, Need(ctx, 300*mib))
		}
		if got := tr.memory.large.inUse(); got != 400*mib+smallBytes {
			t.Errorf("it has %d MiB, want 400 and one to spare", got/mib)
		}
		defer Keep(ctx, 7*mib)()
		if got := tr.memory.large.inUse(); got != 7*mib {
			t.Errorf("its answer keeps %d MiB, want 7", got/mib)
		}
	})
}

func TestAFullHeapStopsTenantsFirst(t *testing.T) {
	budgeted(t, func(t *testing.T, tr *Traffic, open func(Caller) context.Context) {
		for _, c := range []struct {
			who             Caller
			live            int64
			collects, stops bool
		}{
			{confined("a"), 1100, true, false}, {confined("a"), 1200, true, true}, {Caller{}, 1200, true, false}, {Caller{}, 1300, true, true},
			{Caller{}, 1300, false, false}, // that may be what a call left which has since ended
		} {
			collections := int64(0)
			tr.memory.heap = func() (int64, int64) {
				if c.collects {
					collections++
				}
				return c.live * mib, collections
			}
			if err := tr.Run(open(c.who), c.who, Heavy, working(time.Second)); overLimit(err, "stops long calls") != c.stops {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	})
}
