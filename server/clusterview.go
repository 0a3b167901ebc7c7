package server

import (
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/mirror"
)

var alreadySynced = func() <-chan struct{} {
	synced := make(chan struct{})
	close(synced)
	return synced
}()

// synced is closed once the server is ready.
func (l *live) synced() <-chan struct{} {
	if l == nil {
		return alreadySynced
	}
	return l.ready
}

// unready returns why the server is not ready, or nil.
func (l *live) unready() error {
	select {
	case <-l.synced():
		return nil
	default:
		return refuse(codes.Unavailable, "the server has yet to read its cluster; 'berth status' says more")
	}
}

// view returns a revision as a question should see it, and notes in the report how
// the mirror stands. That is read first, so the revision is no older than it says.
func (l *live) view(ctx context.Context, inv *inventory, in *input, view *berthv1.View) (state, error) {
	if l == nil {
		return inv.at(ctx, view.GetRevision())
	}
	if err := l.unready(); err != nil && !l.remembered {
		return state{}, err
	}
	now := l.state()
	at, err := inv.at(ctx, view.GetRevision())
	switch {
	case err != nil:
		return at, err
	case view.GetMirroredOnly():
		at.snapshot = at.snapshot.MirroredOnly()
	case view.GetWithoutPlanned() && view.GetRevision() != 0:
		at.snapshot = at.snapshot.WithoutPlanned()
	case view.GetWithoutPlanned():
		at.snapshot = l.withoutPlanned(at.snapshot)
	}
	if in.mirror = now; len(now.Lacking) > 0 {
		at.snapshot = at.snapshot.Lacking(now.Lacking)
	}
	return at, nil
}

func (l *live) withoutPlanned(latest *engine.Snapshot) *engine.Snapshot {
	cached := l.unplanned.Load()
	if cached == nil || cached.of != latest {
		cached = &unplanned{latest, sync.OnceValue(latest.WithoutPlanned)}
		l.unplanned.Store(cached)
	}
	return cached.get()
}

// state returns how the mirror stands, or nil.
func (l *live) state() *mirror.State {
	if l == nil {
		return nil
	}
	now := l.heard.Load()
	if own := l.own.Load(); own != nil {
		now = own.State()
	}
	if status := l.log.Status(); status.Trouble != nil {
		return now.Stale(status.Trouble, status.Current)
	}
	return now
}

// split sets apart the records that would overwrite what the mirror keeps up to
// date. What it has left of a kind that it can no longer read is anyone's to change.
func (l *live) split(latest *engine.Snapshot, records []manifest.Record) (free []manifest.Record, mirrored []manifest.Key) {
	if l == nil {
		return records, nil
	}
	lacking := l.state().Lacking
	for _, record := range records {
		if latest.Get(record.Key).Origin == manifest.Mirrored && !slices.Contains(lacking, record.Key.Kind) {
			mirrored = append(mirrored, record.Key)
		} else {
			free = append(free, record)
		}
	}
	return free, mirrored
}
