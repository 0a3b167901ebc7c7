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
	q.Detail = engine.Detail{Node: request.GetNode(), Fixes: true, Try: int(request.GetTryFix())}
	if !request.GetAllNodes() {
		q.Detail.MaxNodes = question.FewNodes
	}
	var response *berthv1.ExplainResponse
	if request.GetPending() != nil {
		response, err = explainPending(ctx, q, request.GetPending().GetNamespace())
	} else {
		response, err = explainWorkload(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	response.Report = q.ReadReport()
	for _, fix := range response.GetFixes() {
		q.NameManifest(fix.GetPatch())
	}
	return response, nil
}

func explainWorkload(ctx context.Context, q *question.Question) (*berthv1.ExplainResponse, error) {
	answer, err := q.Snapshot.Explain(ctx, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	return toproto.Explanation(q.Revision, answer)
}

func explainPending(ctx context.Context, q *question.Question, namespace string) (*berthv1.ExplainResponse, error) {
	if len(q.Objects)+len(q.Stored) > 0 {
		return nil, failure.Invalid(errors.New("ask about a workload or about the pending pods, not both"))
	}
	if q.Detail.Try != 0 {
		return nil, failure.Invalid(errors.New("to try a fix, ask about one of the pending pods"))
	}
	groups, err := q.Snapshot.ExplainPending(ctx, namespace, q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := &berthv1.ExplainResponse{Revision: uint64(q.Revision)}
	response.Pending, err = toproto.PendingGroups(q.Revision, groups)
	response.Verdict, response.Causes = toproto.Judgement(engine.JudgePending(groups))
	return response, err
}
