package server

import (
	"context"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// maxActorBytes bounds a name that Watch repeats in every event.
const maxActorBytes = 1024

func (h *handlers) Apply(ctx context.Context, request *berthv1.ApplyRequest) (*berthv1.ApplyResponse, error) {
	in := input{stop: ctx.Err}
	records, err := in.records(request.GetChanges())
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
func (h *handlers) apply(ctx context.Context, in *input, records []manifest.Record, options applyOptions) (*berthv1.ApplyResponse, error) {
	who := callerOf(ctx)
	actor, expected := who.actor(options.actor), options.expected
	if len(actor) > maxActorBytes {
		return nil, refuse(codes.ResourceExhausted, "the actor has %d bytes, and the limit is %d", len(actor), maxActorBytes)
	}
	mayChange, err := who.mayWrite(ctx, records)
	if err != nil {
		return nil, err
	}
	var (
		applied  engine.Applied
		free     []manifest.Record
		mirrored []manifest.Key
	)
	revision, err := h.inventory.write(ctx, by(actor), func(latest state) (next *engine.Snapshot, _ []manifest.Record, err error) {
		if expected != nil && *expected != uint64(latest.revision) {
			return nil, nil, refuse(codes.Aborted, "the inventory is at revision %d, not %d", latest.revision, *expected)
		}
		if free, mirrored = h.live.split(latest.snapshot, records); len(mirrored) > 0 && !options.skipMirrored {
			return nil, nil, refuse(codes.FailedPrecondition,
				"%s is mirrored from the cluster, so nothing is stored: change it there, or try the change in a what-if or a view", mirrored[0])
		}
		if next, applied, err = latest.snapshot.Apply(free); err == nil {
			err = mayChange(latest.snapshot, applied.Changed)
		}
		return next, applied.Changed, err
	})
	if err != nil {
		return nil, err
	}
	for _, key := range mirrored {
		in.report.Warn("%s is passed over, as the cluster has its own", key)
	}
	in.warn(applied.Warnings)
	return &berthv1.ApplyResponse{Revision: uint64(revision), Report: in.reportMessage(), Counts: &berthv1.ChangeCounts{
		Created: int32(applied.Created), Updated: int32(applied.Updated), Deleted: int32(applied.Deleted), Unchanged: int32(applied.Unchanged),
	}}, nil
}
