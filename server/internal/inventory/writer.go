package inventory

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/store"
)

// An Edit makes a change from the writer's latest state, which may be ahead of
// the published one. It returns no records if nothing changed. It has no other
// effect than its results, so it is safe to run again.
type Edit func(State) (*engine.Snapshot, []manifest.Record, error)

// An Author names the actor behind each object that an edit changes.
type Author func(manifest.Key) string

// By is the author of an edit that has one actor.
func By(actor string) Author { return func(manifest.Key) string { return actor } }

type write struct {
	ctx    context.Context
	author Author
	edit   Edit

	done     chan struct{} // closed once the results below are set
	revision store.Revision
	err      error
}

// maxGroup bounds how long the first write of a group waits for the others.
const maxGroup = 256

// Write commits an edit, and returns the revision that it made or found. If ctx
// ends first, the edit may or may not be committed. It is not begun after that, so
// a write under the context of a term is made in that term or not at all.
func (inv *Inventory) Write(ctx context.Context, a Author, e Edit) (store.Revision, error) {
	defer telemetry.Span(ctx, "commit")()
	defer traffic.SuspendTurns(ctx)() // or the writer would wait for this call's turn
	w := &write{ctx: ctx, author: a, edit: e, done: make(chan struct{})}
	select {
	case inv.writes <- w:
	case <-inv.closing:
		return 0, failure.ErrStopping
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	select {
	case <-w.done:
		return w.revision, w.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// runWriter is the only goroutine that changes the inventory. Writes that arrive
// during one sync share the next: bbolt's own Batch waits on a timer, and gave a
// third of the rate.
func (inv *Inventory) runWriter() {
	defer close(inv.closed)
	for {
		select {
		case first := <-inv.writes:
			inv.commit([]*write{first})
		case latest := <-inv.log.Moved():
			if err := inv.followLog(latest); err != nil {
				inv.logger.Error("another replica's commit could not be loaded", "error", err)
			}
		case <-inv.closing:
			return
		}
	}
}

func (inv *Inventory) gather(group []*write) []*write {
	for len(group) < maxGroup {
		select {
		case w := <-inv.writes:
			group = append(group, w)
		default:
			return group
		}
	}
	return group
}

// commit gives each write of a group its own revision. Those that are waiting join it when
// the log first asks, which a replica's does when its turn has come.
//
// The order is the invariant: on disk, then published, then acknowledged. No
// reader sees a revision that a crash could take back, and a caller who is told
// of one can read it. Even a write that failed or changed nothing waits, since
// its result may rest on one before it.
func (inv *Inventory) commit(group []*write) {
	var next State
	gathered := false
	err := inv.log.Write(func(latest store.Revision) (commits []store.Commit, err error) {
		if err := inv.followLog(latest); err != nil {
			return nil, err
		}
		if !gathered { // a later asking may not have seen all that was committed before a write came
			group, gathered = inv.gather(group), true
		}
		next = inv.Latest()
		for _, w := range group {
			snapshot, records := w.run(next)
			if len(records) > 0 {
				next = State{next.Revision + 1, snapshot}
				commits = append(commits, store.Commit{Revision: next.Revision, Time: time.Now(), Changes: toChanges(records, w.author)})
			}
			w.revision = next.Revision
		}
		return commits, nil
	})
	if err == nil {
		inv.publish(next)
	} else if !gathered { // or each would wait for the same refusal in turn
		group = inv.gather(group)
	}
	for _, w := range group {
		if err != nil {
			w.revision, w.err = 0, err
		}
		close(w.done)
	}
}

// run returns no records if the edit fails.
func (w *write) run(latest State) (next *engine.Snapshot, records []manifest.Record) {
	w.err = failure.Recover(func() (err error) {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		next, records, err = w.edit(latest)
		if err != nil {
			return err
		}
		return checkKeys(records)
	})
	if w.err != nil {
		return nil, nil
	}
	return next, records
}

// checkKeys fails one write for a key for which the log would refuse its whole group.
func checkKeys(records []manifest.Record) error {
	for _, r := range records {
		if len(r.Key.Kind)+len(r.Key.Namespace)+len(r.Key.Name)+len("//") > store.MaxKeyBytes {
			return failure.Refuse(codes.InvalidArgument, "%.60s…: the name is too long to store", r.Key)
		}
	}
	return nil
}

func (inv *Inventory) publish(next State) {
	if before := inv.latest.Load(); next.Revision > before.Revision {
		inv.latest.Store(&Published{next, make(chan struct{})})
		close(before.superseded)
	}
}
