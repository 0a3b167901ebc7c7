package handlers

import (
	"context"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/toproto"
)

// Status says how the server stands.
func (h *InventoryService) Status(context.Context, *berthv1.StatusRequest) (*berthv1.StatusResponse, error) {
	// These come first, so that the revision is no older than they say.
	ready, link := h.Link.Unready() == nil, h.Link.Status()
	latest := h.Inventory.Latest()
	response := &berthv1.StatusResponse{
		Revision: uint64(latest.Revision), Ready: ready, Objects: map[string]int32{}, Replica: toproto.ReplicaStatus(h.Inventory.Status()),
	}
	for _, kind := range manifest.Kinds() {
		if n := latest.Snapshot.Count(kind); n > 0 {
			response.Objects[string(kind)] = int32(n)
		}
	}
	if link != nil {
		response.Mirror = toproto.MirrorStatus(link)
		if link.Agreement != nil {
			response.Agreement = toproto.Agreement(link.Agreement)
		}
	}
	stale := response.GetMirror().GetState().GetStale() || response.GetReplica().GetState().GetStale()
	response.Verdict, response.Causes = toproto.Judgement(engine.Unless(!ready || stale, engine.NotCurrent))
	return response, nil
}
