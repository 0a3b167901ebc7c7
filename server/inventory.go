package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/store"
)

// inventory joins the log to the snapshot of its latest revision.
type inventory struct {
	log    store.Log
	logger *slog.Logger
	latest atomic.Pointer[published]

	writes  chan *write
	stop    sync.Once
	closing chan struct{}
	closed  chan struct{}
}

// state is the inventory at one revision.
type state struct {
	revision store.Revision
	snapshot *engine.Snapshot
}

// published is a state that is on disk, and that readers may see.
type published struct {
	state
	superseded chan struct{} // closed once a later state is published
}

func openInventory(log store.Log, logger *slog.Logger) (*inventory, error) {
	loaded, err := load(log)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("load the store: %w", err), log.Close())
	}
	inv := &inventory{log: log, logger: logger, writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{})}
	inv.latest.Store(&published{loaded, make(chan struct{})})
	go inv.runWriter()
	return inv, nil
}

func load(log store.Log) (s state, err error) {
	s.snapshot = new(engine.Snapshot)
	s.revision, err = log.Load(s.restore)
	return s, err
}

func (s *state) restore(objects []store.Object) (err error) {
	s.snapshot, err = s.snapshot.Restore(toRecords(objects))
	return err
}

func (inv *inventory) close() error {
	inv.stop.Do(func() { close(inv.closing) })
	<-inv.closed
	return inv.log.Close()
}

// atLeast returns the latest state, which must have reached a revision. A replica
// that has not seen it first makes sure that it is not merely behind.
func (inv *inventory) atLeast(ctx context.Context, revision uint64) (*published, error) {
	latest, wanted := inv.latest.Load(), store.Revision(revision)
	if wanted > latest.revision && inv.log.Status().Shared {
		nothing := func(state) (*engine.Snapshot, []manifest.Record, error) { return nil, nil, nil }
		if _, err := inv.write(ctx, nil, nothing); errors.Is(err, store.ErrUnavailable) {
			return nil, refuse(codes.Unavailable, "this replica is at revision %d, and cannot catch up with %d", latest.revision, wanted)
		} else if err != nil {
			return nil, err
		}
		latest = inv.latest.Load()
	}
	if wanted > latest.revision {
		return nil, refuse(codes.OutOfRange, "revision %d does not exist yet: the latest is %d", wanted, latest.revision)
	}
	return latest, nil
}

// at returns a revision, or for zero the latest. A past one is made by undoing
// what came after it, so it costs what has changed since.
func (inv *inventory) at(ctx context.Context, revision uint64) (state, error) {
	latest, err := inv.atLeast(ctx, revision)
	if err != nil {
		return state{}, err
	}
	wanted := store.Revision(revision)
	if wanted == 0 || wanted == latest.revision {
		return latest.state, nil
	}
	undo, err := store.Undo(inv.log, latest.revision, wanted)
	if err != nil {
		return state{}, inv.explainMissing(wanted, err)
	}
	past := state{wanted, latest.snapshot}
	err = past.restore(undo)
	return past, err
}

// resolve returns a revision that exists, or for zero the latest.
func (inv *inventory) resolve(ctx context.Context, revision uint64) (store.Revision, error) {
	latest, err := inv.atLeast(ctx, revision)
	if err != nil {
		return 0, err
	}
	return cmp.Or(store.Revision(revision), latest.revision), nil
}

// oldest returns the first revision whose changes are kept.
func (inv *inventory) oldest() (store.Revision, error) {
	if inv.log == store.Discard {
		return 0, refuse(codes.OutOfRange, "an inventory that is read from files or a cluster has no history: a server keeps one")
	}
	return inv.log.Oldest()
}

// explainMissing says why the changes after a revision could not be read.
func (inv *inventory) explainMissing(after store.Revision, err error) error {
	if !errors.Is(err, store.ErrNoHistory) {
		return err
	}
	oldest, err := inv.oldest()
	return cmp.Or(err, refuse(codes.OutOfRange, "revision %d has been compacted: the oldest that can be asked for is %d", after, oldest-1))
}

func toRecord(object *store.Object) manifest.Record {
	return manifest.Record{Key: manifest.ParseKey(object.Key), Data: object.Data, Origin: manifest.Origin(object.Origin)}
}

func toRecords(objects []store.Object) []manifest.Record { return each(objects, toRecord) }

func toChanges(records []manifest.Record, by author) []store.Change {
	return each(records, func(r *manifest.Record) store.Change {
		version := store.Version{Data: r.Data, Origin: byte(r.Origin)}
		return store.Change{Object: store.Object{Key: r.Key.String(), Version: version}, Actor: by(r.Key)}
	})
}
