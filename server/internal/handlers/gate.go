package handlers

import (
	"context"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
)

// GateService judges releases.
type GateService struct {
	Questions *question.Builder
}

// Gate plays a release.
func (h *GateService) Gate(ctx context.Context, request *berthv1.GateRequest) (*berthv1.GateResponse, error) {
	q, err := h.Questions.About(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	answer, err := q.Snapshot.Gate(ctx, q.Release, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response, err := toproto.Gate(answer)
	if err != nil {
		return nil, err
	}
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	return response, nil
}
