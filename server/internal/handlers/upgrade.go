package handlers

import (
	"context"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
)

// UpgradeService plays the replacement of nodes.
type UpgradeService struct {
	Questions *question.Builder
}

// Upgrade replaces some nodes.
func (h *UpgradeService) Upgrade(ctx context.Context, request *berthv1.UpgradeRequest) (*berthv1.UpgradeResponse, error) {
	q, err := h.Questions.About(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	answer, err := q.Snapshot.Upgrade(ctx, engine.UpgradeRequest{
		Nodes: fromproto.Selection(request.GetNodes()), MaxSurge: request.GetMaxSurge(), MaxUnavailable: request.GetMaxUnavailable(),
		InstanceType: request.GetInstanceType(), Labels: request.GetLabels(), Taints: request.GetTaints(),
	}, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Upgrade(answer)
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	response.Stranded, err = toproto.PendingGroups(q.Revision, answer.Stranded)
	return response, err
}
