package handlers

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/store"
)

// Each check is one long step, which would stop only at its end.
func TestAWriteWaitsForOneCheckAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inv, err := inventory.Open(store.Discard, slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		defer inv.Close()
		var calls sync.WaitGroup
		defer calls.Wait()
		checks, began := NewChecks(), time.Now()
		for range 10 {
			calls.Go(func() {
				err := checks.write(t.Context(), inv, nil, time.Hour, confinedCheckTime, func(context.Context, inventory.State) (*engine.Snapshot, []manifest.Record, error) {
					time.Sleep(time.Hour)
					return nil, nil, nil
				})
				if err == nil || !strings.Contains(err.Error(), "took over 500ms") || time.Since(began) < time.Hour {
					t.Errorf("after %v: got %v, want a refusal once the step has ended", time.Since(began), err)
				}
			})
		}
		synctest.Wait()
		_, err = inv.Write(t.Context(), nil, func(inventory.State) (*engine.Snapshot, []manifest.Record, error) { return nil, nil, nil })
		if waited := time.Since(began); err != nil || waited != confinedCheckTime {
			t.Errorf("a write took %v (%v), want %v", waited, err, confinedCheckTime)
		}
	})
}
