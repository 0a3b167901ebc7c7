package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

const (
	defaultHistoryPage = 20
	maxHistoryPage     = 1000
	maxCommitChanges   = 100
)

func (h *handlers) History(ctx context.Context, request *berthv1.HistoryRequest) (*berthv1.HistoryResponse, error) {
	selected, err := filterOf(request.GetFilter())
	if err != nil {
		return nil, err
	}
	from, err := h.inventory.resolve(ctx, request.GetRevision())
	if err != nil {
		return nil, err
	}
	oldest, err := h.inventory.oldest()
	if err != nil {
		return nil, err
	}
	response := &berthv1.HistoryResponse{Revision: uint64(from), OldestRevision: uint64(oldest)}
	pageSize, size := min(cmp.Or(max(int(request.GetPageSize()), 0), defaultHistoryPage), maxHistoryPage), 0
	for commit, err := range h.inventory.back(ctx, from, func(c *store.Change) bool {
		return selected(manifest.ParseKey(c.Key)) && (request.GetActor() == "" || c.Actor == request.GetActor())
	}) {
		if err != nil {
			return nil, err
		}
		if since := request.GetSince(); since != nil && commit.Time.Before(since.AsTime()) {
			break
		}
		if len(commit.Changes) == 0 {
			continue
		}
		m, err := commitMessage(commit)
		if err != nil {
			return nil, err
		}
		if size += proto.Size(m); len(response.Commits) == pageSize || size > maxPageBytes && len(response.Commits) > 0 {
			response.NextRevision = m.GetRevision()
			break
		}
		response.Commits = append(response.Commits, m)
	}
	return response, nil
}

// back yields whole commits, with the changes that keep accepts, from a revision
// back to the oldest that the log has.
func (inv *inventory) back(ctx context.Context, from store.Revision, keep func(*store.Change) bool) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) {
		if from == 0 {
			return
		}
		var changes []store.Change
		for part, err := range inv.log.Read(from, 1) {
			if errors.Is(err, store.ErrNoHistory) {
				return
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(part, err)
				return
			}
			for i := range part.Changes {
				if keep(&part.Changes[i]) {
					changes = append(changes, part.Changes[i])
				}
			}
			if !part.Partial {
				if part.Changes, changes = changes, nil; !yield(part, nil) {
					return
				}
			}
		}
	}
}

func filterOf(m *berthv1.ObjectFilter) (func(manifest.Key) bool, error) {
	wanted := manifest.Key{Namespace: m.GetNamespace(), Name: m.GetName()}
	if m.GetKind() != "" {
		var err error
		if wanted.Kind, err = manifest.ParseKind(m.GetKind()); err != nil {
			return nil, invalid(err)
		}
		if !wanted.Kind.Namespaced() {
			wanted.Namespace = ""
		}
	}
	return func(key manifest.Key) bool {
		return key == manifest.Key{Kind: cmp.Or(wanted.Kind, key.Kind), Namespace: cmp.Or(wanted.Namespace, key.Namespace), Name: cmp.Or(wanted.Name, key.Name)}
	}, nil
}

func commitMessage(commit store.Commit) (*berthv1.Commit, error) {
	listed := min(len(commit.Changes), maxCommitChanges)
	m := &berthv1.Commit{Revision: uint64(commit.Revision), Time: timestamppb.New(commit.Time), MoreChanges: int32(len(commit.Changes) - listed)}
	for _, change := range commit.Changes[:listed] {
		c, err := changeMessage(change)
		if err != nil {
			return nil, err
		}
		m.Changes = append(m.Changes, c)
	}
	return m, nil
}

func changeMessage(c store.Change) (*berthv1.ObjectChange, error) {
	before, after := previousRecord(&c), toRecord(&c.Object)
	m := &berthv1.ObjectChange{Actor: c.Actor, Ref: refMessage(after.Key)}
	switch {
	case before.Data == nil:
		m.Type = berthv1.ChangeType_CHANGE_TYPE_CREATED
	case after.Data == nil:
		m.Type = berthv1.ChangeType_CHANGE_TYPE_DELETED
	case after.Origin == manifest.Held: // its fields are no manifest's
		m.Type = berthv1.ChangeType_CHANGE_TYPE_UPDATED
	default:
		fields, err := manifest.Diff(before, after)
		m.Type, m.Fields = berthv1.ChangeType_CHANGE_TYPE_UPDATED, each(fields, func(d *manifest.Difference) *berthv1.FieldChange {
			return &berthv1.FieldChange{Path: d.Path, Before: d.Before, After: d.After}
		})
		return m, err
	}
	return m, nil
}

func (h *handlers) RevisionAt(_ context.Context, request *berthv1.RevisionAtRequest) (*berthv1.RevisionAtResponse, error) {
	if err := request.GetTime().CheckValid(); err != nil {
		return nil, invalid(errors.New("the request needs a valid time"))
	}
	if _, err := h.inventory.oldest(); err != nil {
		return nil, err
	}
	when := request.GetTime().AsTime()
	revision, err := h.inventory.log.At(when)
	if errors.Is(err, store.ErrNoHistory) {
		return nil, refuse(codes.OutOfRange, "the history does not go back to %s", when.Format("2006-01-02 15:04:05 MST"))
	}
	// The log can be ahead of what is published.
	return &berthv1.RevisionAtResponse{Revision: uint64(min(revision, h.inventory.latest.Load().revision))}, err
}

func (h *handlers) diff(ctx context.Context, request *berthv1.DiffRequest, send func(*berthv1.DiffResponse) error) error {
	selected, err := filterOf(request.GetFilter())
	if err != nil {
		return err
	}
	from := store.Revision(request.GetFromRevision())
	_, errFrom := h.inventory.resolve(ctx, uint64(from))
	to, errTo := h.inventory.resolve(ctx, request.GetToRevision())
	if err := cmp.Or(errFrom, errTo); err != nil {
		return err
	}
	net, err := h.inventory.between(ctx, min(from, to), max(from, to), selected)
	if err != nil {
		return err
	}
	parts := parts[*berthv1.ObjectChange]{send: func(changes []*berthv1.ObjectChange) error {
		return send(&berthv1.DiffResponse{FromRevision: uint64(from), ToRevision: uint64(to), Changes: changes})
	}}
	for _, key := range slices.Sorted(maps.Keys(net)) {
		change := net[key]
		if bytes.Equal(change.Data, change.Previous.Data) {
			continue
		}
		if from > to {
			change.Version, change.Previous = change.Previous, change.Version
		}
		m, err := changeMessage(change)
		if err != nil {
			return err
		}
		if err := parts.add(m); err != nil {
			return err
		}
	}
	return parts.flush()
}

// between returns, by key, one change for all that came after a revision and up to another.
func (inv *inventory) between(ctx context.Context, earlier, later store.Revision, selected func(manifest.Key) bool) (map[string]store.Change, error) {
	net := map[string]store.Change{}
	if earlier == later {
		return net, nil
	}
	for commit, err := range inv.log.Read(earlier+1, later) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, inv.explainMissing(earlier, err)
		}
		for _, change := range commit.Changes {
			if first, seen := net[change.Key]; seen {
				change.Previous = first.Previous
			} else if !selected(manifest.ParseKey(change.Key)) {
				continue
			}
			net[change.Key] = change
		}
	}
	return net, nil
}
