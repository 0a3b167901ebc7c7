package inventory

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/store"
)

// Status is the log's, but also says whether the inventory keeps up with a shared one.
func (inv *Inventory) Status() store.Status {
	status := inv.log.Status()
	if stuck := inv.stuck.Load(); stuck != nil && status.Shared {
		status.Current, status.Trouble = stuck.Current, stuck.Trouble
	}
	return status
}

// Announce sets the note that other replicas find in Status while this one leads.
func (inv *Inventory) Announce(note []byte) { inv.log.Announce(note) }

// Lead does, in each of this server's terms as leader, what only one replica may. A
// single server has one term, which ends with ctx. A duty runs until its term ends.
func (inv *Inventory) Lead(ctx context.Context, duties ...func(term context.Context)) {
	for ctx.Err() == nil {
		term, err := inv.log.Lead(ctx)
		if err != nil {
			return
		}
		var running sync.WaitGroup
		for _, duty := range duties {
			running.Go(func() { duty(term) })
		}
		running.Wait()
	}
}

// CatchUp makes sure that a replica which has not seen a revision is not merely behind,
// with a write that changes nothing. It leaves a single server alone. That has every
// revision that it ever acknowledged, unless it was restored, and then no wait would
// bring them back.
func (inv *Inventory) CatchUp(ctx context.Context, revision uint64) error {
	latest := inv.Latest().Revision
	if store.Revision(revision) <= latest || !inv.Status().Shared {
		return nil
	}
	_, err := inv.Write(ctx, nil, func(State) (*engine.Snapshot, []manifest.Record, error) { return nil, nil, nil })
	if errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrFull) {
		return failure.Because(berthv1.ErrorReason_ERROR_REASON_REPLICA_CUT_OFF, "the server is a stale replica at revision %d, and cannot catch up with %d", latest, revision)
	}
	return err
}

// followLog publishes a revision that the log has and this writer did not make.
func (inv *Inventory) followLog(latest store.Revision) error {
	have := inv.Latest()
	if latest <= have.Revision {
		return nil
	}
	next, err := inv.redo(have, latest)
	if err != nil {
		trouble := fmt.Errorf("a revision after %d cannot be loaded, as when a later Berth wrote it: %w", have.Revision, err)
		inv.stuck.CompareAndSwap(nil, &store.Status{Current: time.Now(), Trouble: trouble})
		return fmt.Errorf("%w: %w", store.ErrUnavailable, inv.stuck.Load().Trouble)
	}
	inv.publish(next)
	inv.stuck.Store(nil)
	return nil
}

// redo brings a state up to a later revision, or loads afresh if the log no longer has the steps.
func (inv *Inventory) redo(have State, latest store.Revision) (State, error) {
	objects, err := store.Redo(inv.log, have.Revision, latest)
	switch {
	case errors.Is(err, store.ErrNoHistory):
		return load(inv.log)
	case err != nil:
		return State{}, err
	}
	next := State{latest, have.Snapshot}
	err = next.restore(objects)
	return next, err
}
