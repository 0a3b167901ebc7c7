package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

// watch reads revisions from the store, as fast as its caller takes them. The
// writer keeps no queue for it, so a slow watcher costs others nothing.
func (h *handlers) watch(ctx context.Context, request *berthv1.WatchRequest, send func(*berthv1.WatchResponse) error) error {
	sent := store.Revision(request.GetAfterRevision())
	for {
		latest, err := h.inventory.atLeast(ctx, uint64(sent))
		if err != nil {
			return err
		}
		if sent < latest.revision {
			if request.GetRevisionOnly() {
				err = send(&berthv1.WatchResponse{Revision: uint64(latest.revision)})
			} else {
				err = h.sendRevisions(sent+1, latest.revision, send)
			}
			if err != nil {
				return err
			}
			sent = latest.revision
		}
		select {
		case <-latest.superseded:
		case <-h.stopping:
			return errStopping
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *handlers) sendRevisions(from, to store.Revision, send func(*berthv1.WatchResponse) error) (err error) {
	var commit store.Commit
	partial := true
	parts := parts[*berthv1.Event]{send: func(events []*berthv1.Event) error {
		select {
		case <-h.stopping:
			return errStopping
		default:
			return send(&berthv1.WatchResponse{Revision: uint64(commit.Revision), Time: timestamppb.New(commit.Time), Events: events, Partial: partial})
		}
	}}
	for commit, err = range h.inventory.log.Read(from, to) {
		if err != nil {
			return h.inventory.explainMissing(from-1, err)
		}
		partial = true
		for _, change := range commit.Changes {
			if manifest.Origin(change.Origin) == manifest.Held { // as List leaves them out
				continue
			}
			event, err := eventMessage(change)
			if err != nil {
				return err
			}
			if err := parts.add(event); err != nil {
				return err
			}
		}
		if partial = commit.Partial; !partial {
			if err := parts.flush(); err != nil {
				return err
			}
			from++
		}
	}
	return nil
}

func eventMessage(change store.Change) (event *berthv1.Event, err error) {
	event = &berthv1.Event{Type: berthv1.EventType_EVENT_TYPE_PUT, Actor: change.Actor}
	if change.Data == nil {
		event.Type = berthv1.EventType_EVENT_TYPE_DELETE
	}
	event.Object, err = objectMessage(toRecord(&change.Object))
	return event, err
}
