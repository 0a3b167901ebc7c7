package handlers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/live"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/server/internal/traffic"
)

// InventoryService reads and writes objects, and looks after the store.
type InventoryService struct {
	Questions *question.Builder
	Inventory *inventory.Inventory
	Link      *live.Link
	// Stopping is closed when the server stops, which ends watches.
	Stopping <-chan struct{}
}

// Get returns one object.
func (h *InventoryService) Get(ctx context.Context, request *berthv1.GetRequest) (*berthv1.GetResponse, error) {
	key, err := fromproto.Key(request.GetRef())
	if err != nil {
		return nil, err
	}
	mirror, replica := toproto.MirrorState(h.Link.State()), toproto.ReplicaState(h.Inventory.Status())
	at, err := h.Inventory.At(ctx, request.GetRevision())
	if err != nil {
		return nil, err
	}
	record := at.Snapshot.Get(key)
	if record.Data == nil {
		return nil, fmt.Errorf("%s is %w", key, engine.ErrNotFound)
	}
	object, err := toproto.Object(record)
	return &berthv1.GetResponse{Revision: uint64(at.Revision), Object: object, Mirror: mirror, Replica: replica}, err
}

// List returns a page of objects, in the order of their keys.
func (h *InventoryService) List(ctx context.Context, request *berthv1.ListRequest) (*berthv1.ListResponse, error) {
	page, err := newPage(request)
	if err != nil {
		return nil, err
	}
	kind, err := fromproto.OptionalKind(request.GetKind())
	if err != nil {
		return nil, err
	}
	var after manifest.Key
	if page.after != "" {
		after = manifest.ParseKey(page.after)
	}
	mirror, replica := toproto.MirrorState(h.Link.State()), toproto.ReplicaState(h.Inventory.Status())
	at, err := h.Inventory.At(ctx, page.revision)
	if err != nil {
		return nil, err
	}

	response := &berthv1.ListResponse{Revision: uint64(at.Revision), Mirror: mirror, Replica: replica}
	for record := range at.Snapshot.List(kind, request.GetNamespace(), after) {
		if record.Origin == manifest.Held { // so that what is listed can be applied again
			continue
		}
		if request.GetRefsOnly() {
			record.Data = nil
		}
		object, err := toproto.Object(record)
		if err := cmp.Or(err, traffic.Charge(ctx, len(object.GetJson())), traffic.Yield(ctx)); err != nil {
			return nil, err
		}
		if !page.add(record.Key.String(), object) {
			response.NextPageToken = page.nextToken(at.Revision)
			break
		}
		response.Objects = append(response.Objects, object)
	}
	return response, nil
}

// What a node's summary takes in memory.
const nodeBytes, labelBytes = 2 << 10, 100

// Nodes sums up every node, or one with its pods.
func (h *InventoryService) Nodes(ctx context.Context, request *berthv1.NodesRequest) (*berthv1.NodesResponse, error) {
	q, err := h.Questions.AboutInventory(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	var nodes []engine.NodeSummary
	if request.GetName() == "" {
		nodes = q.Snapshot.Nodes()
	} else {
		node, err := q.Snapshot.Node(request.GetName())
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	wanted := map[string]bool{}
	for _, key := range request.GetLabelKeys() {
		wanted[key] = true
	}
	response := &berthv1.NodesResponse{Revision: uint64(q.Revision), Report: q.ReadReport()}
	keys := map[string]bool{}
	for i := range nodes {
		if err := cmp.Or(traffic.Charge(ctx, nodeBytes+labelBytes*len(nodes[i].Labels)), traffic.Yield(ctx)); err != nil {
			return nil, err
		}
		message := toproto.Node(&nodes[i])
		for key, value := range nodes[i].Labels {
			keys[key] = true
			if len(wanted) == 0 || wanted[key] {
				message.Labels[key] = value
			}
		}
		response.Nodes = append(response.Nodes, message)
	}
	response.LabelKeys = slices.Sorted(maps.Keys(keys))
	return response, nil
}
