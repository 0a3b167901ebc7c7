package handlers

import (
	"context"
	"errors"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/toproto"
)

// Provision plans the nodes to add.
func (h *WhatIfService) Provision(ctx context.Context, request *berthv1.ProvisionRequest) (*berthv1.ProvisionResponse, error) {
	q, err := h.Questions.About(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	q.Admitted = request.GetAdmitted()
	templates, err := fromproto.ReadAll(&q.Input, request.GetTemplates(), engine.ReadWorkload)
	if err != nil {
		return nil, err
	}
	if len(templates) == 0 && len(request.GetTemplates()) > 0 {
		return nil, failure.Invalid(errors.New("the templates have no Node among them"))
	}
	plan, err := q.Snapshot.Provision(ctx, q.Question, templates)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Provisioning(plan)
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	response.Unhelped, err = toproto.PendingGroups(q.Revision, plan.Unhelped)
	return response, err
}

// RankOffers orders an autoscaler's choices.
func (h *WhatIfService) RankOffers(ctx context.Context, request *berthv1.RankOffersRequest) (*berthv1.RankOffersResponse, error) {
	q, err := h.Questions.About(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	q.Admitted = request.GetAdmitted()
	offers, err := q.Offers(request.GetOffers())
	if err != nil {
		return nil, err
	}
	ranking, err := q.Snapshot.RankOffers(ctx, q.Question, offers)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Ranking(ranking)
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	return response, nil
}

// Consolidate finds the nodes that could go.
func (h *WhatIfService) Consolidate(ctx context.Context, request *berthv1.ConsolidateRequest) (*berthv1.ConsolidateResponse, error) {
	q, err := h.Questions.About(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	removal, err := q.Snapshot.Consolidate(ctx, fromproto.Selection(request.GetNodes()), q.Question)
	if err != nil {
		return nil, q.Failure(err)
	}
	response := toproto.Removal(removal)
	response.Revision, response.Report = uint64(q.Revision), q.ReadReport()
	return response, nil
}
