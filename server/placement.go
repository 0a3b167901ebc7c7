package server

import (
	"context"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

func (h *handlers) Schedule(ctx context.Context, request *berthv1.ScheduleRequest) (response *berthv1.ScheduleResponse, _ error) {
	defer func() { h.telemetry.Decided(ctx, response.GetDecisions()) }()
	if request.GetReserve() != nil {
		return h.reserve(ctx, request)
	}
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
	return q.scheduleMessage(q.revision, answer), nil
}

func (q *question) scheduleMessage(revision store.Revision, answer *engine.Placements) *berthv1.ScheduleResponse {
	response := &berthv1.ScheduleResponse{
		Revision:     uint64(revision),
		Decisions:    each(answer.Decisions, decisionMessage),
		Report:       q.reportMessage(),
		Notes:        answer.Notes,
		UnknownNodes: answer.UnknownNodes,
	}
	q.conceal(response)
	return response
}

// assessRequest has no scheduler configuration of its own.
type assessRequest struct{ *berthv1.AssessRequest }

func (assessRequest) GetSchedulerConfig() *berthv1.Manifest { return nil }

func (h *handlers) Assess(ctx context.Context, request *berthv1.AssessRequest) (*berthv1.AssessResponse, error) {
	q, err := h.question(ctx, assessRequest{request}, &berthv1.Workload{Manifests: []*berthv1.Manifest{request.GetPod()}})
	if err != nil {
		return nil, err
	}
	q.Candidates = request.GetCandidateNodes()
	answer, err := q.snapshot.Assess(ctx, q.Question)
	if err != nil {
		return nil, invalid(err)
	}
	response := &berthv1.AssessResponse{
		Revision: uint64(q.revision), UnknownNodes: answer.UnknownNodes, Hold: holdMessage(answer.Hold),
		Unmodelled: answer.Unmodelled, Report: q.reportMessage(),
		Nodes: each(answer.Nodes, func(n *engine.NodeFit) *berthv1.NodeFit {
			return &berthv1.NodeFit{Name: n.Name, Fits: n.Reasons == nil, Reasons: n.Reasons, Held: n.Held, Score: int32(n.Score)}
		}),
	}
	q.conceal(response)
	return response, nil
}
