package handlers

import (
	"context"
	"errors"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
)

// Explain says why a workload, or each group of pending pods, goes where it does or nowhere.
func (h *PlacementService) Explain(ctx context.Context, request *berthv1.ExplainRequest) (*berthv1.ExplainResponse, error) {
	q, err := h.Questions.AboutWorkload(ctx, request)
	if err != nil {
		return nil, err
	}
	q.Detail = engine.Detail{Node: request.GetNode(), Fixes: true}
	if !request.GetAllNodes() {
		q.Detail.MaxNodes = question.FewNodes
	}
	var (
		response *berthv1.ExplainResponse
		answers  []*engine.Explanation
	)
	if request.GetPending() != nil {
		response, answers, err = explainPending(ctx, q, request.GetPending().GetNamespace())
	} else {
		response, answers, err = explainWorkload(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	response.Report = q.ReadReport()
	for _, fix := range response.GetFixes() {
		q.NameManifest(fix.GetPatch())
	}
	if request.GetRedact() {
		q.Redact(response, answers)
	}
	return response, nil
}

func explainWorkload(ctx context.Context, q *question.Question) (*berthv1.ExplainResponse, []*engine.Explanation, error) {
	answer, err := q.Snapshot.Explain(ctx, q.Question)
	if err != nil {
		return nil, nil, failure.Invalid(err)
	}
	response, err := toproto.Explanation(q.Revision, answer)
	return response, []*engine.Explanation{answer}, err
}

func explainPending(ctx context.Context, q *question.Question, namespace string) (*berthv1.ExplainResponse, []*engine.Explanation, error) {
	if len(q.Objects)+len(q.Stored) > 0 {
		return nil, nil, failure.Invalid(errors.New("ask about a workload or about the pending pods, not both"))
	}
	groups, err := q.Snapshot.ExplainPending(ctx, namespace, q.Question)
	if err != nil {
		return nil, nil, failure.Invalid(err)
	}
	response := &berthv1.ExplainResponse{Revision: uint64(q.Revision)}
	response.Pending, err = toproto.PendingGroups(q.Revision, groups)
	return response, toproto.Each(groups, func(g *engine.PendingGroup) *engine.Explanation { return g.Explanation }), err
}
