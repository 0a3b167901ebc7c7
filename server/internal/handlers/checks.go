package handlers

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
)

// How long the writer waits for the check of one reservation.
const (
	confinedCheckTime = 500 * time.Millisecond
	longestCheckTime  = 5 * time.Second
)

// Checks bounds how long other writes wait for reservations, however many there are and
// whatever they ask.
type Checks struct {
	// queued has the time that those with the writer are expected to take. Quick ones go
	// together and share a sync; a slow one goes alone.
	queued *semaphore.Weighted
}

// NewChecks returns a server's.
func NewChecks() Checks { return Checks{semaphore.NewWeighted(int64(confinedCheckTime))} }

// A check is an inventory.Edit that can be told to stop.
type check func(context.Context, inventory.State) (*engine.Snapshot, []manifest.Record, error)

// write commits a check, unless it takes longer than a limit. One step of the engine can
// be long, so the check has a goroutine of its own, which the writer can leave behind.
func (c Checks) write(ctx context.Context, inv *inventory.Inventory, by inventory.Author, expected, limit time.Duration, do check) error {
	weight := int64(min(expected, confinedCheckTime))
	if err := c.queued.Acquire(ctx, weight); err != nil {
		return err
	}
	running := semaphore.NewWeighted(1)
	defer func() { _ = running.Acquire(context.WithoutCancel(ctx), 1) }() // so that what was left behind still counts as this call's
	defer c.queued.Release(weight)
	_, err := inv.Write(ctx, by, func(latest inventory.State) (*engine.Snapshot, []manifest.Record, error) {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		var (
			next    *engine.Snapshot
			changed []manifest.Record
			done    = make(chan error, 1)
		)
		go func() {
			done <- failure.Recover(func() (err error) {
				if !running.TryAcquire(1) { // the call has ended, or a replica's last try has not
					return tooSlow(limit)
				}
				defer running.Release(1)
				next, changed, err = do(limited, latest)
				return err
			})
		}()
		select {
		case err := <-done:
			if err == nil || limited.Err() == nil {
				return next, changed, err
			}
		case <-limited.Done():
		}
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		return nil, nil, tooSlow(limit)
	})
	return err
}

func tooSlow(limit time.Duration) error {
	return failure.Busy(time.Second, "the inventory changed while the reservation was decided, and checking it again took over %v; fewer or simpler pods take less", limit)
}
