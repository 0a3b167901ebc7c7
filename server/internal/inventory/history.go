package inventory

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/store"
)

// Oldest returns the first revision whose changes are kept.
func (inv *Inventory) Oldest() (store.Revision, error) {
	if inv.log == store.Discard {
		return 0, failure.Refuse(codes.OutOfRange, "an inventory that is read from files or a cluster has no history: a server keeps one")
	}
	return inv.log.Oldest()
}

// explainMissing says why the changes after a revision could not be read.
func (inv *Inventory) explainMissing(after store.Revision, err error) error {
	if !errors.Is(err, store.ErrNoHistory) {
		return err
	}
	oldest, err := inv.Oldest()
	return cmp.Or(err, failure.Refuse(codes.OutOfRange, "revision %d has been compacted: the oldest that can be asked for is %d", after, oldest-1))
}

// RevisionAt returns the revision that was the latest at a time.
func (inv *Inventory) RevisionAt(when time.Time) (store.Revision, error) {
	if _, err := inv.Oldest(); err != nil {
		return 0, err
	}
	revision, err := inv.log.At(when)
	if errors.Is(err, store.ErrNoHistory) {
		return 0, failure.Refuse(codes.OutOfRange, "the history does not go back to %s", when.Format("2006-01-02 15:04:05 MST"))
	}
	return min(revision, inv.Latest().Revision), err // the log can be ahead of what is published
}

// Forwards yields the commits from one revision to a later one, the large ones in parts.
func (inv *Inventory) Forwards(from, to store.Revision) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) {
		lastWhole := from - 1
		for part, err := range inv.log.Read(from, to) {
			if err != nil {
				yield(part, inv.explainMissing(lastWhole, err))
				return
			}
			if !yield(part, nil) {
				return
			}
			if !part.Partial {
				lastWhole++
			}
		}
	}
}

// Backwards yields whole commits, with the changes that keep accepts, from a revision
// back to the oldest that the log has.
func (inv *Inventory) Backwards(ctx context.Context, from store.Revision, keep func(*store.Change) bool) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) {
		if from == 0 {
			return
		}
		var (
			kept []store.Change
			size int // of kept
		)
		for part, err := range inv.log.Read(from, 1) {
			if errors.Is(err, store.ErrNoHistory) {
				return
			}
			if err := cmp.Or(err, traffic.Yield(ctx)); err != nil {
				yield(part, err)
				return
			}
			for i := range part.Changes {
				if keep(&part.Changes[i]) {
					kept, size = append(kept, part.Changes[i]), size+bytesOf(&part.Changes[i])
				}
			}
			if err := traffic.Need(ctx, size); err != nil {
				yield(part, err)
				return
			}
			if part.Partial {
				continue
			}
			part.Changes, kept, size = kept, nil, 0
			if !yield(part, nil) {
				return
			}
		}
	}
}

// bytesOf is about what a change takes in memory.
func bytesOf(c *store.Change) int { return 256 + len(c.Key) + len(c.Data) + len(c.Previous.Data) }

// Between returns, by key, one change for all that came after a revision and up to another.
func (inv *Inventory) Between(ctx context.Context, earlier, later store.Revision, selected func(manifest.Key) bool) (map[string]store.Change, error) {
	net := map[string]store.Change{}
	if earlier == later {
		return net, nil
	}
	for commit, err := range inv.log.Read(earlier+1, later) {
		if err := cmp.Or(err, traffic.Yield(ctx)); err != nil {
			return nil, inv.explainMissing(earlier, err)
		}
		for _, change := range commit.Changes {
			if first, seen := net[change.Key]; seen {
				change.Previous = first.Previous
			} else if !selected(manifest.ParseKey(change.Key)) {
				continue
			} else if err := traffic.Charge(ctx, bytesOf(&change)); err != nil {
				return nil, err
			}
			net[change.Key] = change
		}
	}
	return net, nil
}
