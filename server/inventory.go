package server

import (
	"cmp"
	"errors"
	"fmt"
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

func openInventory(log store.Log) (*inventory, error) {
	snapshot := new(engine.Snapshot)
	revision, err := log.Load(func(objects []store.Object) (err error) {
		snapshot, err = snapshot.Restore(toRecords(objects))
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("load the store: %w", err), log.Close())
	}
	inv := &inventory{log: log, writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{})}
	inv.latest.Store(&published{state{revision, snapshot}, make(chan struct{})})
	go inv.runWriter()
	return inv, nil
}

func (inv *inventory) close() error {
	inv.stop.Do(func() { close(inv.closing) })
	<-inv.closed
	return inv.log.Close()
}

// at returns a revision, or for zero the latest. A past one is made by undoing
// what came after it, so it costs what has changed since.
func (inv *inventory) at(revision uint64) (state, error) {
	latest, wanted := inv.latest.Load().state, store.Revision(revision)
	if wanted == 0 || wanted == latest.revision {
		return latest, nil
	}
	if wanted > latest.revision {
		return state{}, notYet(wanted, latest.revision)
	}
	undo, err := store.Undo(inv.log, latest.revision, wanted)
	if err != nil {
		return state{}, inv.explainMissing(wanted, err)
	}
	snapshot, err := latest.snapshot.Restore(toRecords(undo))
	return state{wanted, snapshot}, err
}

// resolve returns a revision that exists, or for zero the latest.
func (inv *inventory) resolve(revision uint64) (store.Revision, error) {
	latest, wanted := inv.latest.Load().revision, store.Revision(revision)
	if wanted > latest {
		return 0, notYet(wanted, latest)
	}
	return cmp.Or(wanted, latest), nil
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

func notYet(wanted, latest store.Revision) error {
	return refuse(codes.OutOfRange, "revision %d does not exist yet: the latest is %d", wanted, latest)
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
