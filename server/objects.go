package server

import (
	"context"
	"fmt"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) Get(ctx context.Context, request *berthv1.GetRequest) (*berthv1.GetResponse, error) {
	key, err := keyOf(request.GetRef())
	if err != nil {
		return nil, err
	}
	mirror, replica := mirrorMessage(h.live.state()), replicaMessage(h.inventory.log.Status())
	at, err := h.inventory.at(ctx, request.GetRevision())
	if err != nil {
		return nil, err
	}
	record := at.snapshot.Get(key)
	if record.Data == nil {
		return nil, fmt.Errorf("%s is %w", key, engine.ErrNotFound)
	}
	object, err := objectMessage(record)
	return &berthv1.GetResponse{Revision: uint64(at.revision), Object: object, Mirror: mirror, Replica: replica}, err
}

func (h *handlers) List(ctx context.Context, request *berthv1.ListRequest) (*berthv1.ListResponse, error) {
	page, err := pageOf(request)
	if err != nil {
		return nil, err
	}
	var (
		kind  manifest.Kind
		after manifest.Key
	)
	if request.GetKind() != "" {
		if kind, err = manifest.ParseKind(request.GetKind()); err != nil {
			return nil, invalid(err)
		}
	}
	if page.after != "" {
		after = manifest.ParseKey(page.after)
	}
	mirror, replica := mirrorMessage(h.live.state()), replicaMessage(h.inventory.log.Status())
	at, err := h.inventory.at(ctx, page.revision)
	if err != nil {
		return nil, err
	}

	response := &berthv1.ListResponse{Revision: uint64(at.revision), Mirror: mirror, Replica: replica}
	for record := range at.snapshot.List(kind, request.GetNamespace(), after) {
		if record.Origin == manifest.Held { // so that what is listed can be applied again
			continue
		}
		object, err := objectMessage(record)
		if err != nil {
			return nil, err
		}
		if !page.takes(record.Key.String(), object) {
			response.NextPageToken = page.next(at.revision)
			break
		}
		response.Objects = append(response.Objects, object)
	}
	return response, nil
}

var origins = map[manifest.Origin]berthv1.Origin{
	manifest.Given:    berthv1.Origin_ORIGIN_GIVEN,
	manifest.Mirrored: berthv1.Origin_ORIGIN_MIRRORED,
	manifest.Held:     berthv1.Origin_ORIGIN_HELD,
}

func objectMessage(record manifest.Record) (*berthv1.Object, error) {
	object := &berthv1.Object{Ref: refMessage(record.Key)}
	if record.Data == nil {
		return object, nil
	}
	data, err := record.JSON()
	object.Json, object.Origin = string(data), origins[record.Origin]
	return object, err
}
