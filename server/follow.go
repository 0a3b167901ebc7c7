package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/berthproject/berth/store"
)

// follow publishes a revision that the log has and this writer did not make.
func (inv *inventory) follow(latest store.Revision) error {
	have := inv.latest.Load().state
	if latest <= have.revision {
		return nil
	}
	objects, err := store.Redo(inv.log, have.revision, latest)
	next := state{revision: latest}
	if errors.Is(err, store.ErrNoHistory) {
		next, err = load(inv.log)
	} else if err == nil {
		next.snapshot, err = have.snapshot.Restore(toRecords(objects))
	}
	if err == nil {
		inv.publish(next)
		inv.stuck.Store(nil)
	} else {
		inv.stuck.CompareAndSwap(nil, &store.Status{Current: time.Now(), Trouble: fmt.Errorf("a revision after %d cannot be loaded, as when a later Berth wrote it: %w", have.revision, err)})
		err = fmt.Errorf("%w: %w", store.ErrUnavailable, inv.stuck.Load().Trouble)
	}
	return err
}

// followed is a shared log, whose status also says whether the inventory keeps up with it.
type followed struct {
	store.Log
	inv *inventory
}

func (f followed) Status() store.Status {
	status := f.Log.Status()
	if stuck := f.inv.stuck.Load(); stuck != nil {
		status.Current, status.Trouble = stuck.Current, stuck.Trouble
	}
	return status
}
