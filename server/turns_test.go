package server

import (
	"context"
	"errors"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
)

func TestAQuickMethodThatRunsLongTurnsHeavy(t *testing.T) {
	var tr traffic
	aged := func(ctx context.Context) error {
		call := ctx.(*turns)
		call.start, call.until = call.start.Add(-2*heavyAfter), time.Time{}
		return ctx.Err()
	}
	schedule := func(handle func(context.Context) error) error {
		return tr.limit(t.Context(), "/berth.v1.PlacementService/Schedule", handle)
	}
	for range heavyLane.most - 1 {
		if err := tr.enter(heavyLane); err != nil {
			t.Fatal(err)
		}
	}
	err := schedule(func(ctx context.Context) error {
		err := aged(ctx) // it takes the last place
		if r, ok := errors.AsType[refusal](schedule(aged)); !ok || r.code != codes.ResourceExhausted {
			t.Errorf("a second long call got %v, want a refusal", r)
		}
		return errors.Join(err, schedule(context.Context.Err))
	})
	if err = errors.Join(err, schedule(aged)); err != nil {
		t.Errorf("the first long call, a quick one beside it, or a long one after it: %v", err)
	}
}

func TestAPanicGivesUpItsPlace(t *testing.T) {
	var tr traffic
	for range importLane.most + 1 {
		err := recovering(func() error {
			return tr.limit(t.Context(), "/berth.v1.InventoryService/Import", func(context.Context) error { panic("a fault") })
		})
		if _, refused := errors.AsType[refusal](err); err == nil || refused {
			t.Fatalf("got %v, want the panic", err)
		}
	}
}
