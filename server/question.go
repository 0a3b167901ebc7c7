package server

import (
	"context"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/telemetry"
)

// questionRequest is what all questions have in common.
type questionRequest interface {
	GetView() *berthv1.View
	GetProfile() string
	GetSchedulerConfig() *berthv1.Manifest
}

// workloadRequest is a question about a workload, with all of Schedule's options.
type workloadRequest interface {
	questionRequest
	GetWorkload() *berthv1.Workload
	GetCandidateNodes() []string
	GetAdmitted() bool
}

// question is a request as the engine takes it.
type question struct {
	input
	state
	engine.Question
	// soleManifest names the file that holds the workload and nothing else.
	soleManifest string
	// confinedTo has the only namespaces whose objects the answer may name. Nil means all.
	confinedTo []string
}

func (h *handlers) question(ctx context.Context, request questionRequest, workload *berthv1.Workload) (q *question, err error) {
	q = &question{input: input{stop: ctx.Err}, Question: engine.Question{
		Schedulers: h.schedulers, Profile: request.GetProfile(), Detail: engine.Detail{MaxNodes: fewNodes, Fixes: true},
		Trace: telemetry.Phases(ctx),
	}}
	if config := request.GetSchedulerConfig(); config != nil {
		if q.Schedulers, err = readSchedulers(config); err != nil {
			return nil, err
		}
	}
	if workload != nil {
		if err := q.readWorkload(workload); err != nil {
			return nil, err
		}
	}
	if err := q.confine(ctx, request); err != nil {
		return nil, err
	}
	q.state, err = h.view(ctx, &q.input, request.GetView(), q.Schedulers)
	return q, err
}

func (h *handlers) workloadQuestion(ctx context.Context, request workloadRequest) (*question, error) {
	q, err := h.question(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	q.Candidates, q.Admitted = request.GetCandidateNodes(), request.GetAdmitted()
	return q, nil
}

// viewQuestion is a question about the inventory itself, with no workload or options.
func (h *handlers) viewQuestion(ctx context.Context, view *berthv1.View) (*question, error) {
	return h.question(ctx, &berthv1.Setting{View: view}, nil)
}

func (q *question) readWorkload(workload *berthv1.Workload) (err error) {
	q.Replicas = workload.Replicas
	manifests := workload.GetManifests()
	if q.Objects, err = readAll(&q.input, manifests, engine.ReadWorkload); err != nil {
		return err
	}
	if len(manifests) == 1 && len(q.Objects) == 1 && len(q.report.Skipped) == 0 {
		q.soleManifest = manifests[0].GetName()
	}
	for _, ref := range workload.GetObjects() {
		key, err := keyOf(ref)
		if err != nil {
			return err
		}
		q.Stored = append(q.Stored, key)
	}
	return nil
}

// nameManifest tells a patch, which may be nil, the file that it applies to.
func (q *question) nameManifest(patch *berthv1.Patch) {
	if patch.GetSubmitted() {
		patch.Manifest = q.soleManifest
	}
}

// view returns a revision with a request's hypothetical changes.
func (h *handlers) view(ctx context.Context, in *input, view *berthv1.View, schedulers *engine.Schedulers) (state, error) {
	changes, err := in.changes(view.GetChanges())
	if err != nil {
		return state{}, err
	}
	in.replica = replicaMessage(h.inventory.log.Status())
	at, err := h.live.view(ctx, h.inventory, in, view)
	if err != nil || len(changes) == 0 {
		return at, err
	}
	changed, warnings, err := at.snapshot.After(ctx, changes, schedulers)
	if err != nil {
		return state{}, invalid(err)
	}
	in.warn(warnings)
	return state{at.revision, changed}, nil
}
