package server

import (
	"context"
	"errors"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// auditRequest is a question that leaves each pod to its own scheduler.
type auditRequest struct{ *berthv1.AuditRequest }

func (auditRequest) GetProfile() string { return "" }

func (h *handlers) Audit(ctx context.Context, request *berthv1.AuditRequest) (*berthv1.AuditResponse, error) {
	rules, err := engine.AuditRules(request.GetEnable(), request.GetDisable())
	if err != nil {
		return nil, invalid(err)
	}
	q, err := h.question(ctx, auditRequest{request}, nil)
	if err != nil {
		return nil, err
	}
	response := &berthv1.AuditResponse{Revision: uint64(q.revision), Rules: each(rules, auditRuleMessage)}
	if request.GetListRules() {
		return response, nil
	}
	audit := engine.AuditQuestion{Namespace: request.GetNamespace(), Rules: rules, Schedulers: q.Schedulers}
	if audit.Submitted, err = q.submitted(request.GetManifests()); err != nil {
		return nil, err
	}
	if audit.Baseline, err = h.baseline(ctx, &q.input, request); err != nil {
		return nil, err
	}
	result, err := q.snapshot.Audit(ctx, audit)
	if err != nil {
		return nil, invalid(err)
	}
	response.Findings, response.Notes, response.Report = each(result.Findings, auditFindingMessage), result.Notes, q.reportMessage()
	response.Workloads, response.Ignored, response.IncompleteRules = int32(result.Workloads), int32(result.Ignored), result.Incomplete
	return response, nil
}

// submitted returns nil only if there are no manifests. Those that hold nothing
// are refused, so that a chart that failed to render does not pass.
func (in *input) submitted(manifests []*berthv1.Manifest) ([]engine.Submitted, error) {
	all, err := readAll(in, manifests, engine.ReadSubmitted)
	switch {
	case err != nil || len(all) > 0 || len(manifests) == 0:
		return all, err
	case len(in.report.Skipped) == 0:
		return nil, invalid(errors.New("there is nothing to audit: the manifests hold no object"))
	}
	return []engine.Submitted{}, nil
}

func (h *handlers) baseline(ctx context.Context, in *input, request *berthv1.AuditRequest) (*engine.Snapshot, error) {
	switch revision, manifests := request.GetBaselineRevision(), request.GetBaseline(); {
	case revision != 0 && len(manifests) > 0:
		return nil, invalid(errors.New("give a baseline revision or baseline manifests, not both"))
	case revision != 0:
		at, err := h.view(ctx, in, &berthv1.View{Revision: revision}, nil)
		return at.snapshot, err
	case len(manifests) == 0:
		return nil, nil
	}
	records, err := readAll(in, request.GetBaseline(), engine.Read)
	if err != nil {
		return nil, err
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	return snapshot, err
}

var auditSeverities = map[engine.AuditSeverity]berthv1.AuditSeverity{
	engine.AuditLow:    berthv1.AuditSeverity_AUDIT_SEVERITY_LOW,
	engine.AuditMedium: berthv1.AuditSeverity_AUDIT_SEVERITY_MEDIUM,
	engine.AuditHigh:   berthv1.AuditSeverity_AUDIT_SEVERITY_HIGH,
}

func auditRuleMessage(r *engine.AuditRule) *berthv1.AuditRule {
	return &berthv1.AuditRule{Id: r.ID, Group: r.Group, Severity: auditSeverities[r.Severity], Summary: r.Summary, Remedy: r.Remedy, Enabled: r.Enabled}
}

func auditFindingMessage(f *engine.AuditFinding) *berthv1.AuditFinding {
	return &berthv1.AuditFinding{
		Id: f.ID(), Rule: f.Rule.ID, Severity: auditSeverities[f.Rule.Severity], Object: optionalRef(&f.Object),
		Evidence: f.Evidence, Remedy: f.Rule.Remedy, File: f.File, Line: int32(f.Line),
	}
}
