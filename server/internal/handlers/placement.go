package handlers

import (
	"context"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/store"
)

// PlacementService says where pods would run, and why.
type PlacementService struct {
	Questions *question.Builder
	Inventory *inventory.Inventory
	Recorder  *telemetry.Recorder
	Checks    Checks
}

// Schedule decides a workload's pods, and holds their room if asked to.
func (h *PlacementService) Schedule(ctx context.Context, request *berthv1.ScheduleRequest) (response *berthv1.ScheduleResponse, _ error) {
	defer func() { h.Recorder.Decided(ctx, response.GetDecisions()) }()
	if request.GetReserve() != nil {
		return h.reserve(ctx, request)
	}
	q, err := h.Questions.AboutWorkload(ctx, request)
	if err != nil {
		return nil, err
	}
	answer, err := q.Snapshot.Schedule(ctx, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	if request.GetAllOrNothing() {
		answer.AllOrNothing()
	}
	return scheduleResponse(q, q.Revision, answer), nil
}

func scheduleResponse(q *question.Question, revision store.Revision, answer *engine.Placements) *berthv1.ScheduleResponse {
	response := toproto.Placements(answer)
	response.Revision, response.Report = uint64(revision), q.ReadReport()
	return response
}

// assessRequest has no scheduler configuration of its own, and no verdict to assume anything for.
type assessRequest struct{ *berthv1.AssessRequest }

func (assessRequest) GetSchedulerConfig() *berthv1.Manifest { return nil }
func (assessRequest) GetAssumptions() *berthv1.Assumptions  { return nil }

// Assess judges nodes for one pod.
func (h *PlacementService) Assess(ctx context.Context, request *berthv1.AssessRequest) (*berthv1.AssessResponse, error) {
	q, err := h.Questions.About(ctx, assessRequest{request}, &berthv1.Workload{Manifests: []*berthv1.Manifest{request.GetPod()}})
	if err != nil {
		return nil, err
	}
	q.Candidates, q.Victims = request.GetCandidateNodes(), request.GetVictimUids()
	answer, err := q.Snapshot.Assess(ctx, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Assessment(answer)
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	return response, nil
}
