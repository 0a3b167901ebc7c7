package traffic

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/server/internal/failure"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onTwoProcessors runs a test by a false clock, with one turn at a time.
func onTwoProcessors(t *testing.T, test func(*testing.T, *Traffic)) {
	synctest.Test(t, func(t *testing.T) {
		tr := New(Budget{})
		tr.processors = make(chan struct{}, 1)
		test(t, tr)
		synctest.Wait() // for a timer that has just fired
		if left := int64(len(tr.processors)) + tr.heavy.inUse() + tr.imports.inUse() + tr.watchers.inUse(); left > 0 {
			t.Errorf("%d turns or places were not given back", left)
		}
	})
}

// working is a handler that takes so long, and yields every millisecond.
func working(length time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		for range length / time.Millisecond {
			if err := Yield(ctx); err != nil {
				return failure.Invalid(err)
			}
			time.Sleep(time.Millisecond)
		}
		return nil
	}
}

func overLimit(err error, mention string) bool {
	if err == nil {
		return false
	}
	s := failure.Status(slog.Default(), "", err)
	code, message := s.Code(), s.Message()
	return code == codes.ResourceExhausted && strings.Contains(message, mention)
}

func TestLongCallsTakeTurnsAndQuickOnesDoNot(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
		var calls sync.WaitGroup
		begun := time.Now()
		for range 4 {
			calls.Go(func() {
				if err := tr.Run(t.Context(), Caller{}, Heavy, working(headStart+time.Second)); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Second)
		must(t, tr.Run(t.Context(), Caller{}, Quick, working(headStart)))
		if got := time.Since(begun) - time.Second; got != headStart {
			t.Errorf("a quick call beside them took %v, want %v", got, headStart)
		}
		calls.Wait()
		if got, want := time.Since(begun), headStart+4*time.Second; got != want {
			t.Errorf("four long calls took %v, want %v", got, want)
		}
	})
}

func TestManyCallsGetACallerNoMoreTurns(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
		var calls sync.WaitGroup
		defer calls.Wait()
		for range 6 {
			calls.Go(func() { _ = tr.Run(t.Context(), confined("a"), Heavy, working(time.Second)) }) // only its work matters
		}
		time.Sleep(time.Second)
		took := func(who Caller, work time.Duration) time.Duration {
			begun := time.Now()
			must(t, tr.Run(t.Context(), who, Quick, working(work)))
			return time.Since(begun)
		}
		if got := took(confined("b"), headStart+200*time.Millisecond); got > headStart+620*time.Millisecond {
			t.Errorf("another's long call took %v, want at least every third turn, and not every seventh", got)
		}
		if got := took(confined("a"), headStart); got <= headStart {
			t.Errorf("their own next call took %v, want no head start", got)
		}
	})
}

func TestAConfinedCallerGetsHalfOfTheTurnsAtOnce(t *testing.T) {
	for who, want := range map[*Caller]time.Duration{new(confined("a")): 2 * time.Second, {Name: "admin"}: time.Second} {
		onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
			tr.processors = make(chan struct{}, 4)
			var calls sync.WaitGroup
			begun := time.Now()
			for range 4 {
				calls.Go(func() { _ = tr.Run(t.Context(), *who, Heavy, working(headStart+time.Second)) }) // the time says whether it failed
			}
			calls.Wait()
			if got := time.Since(begun) - headStart; got != want {
				t.Errorf("four calls of %s took %v, want %v", who.Name, got, want)
			}
		})
	}
}

func TestALongCallAloneRunsAllOfItsGoroutines(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
		begun := time.Now()
		must(t, tr.Run(t.Context(), Caller{}, Heavy, func(ctx context.Context) error {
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
	onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
		must(t, tr.Run(t.Context(), Caller{}, Heavy, func(ctx context.Context) error {
			must(t, working(headStart+time.Millisecond)(ctx))
			return tr.Run(t.Context(), Caller{}, Heavy, working(time.Second))
		}))
	})
}

func TestLimitOfQuickMethodsThatRunLong(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
		for range tr.heavy.size - 1 {
			must(t, tr.heavy.enter(Caller{}))
			defer tr.heavy.leave(Caller{})
		}
		schedule := func(handle func(context.Context) error) error { return tr.Run(t.Context(), Caller{}, Quick, handle) }
		long := working(2 * longAge)
		must(t, schedule(func(ctx context.Context) error {
			must(t, long(ctx)) // it takes the last place
			if err := schedule(long); !overLimit(err, "16 heavy questions") {
				t.Errorf("a second long call got %v, want a refusal", err)
			}
			return schedule(func(ctx context.Context) error {
				time.Sleep(time.Minute) // as when the process is paused
				return working(turnLength)(ctx)
			})
		}))
		must(t, schedule(long))
	})
}

func TestAPanicGivesUpItsPlace(t *testing.T) {
	onTwoProcessors(t, func(t *testing.T, tr *Traffic) {
		for _, lane := range []Lane{Quick, Heavy, Imports} {
			err := failure.Recover(func() error {
				return tr.Run(t.Context(), Caller{}, lane, func(ctx context.Context) error {
					must(t, working(2*longAge)(ctx))
					panic("a fault")
				})
			})
			if err == nil || !strings.Contains(err.Error(), "a fault") {
				t.Errorf("lane %d: got %v, want the panic", lane, err)
			}
		}
	})
}

func TestTheManualStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../../../docs/limits.md")
	must(t, err)
	tr := New(Budget{})
	for _, want := range []string{
		fmt.Sprintf("| Heavy questions at once | %d |", tr.heavy.size),
		fmt.Sprintf("| Imports at once | %d |", tr.imports.size),
		fmt.Sprintf("| Watchers at once | %d |", tr.watchers.size),
		fmt.Sprintf("first %d ms all of these calls take turns of %d ms", headStart.Milliseconds(), turnLength.Milliseconds()),
	} {
		if !strings.Contains(strings.ReplaceAll(string(page), ",", ""), want) {
			t.Errorf("docs/limits.md, less its commas, lacks %q", want)
		}
	}
}

func BenchmarkLimitOfAQuickCall(b *testing.B) {
	tr, ctx := New(Budget{}), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		_ = tr.Run(ctx, Caller{}, Quick, context.Context.Err)
	}
}
