package server

import (
	"context"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// placementRequest is what the questions of PlacementService have in common.
type placementRequest interface {
	GetView() *berthv1.View
	GetWorkload() *berthv1.Workload
	GetProfile() string
	GetCandidateNodes() []string
	GetAdmitted() bool
	GetSchedulerConfig() *berthv1.Manifest
}

// question is a request as the engine takes it.
type question struct {
	input
	state
	engine.Question
}

func (h *handlers) question(request placementRequest) (q *question, err error) {
	q = &question{Question: engine.Question{
		Schedulers: h.schedulers, Profile: request.GetProfile(), Candidates: request.GetCandidateNodes(), Admitted: request.GetAdmitted(),
	}}
	if config := request.GetSchedulerConfig(); config != nil {
		if q.Schedulers, err = readSchedulers(config); err != nil {
			return nil, err
		}
	}
	if workload := request.GetWorkload(); workload != nil {
		q.Replicas = workload.Replicas
	}
	for _, m := range request.GetWorkload().GetManifests() {
		objects, err := read(&q.input, m, engine.ReadWorkload)
		if err != nil {
			return nil, err
		}
		q.Objects = append(q.Objects, objects...)
	}
	for _, ref := range request.GetWorkload().GetObjects() {
		key, err := keyOf(ref)
		if err != nil {
			return nil, err
		}
		q.Stored = append(q.Stored, key)
	}
	q.state, err = h.view(&q.input, request.GetView())
	return q, err
}

// view returns a revision with a request's hypothetical changes.
func (h *handlers) view(in *input, view *berthv1.View) (state, error) {
	records, err := in.changes(view.GetChanges())
	if err != nil {
		return state{}, err
	}
	at, err := h.inventory.at(view.GetRevision())
	if err != nil || len(records) == 0 {
		return at, err
	}
	changed, applied, err := at.snapshot.Apply(records)
	in.warn(applied.Warnings)
	return state{at.revision, changed}, err
}

func (h *handlers) Schedule(ctx context.Context, request *berthv1.ScheduleRequest) (*berthv1.ScheduleResponse, error) {
	q, err := h.question(request)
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
