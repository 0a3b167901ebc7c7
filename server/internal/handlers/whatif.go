package handlers

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
)

// WhatIfService says what changes would do.
type WhatIfService struct {
	Questions *question.Builder
}

// WhatIf plays some changes.
func (h *WhatIfService) WhatIf(ctx context.Context, request *berthv1.WhatIfRequest) (*berthv1.WhatIfResponse, error) {
	q, err := h.Questions.About(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	changes, err := q.Changes(request.GetChanges())
	if err != nil {
		return nil, err
	}
	q.Strangers = q.Report.Strangers
	answer, err := q.Snapshot.WhatIf(ctx, changes, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Consequences(answer)
	response.DisplacedFrom = make(map[string]string, len(response.GetDisplaced()))
	for _, d := range response.GetDisplaced() {
		response.DisplacedFrom[d.GetPod()] = q.Snapshot.NodeOf(d.GetPod())
	}
	if pressure := request.GetMemoryPressure(); pressure != nil {
		order, err := answer.Snapshot().MemoryPressure(pressure.GetNode(), pressure.GetUsage())
		if err != nil {
			return nil, q.Failure(err)
		}
		response.EvictionOrder = toproto.Each(order, toproto.PressuredPod)
	}
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	response.Stranded, err = toproto.PendingGroups(q.Revision, answer.Stranded)
	return response, err
}

// Capacity counts the replicas that would still fit.
func (h *WhatIfService) Capacity(ctx context.Context, request *berthv1.CapacityRequest) (*berthv1.CapacityResponse, error) {
	q, err := h.Questions.AboutWorkload(ctx, request)
	if err != nil {
		return nil, err
	}
	if q.Replicas != nil {
		return nil, failure.Invalid(errors.New("capacity counts the replicas, and takes no number of them"))
	}
	answer, err := q.Snapshot.Capacity(ctx, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Headroom(answer)
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	response.Limit, err = toproto.Explanation(q.Revision, answer.Limiting)
	return response, err
}

// Resilience fails each zone or node in turn, and sends what is lost as it goes.
func (h *WhatIfService) Resilience(ctx context.Context, request *berthv1.ResilienceRequest, send func(*berthv1.ResilienceResponse) error) error {
	q, err := h.Questions.About(ctx, request, nil)
	if err != nil {
		return err
	}
	var sofar engine.Judgement
	report := q.ReadReport()
	return q.Snapshot.Resilience(ctx, cmp.Or(request.GetBy(), corev1.LabelTopologyZone), q.Question, func(losses []engine.Loss, total int) error {
		for _, loss := range losses {
			sofar = engine.Combine(sofar, loss.Judgement)
		}
		part := &berthv1.ResilienceResponse{Revision: uint64(q.Revision), Losses: toproto.Each(losses, toproto.Loss), Total: int32(total), Report: report}
		part.Verdict, part.Causes = toproto.Judgement(sofar)
		report = nil
		return send(part)
	})
}

// Rollout plays a workload's way to a new template.
func (h *WhatIfService) Rollout(ctx context.Context, request *berthv1.RolloutRequest) (*berthv1.RolloutResponse, error) {
	q, err := h.Questions.About(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	answer, err := q.Snapshot.Rollout(ctx, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := &berthv1.RolloutResponse{
		Revision: uint64(q.Revision), Rollout: toproto.Rollout(answer.Rollout), Timing: engine.RolloutTiming, Growth: toproto.Growth(&answer.Growth),
		Report: q.ReadReport(), Notes: answer.Notes, Verdict: toproto.Verdict(answer.Judgement), Causes: toproto.Causes(answer.Judgement),
	}
	for _, remedy := range response.GetRollout().GetRemedies() {
		q.NameManifest(remedy.GetPatch())
	}
	response.Stall, err = toproto.Explanation(q.Revision, answer.Stalled)
	for _, fix := range response.GetStall().GetFixes() {
		q.NameManifest(fix.GetPatch())
	}
	return response, err
}
