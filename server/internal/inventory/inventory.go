// Package inventory joins a store's log to the snapshot of its latest revision. One
// writer commits and publishes, and readers take no lock.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/internal/collector"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/store"
)

// Inventory is safe for concurrent use.
type Inventory struct {
	log    store.Log
	logger *slog.Logger
	latest atomic.Pointer[Published]
	stuck  atomic.Pointer[store.Status] // since when and why latest is behind the log, if it is

	writes  chan *write
	stop    sync.Once
	closing chan struct{}
	closed  chan struct{}
}

// State is the inventory at one revision.
type State struct {
	Revision store.Revision
	Snapshot *engine.Snapshot
}

// Published is a state that is on disk, and that readers may see.
type Published struct {
	State
	superseded chan struct{}
}

// Superseded is closed once a later state is published.
func (p *Published) Superseded() <-chan struct{} { return p.superseded }

// Open loads a log and starts the writer. The log is closed by Close, or if Open fails.
func Open(log store.Log, logger *slog.Logger) (*Inventory, error) {
	loaded, err := load(log)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("load the store: %w", err), log.Close())
	}
	inv := &Inventory{log: log, logger: logger, writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{})}
	inv.latest.Store(&Published{loaded, make(chan struct{})})
	go inv.runWriter()
	return inv, nil
}

func load(log store.Log) (s State, err error) {
	defer collector.Pace(400)() // there is little to collect
	s.Snapshot = new(engine.Snapshot)
	s.Revision, err = log.Load(s.restore)
	return s, err
}

func (s *State) restore(objects []store.Object) (err error) {
	records := make([]manifest.Record, len(objects))
	for i := range objects {
		records[i] = toRecord(objects[i].Key, objects[i].Version)
	}
	s.Snapshot, err = s.Snapshot.Restore(records)
	return err
}

// Close waits for the write in progress, refuses others and closes the log.
func (inv *Inventory) Close() error {
	inv.stop.Do(func() { close(inv.closing) })
	<-inv.closed
	return inv.log.Close()
}

// Latest returns the state that was last published.
func (inv *Inventory) Latest() State { return inv.latest.Load().State }

// AtLeast returns the latest state, which must have reached a revision.
func (inv *Inventory) AtLeast(ctx context.Context, revision uint64) (*Published, error) {
	if err := inv.CatchUp(ctx, revision); err != nil {
		return nil, err
	}
	latest := inv.latest.Load()
	if store.Revision(revision) > latest.Revision {
		return nil, failure.Refuse(codes.OutOfRange, "revision %d does not exist yet: the latest is %d", revision, latest.Revision)
	}
	return latest, nil
}

// At returns a revision, or for zero the latest. A past one is made by undoing
// what came after it, so it costs what has changed since.
func (inv *Inventory) At(ctx context.Context, revision uint64) (State, error) {
	latest, err := inv.AtLeast(ctx, revision)
	if err != nil {
		return State{}, err
	}
	wanted := store.Revision(revision)
	if wanted == 0 || wanted == latest.Revision {
		return latest.State, nil
	}
	undo, seen := []store.Object{}, map[string]bool{}
	for commit, err := range inv.Forwards(wanted+1, latest.Revision) {
		size := 0
		for _, c := range commit.Changes {
			if !seen[c.Key] {
				undo, seen[c.Key] = append(undo, store.Object{Key: c.Key, Version: c.Previous}), true
				size += len(c.Key) + len(c.Previous.Data)
			}
		}
		if err := cmp.Or(err, traffic.Charge(ctx, size), traffic.Yield(ctx)); err != nil {
			return State{}, err
		}
	}
	past := State{wanted, latest.Snapshot.Paced(traffic.Pace(ctx))}
	err = past.restore(undo)
	return past, err
}

// Resolve returns a revision that exists, or for zero the latest.
func (inv *Inventory) Resolve(ctx context.Context, revision uint64) (store.Revision, error) {
	latest, err := inv.AtLeast(ctx, revision)
	if err != nil {
		return 0, err
	}
	return cmp.Or(store.Revision(revision), latest.Revision), nil
}

// ReleaseMemory gives the garbage of a bulk load back to the system, in the
// background. An idle server would hold it for minutes: 1.7 GB after importing
// 100,000 real pods. One that keeps nothing is about to exit, and need not.
func (inv *Inventory) ReleaseMemory() {
	if inv.log == store.Discard {
		return
	}
	go func() {
		runtime.GC() // pools, such as bbolt's of pages, outlive one collection
		debug.FreeOSMemory()
	}()
}
