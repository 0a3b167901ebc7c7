package server

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

// maxEvents is the most that one message of a watch carries.
const maxEvents = 1000

// watch reads revisions from the store, as fast as its caller takes them. The
// writer keeps no queue for it, so a slow watcher costs others nothing.
func (h *handlers) watch(ctx context.Context, request *berthv1.WatchRequest, send func(*berthv1.WatchResponse) error) error {
	sent := store.Revision(request.GetAfterRevision())
	for {
		latest := h.inventory.latest.Load()
		if sent > latest.revision {
			return notYet(sent, latest.revision)
		}
		if sent < latest.revision {
			if err := h.sendRevisions(sent+1, latest.revision, send); err != nil {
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

func (h *handlers) sendRevisions(from, to store.Revision, send func(*berthv1.WatchResponse) error) error {
	response, size := &berthv1.WatchResponse{}, 0
	flush := func(commit store.Commit, partial bool) error {
		select {
		case <-h.stopping:
			return errStopping
		default:
		}
		full := response
		full.Revision, full.Time, full.Partial = uint64(commit.Revision), timestamppb.New(commit.Time), partial
		response, size = &berthv1.WatchResponse{}, 0
		return send(full)
	}
	for commit, err := range h.inventory.log.Read(from, to) {
		if err != nil {
			return err
		}
		for _, change := range commit.Changes {
			event, err := eventMessage(change)
			if err != nil {
				return err
			}
			bytes := proto.Size(event)
			if len(response.Events) == maxEvents || size > 0 && size+bytes > maxPageBytes {
				if err := flush(commit, true); err != nil {
					return err
				}
			}
			response.Events, size = append(response.Events, event), size+bytes
		}
		if !commit.Partial {
			if err := flush(commit, false); err != nil {
				return err
			}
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
