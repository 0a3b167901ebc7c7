package server

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/store"
)

// An edit makes a change from the writer's latest state, which may be ahead of
// the published one. It returns no records if nothing changed. It has no other
// effect than its results, so it is safe to run again.
type edit func(state) (*engine.Snapshot, []manifest.Record, error)

// An author names the actor behind each object that an edit changes.
type author func(manifest.Key) string

func by(actor string) author { return func(manifest.Key) string { return actor } }

type write struct {
	ctx    context.Context
	author author
	edit   edit

	done     chan struct{} // closed once the results below are set
	revision store.Revision
	err      error
}

// maxGroup bounds how long the first write of a group waits for the others.
const maxGroup = 256

// write commits an edit, and returns the revision that it made or found. If ctx
// ends first, the edit may or may not be committed. It is not begun after that, so
// a write under the context of a term is made in that term or not at all.
func (inv *inventory) write(ctx context.Context, a author, e edit) (store.Revision, error) {
	defer telemetry.Span(ctx, "commit")()
	defer outOfTurn(ctx)() // or the writer would wait for this call's turn
	w := &write{ctx: ctx, author: a, edit: e, done: make(chan struct{})}
	select {
	case inv.writes <- w:
	case <-inv.closing:
		return 0, errStopping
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
func (inv *inventory) runWriter() {
	defer close(inv.closed)
	for {
		select {
		case first := <-inv.writes:
			inv.commit(inv.gather(first))
		case latest := <-inv.log.Moved():
			if err := inv.follow(latest); err != nil {
				inv.logger.Error("another replica's commit could not be loaded", "error", err)
			}
		case <-inv.closing:
			return
		}
	}
}

func (inv *inventory) gather(first *write) []*write {
	group := []*write{first}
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

// commit gives each write of a group its own revision.
//
// The order is the invariant: on disk, then published, then acknowledged. No
// reader sees a revision that a crash could take back, and a caller who is told
// of one can read it. Even a write that failed or changed nothing waits, since
// its result may rest on one before it.
func (inv *inventory) commit(group []*write) {
	var next state
	err := inv.log.Write(func(latest store.Revision) (commits []store.Commit, err error) {
		if err := inv.follow(latest); err != nil {
			return nil, err
		}
		next = inv.latest.Load().state
		for _, w := range group {
			if snapshot, records := w.run(next); len(records) > 0 {
				next = state{next.revision + 1, snapshot}
				commits = append(commits, store.Commit{Revision: next.revision, Time: time.Now(), Changes: toChanges(records, w.author)})
			}
			w.revision = next.revision
		}
		return commits, nil
	})
	if err == nil {
		inv.publish(next)
	}
	for _, w := range group {
		if err != nil {
			w.revision, w.err = 0, err
		}
		close(w.done)
	}
}

// run returns no records if the edit fails.
func (w *write) run(latest state) (next *engine.Snapshot, records []manifest.Record) {
	if w.err = w.ctx.Err(); w.err == nil {
		w.err = recovering(func() (err error) {
			next, records, err = w.edit(latest)
			return err
		})
	}
	for _, r := range records {
		// The log would refuse the whole group.
		if key := r.Key; w.err == nil && len(key.Kind)+len(key.Namespace)+len(key.Name)+len("//") > store.MaxKeyBytes {
			w.err = refuse(codes.InvalidArgument, "%.60s…: the name is too long to store", key)
		}
	}
	if w.err != nil {
		return nil, nil
	}
	return next, records
}

func (inv *inventory) publish(next state) {
	if before := inv.latest.Load(); next.revision > before.revision {
		inv.latest.Store(&published{next, make(chan struct{})})
		close(before.superseded)
	}
}
