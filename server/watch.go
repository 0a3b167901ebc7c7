package server

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

// watch reads revisions from the store, as fast as its caller takes them. The
// writer keeps no queue for it, so a slow watcher costs others nothing.
func (h *handlers) watch(ctx context.Context, request *berthv1.WatchRequest, send func(*berthv1.WatchResponse) error) error {
	sent := store.Revision(request.GetAfterRevision())
	for {
		latest := h.inventory.latest.Load()
		if sent > latest.revision {
			return notYet(sent, latest.revision)
		}
		for ; sent < latest.revision; sent++ {
			if err := h.sendRevision(sent+1, send); err != nil {
				return err
			}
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

func (h *handlers) sendRevision(revision store.Revision, send func(*berthv1.WatchResponse) error) error {
	for after := ""; ; {
		select {
		case <-h.stopping:
			return errStopping
		default:
		}
		commit, more, err := h.inventory.log.Read(revision, after)
		if err != nil {
			return err
		}
		response := &berthv1.WatchResponse{Revision: uint64(revision), Time: timestamppb.New(commit.Time), Partial: more}
		size := 0
		for _, record := range toRecords(commit.Changes) {
			event := &berthv1.Event{Type: berthv1.EventType_EVENT_TYPE_PUT, Actor: commit.Actor}
			if record.Data == nil {
				event.Type = berthv1.EventType_EVENT_TYPE_DELETE
			}
			if event.Object, err = objectMessage(record); err != nil {
				return err
			}
			// The store bounds a page by what it keeps, and JSON is several times that.
			if size += proto.Size(event); size > maxPageBytes && len(response.Events) > 0 {
				response.Partial = true
				break
			}
			response.Events, after = append(response.Events, event), record.Key.String()
		}
		if err := send(response); err != nil || !response.Partial {
			return err
		}
	}
}
