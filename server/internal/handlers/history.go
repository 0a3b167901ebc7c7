package handlers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/store"
)

// HistoryService answers about the past.
type HistoryService struct {
	Questions *question.Builder
	Inventory *inventory.Inventory
}

const (
	defaultHistoryPage = 20
	maxHistoryPage     = 1000
)

// History returns a page of commits, the latest first.
func (h *HistoryService) History(ctx context.Context, request *berthv1.HistoryRequest) (*berthv1.HistoryResponse, error) {
	selected, err := fromproto.Filter(request.GetFilter())
	if err != nil {
		return nil, err
	}
	from, err := h.Inventory.Resolve(ctx, request.GetRevision())
	if err != nil {
		return nil, err
	}
	oldest, err := h.Inventory.Oldest()
	if err != nil {
		return nil, err
	}
	response := &berthv1.HistoryResponse{Revision: uint64(from), OldestRevision: uint64(oldest)}
	pageSize, size := min(cmp.Or(max(int(request.GetPageSize()), 0), defaultHistoryPage), maxHistoryPage), 0
	wanted := func(c *store.Change) bool {
		return selected(manifest.ParseKey(c.Key)) && (request.GetActor() == "" || c.Actor == request.GetActor())
	}
	for commit, err := range h.Inventory.Backwards(ctx, from, wanted) {
		if err != nil {
			return nil, err
		}
		if since := request.GetSince(); since != nil && commit.Time.Before(since.AsTime()) {
			break
		}
		if len(commit.Changes) == 0 {
			continue
		}
		m, err := toproto.Commit(commit)
		if err != nil {
			return nil, err
		}
		size += proto.Size(m)
		if len(response.Commits) == pageSize || size > maxPageBytes && len(response.Commits) > 0 {
			response.NextRevision = m.GetRevision()
			break
		}
		response.Commits = append(response.Commits, m)
	}
	return response, nil
}

// RevisionAt finds the revision that was the latest at a time.
func (h *HistoryService) RevisionAt(_ context.Context, request *berthv1.RevisionAtRequest) (*berthv1.RevisionAtResponse, error) {
	if err := request.GetTime().CheckValid(); err != nil {
		return nil, failure.Invalid(errors.New("the request needs a valid time"))
	}
	revision, err := h.Inventory.RevisionAt(request.GetTime().AsTime())
	return &berthv1.RevisionAtResponse{Revision: uint64(revision)}, err
}

// Diff sends what differs between two revisions.
func (h *HistoryService) Diff(ctx context.Context, request *berthv1.DiffRequest, send func(*berthv1.DiffResponse) error) error {
	selected, err := fromproto.Filter(request.GetFilter())
	if err != nil {
		return err
	}
	from := store.Revision(request.GetFromRevision())
	_, errFrom := h.Inventory.Resolve(ctx, uint64(from))
	to, errTo := h.Inventory.Resolve(ctx, request.GetToRevision())
	if err := cmp.Or(errFrom, errTo); err != nil {
		return err
	}
	net, err := h.Inventory.Between(ctx, min(from, to), max(from, to), selected)
	if err != nil {
		return err
	}
	differing := 0
	out := batcher[*berthv1.ObjectChange]{send: func(changes []*berthv1.ObjectChange) error {
		differing += len(changes)
		verdict, causes := toproto.Judgement(engine.Failures(engine.Differs, differing))
		return send(&berthv1.DiffResponse{FromRevision: uint64(from), ToRevision: uint64(to), Changes: changes, Verdict: verdict, Causes: causes})
	}}
	for _, key := range slices.Sorted(maps.Keys(net)) {
		if err := traffic.Yield(ctx); err != nil {
			return err
		}
		change := net[key]
		if bytes.Equal(change.Data, change.Previous.Data) {
			continue
		}
		if from > to {
			change.Version, change.Previous = change.Previous, change.Version
		}
		m, err := toproto.ObjectChange(change)
		if err != nil {
			return err
		}
		if err := out.add(m); err != nil {
			return err
		}
	}
	return out.flush()
}

// Export sends the objects of a view.
func (h *HistoryService) Export(ctx context.Context, request *berthv1.ExportRequest, send func(*berthv1.ExportResponse) error) error {
	q, err := h.Questions.AboutInventory(ctx, request.GetView())
	if err != nil {
		return err
	}
	report := q.ReadReport()
	if request.GetRedact() { // warnings quote names
		report.Warnings = nil
	}
	for range q.Snapshot.Expiries() {
		report.Warnings = append(report.Warnings, "reservations are left out, so the room that they hold is free in the export")
		break
	}
	out := batcher[*berthv1.Object]{send: func(objects []*berthv1.Object) error {
		defer func() { report = nil }()
		return send(&berthv1.ExportResponse{Revision: uint64(q.Revision), Objects: objects, Report: report})
	}}
	for record, err := range q.Snapshot.Export(request.GetRedact()) {
		object, errJSON := toproto.Object(record)
		if err := cmp.Or(err, errJSON, traffic.Yield(ctx)); err != nil {
			return err
		}
		if err := out.add(object); err != nil {
			return err
		}
	}
	return out.flush()
}
