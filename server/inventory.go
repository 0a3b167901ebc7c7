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
	stuck  atomic.Pointer[store.Status] // since when and why latest is behind the log, if it is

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
	if log.Status().Shared {
		inv.log = followed{log, inv}
	}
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

// catchUp returns the latest state. A replica that has not seen a revision first
// makes sure that it is not merely behind, with a write that changes nothing.
func (inv *inventory) catchUp(ctx context.Context, revision uint64) (*published, error) {
	latest := inv.latest.Load()
	if store.Revision(revision) <= latest.revision || !inv.log.Status().Shared {
		return latest, nil
	}
	_, err := inv.write(ctx, nil, func(state) (*engine.Snapshot, []manifest.Record, error) { return nil, nil, nil })
	if errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrFull) {
		err = refuse(codes.Unavailable, "the server is a stale replica at revision %d, and cannot catch up with %d", latest.revision, revision)
	}
	return inv.latest.Load(), err
}

// atLeast returns the latest state, which must have reached a revision.
func (inv *inventory) atLeast(ctx context.Context, revision uint64) (*published, error) {
	latest, err := inv.catchUp(ctx, revision)
	if err == nil && store.Revision(revision) > latest.revision {
		err = refuse(codes.OutOfRange, "revision %d does not exist yet: the latest is %d", revision, latest.revision)
	}
	return latest, err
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

func toObject(r manifest.Record) store.Object {
	return store.Object{Key: r.Key.String(), Version: store.Version{Data: r.Data, Origin: byte(r.Origin)}}
}

func toChanges(records []manifest.Record, by author) []store.Change {
	return each(records, func(r *manifest.Record) store.Change { return store.Change{Object: toObject(*r), Actor: by(r.Key)} })
}
