package server

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) WhatIf(ctx context.Context, request *berthv1.WhatIfRequest) (*berthv1.WhatIfResponse, error) {
	q, err := h.question(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	changes, err := q.changes(request.GetChanges())
	if err != nil {
		return nil, err
	}
	answer, err := q.snapshot.WhatIf(ctx, changes, q.Question)
	if err != nil {
		return nil, invalid(err)
	}
	response := consequencesMessage(answer)
	if pressure := request.GetMemoryPressure(); pressure != nil {
		order, err := answer.Snapshot().MemoryPressure(pressure.GetNode(), pressure.GetUsage())
		if err != nil {
			return nil, invalid(err)
		}
		response.EvictionOrder = each(order, pressuredMessage)
	}
	response.Revision, response.Report = uint64(q.revision), q.reportMessage()
	response.Stranded, err = groupMessages(q.revision, answer.Stranded)
	return response, err
}

func (h *handlers) Capacity(ctx context.Context, request *berthv1.CapacityRequest) (*berthv1.CapacityResponse, error) {
	q, err := h.workloadQuestion(ctx, request)
	if err != nil {
		return nil, err
	}
	if q.Replicas != nil {
		return nil, invalid(errors.New("capacity counts the replicas, and takes no number of them"))
	}
	answer, err := q.snapshot.Capacity(ctx, q.Question)
	if err != nil {
		return nil, invalid(err)
	}
	response := headroomMessage(answer)
	response.Revision, response.Report = uint64(q.revision), q.reportMessage()
	response.Limit, err = explanationMessage(q.revision, answer.Limiting)
	q.conceal(response)
	return response, err
}

func (h *handlers) resilience(ctx context.Context, request *berthv1.ResilienceRequest, send func(*berthv1.ResilienceResponse) error) error {
	q, err := h.question(ctx, request, nil)
	if err != nil {
		return err
	}
	var broken error // the stream's, which is not the request's fault
	report := q.reportMessage()
	err = q.snapshot.Resilience(ctx, cmp.Or(request.GetBy(), corev1.LabelTopologyZone), q.Question, func(losses []engine.Loss, total int) error {
		broken = send(&berthv1.ResilienceResponse{Revision: uint64(q.revision), Losses: each(losses, lossMessage), Total: int32(total), Report: report})
		report = nil
		return broken
	})
	if err != nil && broken == nil {
		return invalid(err)
	}
	return broken
}

func (h *handlers) Rollout(ctx context.Context, request *berthv1.RolloutRequest) (*berthv1.RolloutResponse, error) {
	q, err := h.question(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	answer, err := q.snapshot.Rollout(ctx, q.Question)
	if err != nil {
		return nil, invalid(err)
	}
	response := &berthv1.RolloutResponse{
		Revision: uint64(q.revision), Rollout: rolloutMessage(answer.Rollout), Timing: engine.RolloutTiming,
		Report: q.reportMessage(), Notes: answer.Notes,
	}
	for _, remedy := range response.GetRollout().GetRemedies() {
		q.nameManifest(remedy.GetPatch())
	}
	response.Stall, err = explanationMessage(q.revision, answer.Stalled)
	for _, fix := range response.GetStall().GetFixes() {
		q.nameManifest(fix.GetPatch())
	}
	return response, err
}
