package handlers

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/store"
)

// Watch reads revisions from the store, as fast as its caller takes them. The
// writer keeps no queue for it, so a slow watcher costs others nothing.
func (h *InventoryService) Watch(ctx context.Context, request *berthv1.WatchRequest, send func(*berthv1.WatchResponse) error) error {
	sent := store.Revision(request.GetAfterRevision())
	for {
		latest, err := h.Inventory.AtLeast(ctx, uint64(sent))
		if err != nil {
			return err
		}
		if sent < latest.Revision {
			if request.GetRevisionOnly() {
				err = send(&berthv1.WatchResponse{Revision: uint64(latest.Revision)})
			} else {
				err = h.sendRevisions(sent+1, latest.Revision, send)
			}
			if err != nil {
				return err
			}
			sent = latest.Revision
		}
		select {
		case <-latest.Superseded():
		case <-h.Stopping:
			return failure.ErrStopping
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *InventoryService) sendRevisions(from, to store.Revision, send func(*berthv1.WatchResponse) error) (err error) {
	var (
		commit  store.Commit
		partial bool
	)
	out := batcher[*berthv1.Event]{send: func(events []*berthv1.Event) error {
		select {
		case <-h.Stopping:
			return failure.ErrStopping
		default:
			return send(&berthv1.WatchResponse{Revision: uint64(commit.Revision), Time: timestamppb.New(commit.Time), Events: events, Partial: partial})
		}
	}}
	for commit, err = range h.Inventory.Forwards(from, to) {
		if err != nil {
			return err
		}
		partial = true
		for _, change := range commit.Changes {
			if manifest.Origin(change.Origin) == manifest.Held { // as List leaves them out
				continue
			}
			event, err := toproto.Event(change)
			if err != nil {
				return err
			}
			if err := out.add(event); err != nil {
				return err
			}
		}
		if commit.Partial {
			continue
		}
		partial = false
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}
