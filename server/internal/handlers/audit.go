package handlers

import (
	"context"
	"errors"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
)

// AuditService judges what the inventory holds, and what its roles and policies allow.
type AuditService struct {
	Questions *question.Builder
}

// auditRequest is a question that leaves each pod to its own scheduler.
type auditRequest struct{ *berthv1.AuditRequest }

func (auditRequest) GetProfile() string { return "" }

// Audit looks for risks, in the inventory or in the manifests given.
func (h *AuditService) Audit(ctx context.Context, request *berthv1.AuditRequest) (*berthv1.AuditResponse, error) {
	rules, err := engine.AuditRules(request.GetEnable(), request.GetDisable())
	if err != nil {
		return nil, failure.Invalid(err)
	}
	q, err := h.Questions.About(ctx, auditRequest{request}, nil)
	if err != nil {
		return nil, err
	}
	response := &berthv1.AuditResponse{Revision: uint64(q.Revision), Rules: toproto.Each(rules, toproto.AuditRule), Verdict: berthv1.Verdict_VERDICT_YES}
	if request.GetListRules() {
		return response, nil
	}
	audit := engine.AuditQuestion{Namespace: request.GetNamespace(), Rules: rules, Schedulers: q.Schedulers, Accept: q.Accept}
	audit.FailOn = engine.AuditSeverity(request.GetFailOn())
	if request.GetNeverFail() {
		audit.FailOn = engine.AuditHigh + 1
	}
	audit.Submitted, err = q.Submitted(request.GetManifests())
	if err != nil {
		return nil, err
	}
	audit.Strangers = q.Report.Strangers
	audit.Baseline, err = h.baseline(ctx, q, request)
	if err != nil {
		return nil, err
	}
	result, err := q.Snapshot.Audit(ctx, audit)
	if err != nil {
		return nil, err
	}
	response.Verdict, response.Causes = toproto.Judgement(result.Judgement)
	response.Findings, response.Notes, response.Report = toproto.Each(result.Findings, toproto.AuditFinding), result.Notes, q.ReadReport()
	response.Workloads, response.Ignored, response.IncompleteRules = int32(result.Workloads), int32(result.Ignored), result.Incomplete
	return response, nil
}

// baseline returns what to compare the findings with, or nil.
func (h *AuditService) baseline(ctx context.Context, q *question.Question, request *berthv1.AuditRequest) (*engine.Snapshot, error) {
	revision, manifests := request.GetBaselineRevision(), request.GetBaseline()
	switch {
	case revision != 0 && len(manifests) > 0:
		return nil, failure.Invalid(errors.New("give a baseline revision or baseline manifests, not both"))
	case revision != 0:
		at, err := h.Questions.View(ctx, q, &berthv1.View{Revision: revision})
		return at.Snapshot, err
	case len(manifests) == 0:
		return nil, nil
	}
	records, err := fromproto.ReadAll(&q.Input, manifests, engine.Read)
	if err != nil {
		return nil, err
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		return nil, err
	}
	return q.AsItsVersion(snapshot)
}

// CanReach says whether network policies allow a connection.
func (h *AuditService) CanReach(ctx context.Context, request *berthv1.CanReachRequest) (*berthv1.CanReachResponse, error) {
	from, err := fromproto.Endpoint(request.GetFrom())
	if err != nil {
		return nil, err
	}
	to, err := fromproto.Endpoint(request.GetTo())
	if err != nil {
		return nil, err
	}
	q, err := h.Questions.AboutInventory(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	reach, err := q.Snapshot.CanReach(engine.Connection{From: from, To: to, Port: request.GetPort(), Protocol: request.GetProtocol()})
	if err != nil {
		return nil, err
	}
	verdict, causes := toproto.Judgement(engine.Unless(!reach.Allowed, engine.Denied))
	return &berthv1.CanReachResponse{
		Verdict: verdict, Causes: causes,
		Revision: uint64(q.Revision), Allowed: reach.Allowed, Egress: toproto.NetworkVerdict(&reach.Egress), Ingress: toproto.NetworkVerdict(&reach.Ingress),
		Port: reach.Port, Protocol: reach.Protocol, Notes: reach.Notes, Report: q.ReadReport(),
	}, nil
}
