package handlers

import (
	"context"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/toproto"
)

// maxActorBytes bounds a name that Watch repeats in every event.
const maxActorBytes = 1024

// Apply commits some changes as one revision.
func (h *InventoryService) Apply(ctx context.Context, request *berthv1.ApplyRequest) (*berthv1.ApplyResponse, error) {
	in := fromproto.NewWriteInput(ctx)
	records, err := in.Records(request.GetChanges())
	if err != nil {
		return nil, err
	}
	return h.apply(ctx, &in, records, applyOptions{actor: request.GetActor(), expected: request.ExpectedRevision})
}

type applyOptions struct {
	actor        string  // as the request claims
	expected     *uint64 // the revision that must be the latest; nil for any
	skipMirrored bool    // pass over what the cluster has, instead of refusing all
}

// apply commits the records of an Apply or an Import as one revision.
func (h *InventoryService) apply(ctx context.Context, in *fromproto.Input, records []manifest.Record, options applyOptions) (*berthv1.ApplyResponse, error) {
	who := access.CallerOf(ctx)
	actor, expected := who.Actor(options.actor), options.expected
	if len(actor) > maxActorBytes {
		return nil, failure.Because(berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT, "the actor has %d bytes, and the limit is %d", len(actor), maxActorBytes)
	}
	mayChange, err := mayWrite(ctx, who, records)
	if err != nil {
		return nil, err
	}
	var (
		applied  engine.Applied
		free     []manifest.Record
		mirrored []manifest.Key
	)
	revision, err := h.Inventory.Write(ctx, inventory.By(actor), func(latest inventory.State) (next *engine.Snapshot, _ []manifest.Record, err error) {
		if expected != nil && *expected != uint64(latest.Revision) {
			return nil, nil, failure.Refuse(codes.Aborted, "the inventory is at revision %d, not %d", latest.Revision, *expected)
		}
		free, mirrored = h.Link.SplitMirrored(latest.Snapshot, records)
		if len(mirrored) > 0 && !options.skipMirrored {
			return nil, nil, failure.Refuse(codes.FailedPrecondition,
				"%s is mirrored from the cluster, so nothing is stored: change it there, or try the change in a what-if or a view", mirrored[0])
		}
		next, applied, err = latest.Snapshot.Apply(free)
		if err == nil {
			err = mayChange(latest.Snapshot, applied.Changed)
		}
		return next, applied.Changed, err
	})
	if err != nil {
		return nil, err
	}
	for _, key := range mirrored {
		in.Report.Warn("%s is passed over, as the cluster has its own", key)
	}
	in.Warn(applied.Warnings)
	return &berthv1.ApplyResponse{Revision: uint64(revision), Report: toproto.Report(&in.Report), Counts: toproto.Counts(&applied)}, nil
}
