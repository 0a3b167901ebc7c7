package live

import (
	"context"
	"errors"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/store"
)

// Follow is the leader's duty: it mirrors the cluster until a term ends.
func (l *Link) Follow(term context.Context) {
	m := l.awaitMirror(term)
	if m == nil {
		return
	}
	l.config.Logger.Info("mirroring", "cluster", m.APIServer())
	m.Succeed(l.lastKnown.Load())
	l.ownMirror.Store(m)
	defer l.ownMirror.Store(nil)
	go func() {
		select {
		case <-m.Synced():
			l.markReady()
		case <-term.Done():
		}
	}()
	m.Follow(term)
	l.lastKnown.Store(m.State().Stale(errors.New("this replica has stopped mirroring"), time.Now()))
}

// awaitMirror tries until the configuration can be read. It returns nil if the term ends first.
func (l *Link) awaitMirror(term context.Context) *mirror.Mirror {
	for {
		m, err := mirror.New(l.config.Target, l.commit, l.config.Logger)
		if err == nil {
			return m
		}
		l.lastKnown.Store(l.lastKnown.Load().Stale(err, time.Now()))
		select {
		case <-term.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}

// largeSync is the number of changes from which a sync's garbage is worth a collection.
const largeSync = 10_000

// commit stores a batch of the cluster's changes, and has the scheduler's verdicts in it checked.
func (l *Link) commit(ctx context.Context, batch *mirror.Batch) error {
	var (
		before   inventory.State
		after    *engine.Snapshot
		revision store.Revision
		changed  int
	)
	for i, step := range batch.Steps(l.config.Inventory.Latest().Snapshot) {
		var (
			applied engine.Applied
			err     error
		)
		revision, err = l.config.Inventory.Write(ctx, step.Actor, func(latest inventory.State) (_ *engine.Snapshot, _ []manifest.Record, err error) {
			if i == 0 {
				before = latest
			}
			after, applied, err = latest.Snapshot.Apply(step.Records(latest.Snapshot))
			return after, applied.Changed, err
		})
		if err != nil {
			return err
		}
		changed += len(applied.Changed)
	}
	l.config.Recorder.Mirrored(ctx, batch.Heard)
	if changed > largeSync {
		l.config.Inventory.ReleaseMemory()
	}
	if l.checker != nil && changed+len(batch.Verdicts) > 0 {
		now := l.State()
		l.checker.Add(agreement.Step{
			Before:   agreement.Revision{Number: before.Revision, Snapshot: asTheCluster(before.Snapshot, now).Lacking(now.Lacking)},
			After:    agreement.Revision{Number: revision, Snapshot: asTheCluster(after, now)},
			Verdicts: batch.Verdicts, Dropped: batch.Dropped, Stale: now.Cause != nil,
		})
	}
	return nil
}
