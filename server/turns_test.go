package server

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

const (
	quickMethod = berthv1.PlacementService_Schedule_FullMethodName
	heavyMethod = berthv1.WhatIfService_Resilience_FullMethodName
)

// onTwoProcessors runs a test by a false clock, with one turn at a time.
func onTwoProcessors(t *testing.T, test func(*testing.T, *traffic)) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTraffic()
		tr.processors = make(chan struct{}, 1)
		test(t, tr)
		synctest.Wait() // for a timer that has just fired
		if left := len(tr.processors) + len(tr.heavy.places) + len(tr.imports.places) + len(tr.watchers.places); left > 0 {
			t.Errorf("%d turns or places were not given back", left)
		}
	})
}

// working is a handler that takes so long, and looks at its context every millisecond.
func working(length time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		for range length / time.Millisecond {
			if err := ctx.Err(); err != nil {
				return invalid(err)
			}
			time.Sleep(time.Millisecond)
		}
		return nil
	}
}

func overLimit(err error, mention string) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.code == codes.ResourceExhausted && strings.Contains(r.Error(), mention)
}

func TestLongCallsTakeTurnsAndQuickOnesDoNot(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *traffic) {
		var calls sync.WaitGroup
		begun := time.Now()
		for range 4 {
			calls.Go(func() {
				if err := tr.limit(t.Context(), heavyMethod, working(headStart+time.Second)); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Second)
		must(t, tr.limit(t.Context(), quickMethod, working(headStart)))
		if got := time.Since(begun) - time.Second; got != headStart {
			t.Errorf("a quick call beside them took %v, want %v", got, headStart)
		}
		calls.Wait()
		if got, want := time.Since(begun), headStart+4*time.Second; got != want {
			t.Errorf("four long calls took %v, want %v", got, want)
		}
	})
}

func TestALongCallAloneRunsAllOfItsGoroutines(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *traffic) {
		begun := time.Now()
		must(t, tr.limit(t.Context(), heavyMethod, func(ctx context.Context) error {
			var workers sync.WaitGroup
			for range 8 {
				workers.Go(func() { _ = working(time.Second)(ctx) }) // the time says whether it failed
			}
			workers.Wait()
			return nil
		}))
		if got := time.Since(begun); got != time.Second {
			t.Errorf("it took %v, want a second", got)
		}
	})
}

func TestACallThatIsHeldUpLosesItsTurn(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *traffic) {
		must(t, tr.limit(t.Context(), heavyMethod, func(ctx context.Context) error {
			must(t, working(headStart+time.Millisecond)(ctx))
			return tr.limit(t.Context(), heavyMethod, working(time.Second))
		}))
	})
}

func TestWhatWaitsForATurn(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *traffic) {
		tr.processors <- struct{}{} // so that none ever comes
		defer func() { <-tr.processors }()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()

		must(t, tr.limit(ctx, berthv1.InventoryService_Import_FullMethodName, working(time.Second)))
		must(t, tr.limit(ctx, berthv1.InventoryService_Watch_FullMethodName, working(time.Second)))
		inv := openTestInventory(t, store.Discard)
		write := func(ctx context.Context) error {
			_, err := inv.write(ctx, by("ada"), func(latest state) (*engine.Snapshot, []manifest.Record, error) {
				return latest.snapshot, nil, working(2 * longAge)(ctx)
			})
			return err
		}
		must(t, tr.limit(ctx, quickMethod, write))
		err := tr.limit(ctx, heavyMethod, func(ctx context.Context) error {
			must(t, write(ctx)) // as on a replica that is behind
			return working(time.Second)(ctx)
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a long call got %v, want it to wait until its deadline", err)
		}
	})
}

func TestLimitOfQuickMethodsThatRunLong(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *traffic) {
		for range cap(tr.heavy.places) - 1 {
			must(t, tr.heavy.enter())
			defer tr.heavy.leave()
		}
		schedule := func(handle func(context.Context) error) error { return tr.limit(t.Context(), quickMethod, handle) }
		long := working(2 * longAge)
		must(t, schedule(func(ctx context.Context) error {
			must(t, long(ctx)) // it takes the last place
			if err := schedule(long); !overLimit(err, "16 heavy questions") {
				t.Errorf("a second long call got %v, want a refusal", err)
			}
			return schedule(func(ctx context.Context) error {
				time.Sleep(time.Minute) // as when the process is paused
				return working(turn)(ctx)
			})
		}))
		must(t, schedule(long))
	})
}

func TestAPanicGivesUpItsPlace(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *traffic) {
		for _, method := range []string{quickMethod, heavyMethod, berthv1.InventoryService_Import_FullMethodName} {
			err := recovering(func() error {
				return tr.limit(t.Context(), method, func(ctx context.Context) error {
					must(t, working(2*longAge)(ctx))
					panic("a fault")
				})
			})
			if err == nil || !strings.Contains(err.Error(), "a fault") {
				t.Errorf("%s: got %v, want the panic", method, err)
			}
		}
	})
}

func BenchmarkLimitOfAQuickCall(b *testing.B) {
	tr, ctx := newTraffic(), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		_ = tr.limit(ctx, quickMethod, context.Context.Err)
	}
}
