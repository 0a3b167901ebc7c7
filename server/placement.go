package server

import (
	"context"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) Schedule(ctx context.Context, request *berthv1.ScheduleRequest) (*berthv1.ScheduleResponse, error) {
	q, err := h.workloadQuestion(ctx, request)
	if err != nil {
		return nil, err
	}
	answer, err := q.snapshot.Schedule(ctx, q.Question)
	if err != nil {
		return nil, invalid(err)
	}
	if request.GetAllOrNothing() {
		answer.AllOrNothing()
	}
	return &berthv1.ScheduleResponse{
		Revision:     uint64(q.revision),
		Decisions:    each(answer.Decisions, decisionMessage),
		Report:       q.reportMessage(),
		Notes:        answer.Notes,
		UnknownNodes: answer.UnknownNodes,
	}, nil
}
