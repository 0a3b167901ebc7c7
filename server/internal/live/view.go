package live

import (
	"context"
	"slices"
	"sync"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/mirror"
)

// View says which revision a question is about, and what of it to leave out.
type View struct {
	Revision                     uint64 // zero for the latest
	MirroredOnly, WithoutPlanned bool   // mean nothing without a cluster
}

// At returns a revision as a question should see it, and how the mirror stands. That
// is read first, so the revision is no older than it says.
func (l *Link) At(ctx context.Context, inv *inventory.Inventory, view View) (inventory.State, *mirror.State, error) {
	if err := l.Unready(); err != nil && !l.hadMirror {
		return inventory.State{}, nil, err
	}
	now := l.State()
	at, err := inv.At(ctx, view.Revision)
	switch {
	case err != nil || l == nil:
		return at, nil, err
	case view.MirroredOnly:
		at.Snapshot = at.Snapshot.MirroredOnly()
	case view.WithoutPlanned && view.Revision != 0:
		at.Snapshot = at.Snapshot.WithoutPlanned()
	case view.WithoutPlanned:
		at.Snapshot = l.withoutPlanned(at.Snapshot)
	}
	if len(now.Lacking) > 0 {
		at.Snapshot = at.Snapshot.Lacking(now.Lacking)
	}
	return at, now, nil
}

// asTheCluster states the cluster's version, if it has one that makes sense.
func asTheCluster(s *engine.Snapshot, now *mirror.State) *engine.Snapshot {
	if stated, err := s.As(now.Version); err == nil {
		return stated
	}
	return s
}

// unplanned is the latest snapshot that a view has asked for without planned nodes.
type unplanned struct {
	of  *engine.Snapshot
	get func() *engine.Snapshot
}

func (l *Link) withoutPlanned(latest *engine.Snapshot) *engine.Snapshot {
	cached := l.unplanned.Load()
	if cached == nil || cached.of != latest {
		cached = &unplanned{latest, sync.OnceValue(latest.WithoutPlanned)}
		l.unplanned.Store(cached)
	}
	return cached.get()
}

// SplitMirrored sets apart the records that would overwrite what the mirror keeps up to
// date. What it has left of a kind that it can no longer read is anyone's to change.
func (l *Link) SplitMirrored(latest *engine.Snapshot, records []manifest.Record) (free []manifest.Record, mirrored []manifest.Key) {
	if l == nil {
		return records, nil
	}
	lacking := l.State().Lacking
	for _, record := range records {
		if latest.Get(record.Key).Origin == manifest.Mirrored && !slices.Contains(lacking, record.Key.Kind) {
			mirrored = append(mirrored, record.Key)
		} else {
			free = append(free, record)
		}
	}
	return free, mirrored
}
