package server

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) Provision(ctx context.Context, request *berthv1.ProvisionRequest) (*berthv1.ProvisionResponse, error) {
	q, err := h.question(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	q.Admitted = request.GetAdmitted()
	templates, err := readAll(&q.input, request.GetTemplates(), engine.ReadWorkload)
	if err != nil {
		return nil, err
	}
	if len(templates) == 0 && len(request.GetTemplates()) > 0 {
		return nil, invalid(errors.New("the templates have no Node among them"))
	}
	plan, err := q.snapshot.Provision(ctx, q.Question, templates)
	if err != nil {
		return nil, invalid(err)
	}
	response := &berthv1.ProvisionResponse{
		Revision: uint64(q.revision), Cost: plan.Cost, Usage: each(plan.Waste, usageMessage), Decisions: each(plan.Decisions, decisionMessage),
		Limits: plan.Limits, Report: q.reportMessage(), Notes: append(plan.Notes, plan.Pricing...),
	}
	for _, a := range plan.Add {
		response.Add = append(response.Add, &berthv1.Addition{Template: a.Template, Count: int32(a.Count), Price: a.Price})
	}
	response.Unhelped, err = groupMessages(q.revision, plan.Unhelped)
	return response, err
}

func (h *handlers) RankOffers(ctx context.Context, request *berthv1.RankOffersRequest) (*berthv1.RankOffersResponse, error) {
	q, err := h.question(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	q.Admitted = request.GetAdmitted()
	offers := make([]engine.Offer, len(request.GetOffers()))
	for i, offer := range request.GetOffers() {
		objects, err := read(&q.input, offer.GetTemplate(), engine.ReadWorkload)
		if err != nil {
			return nil, err
		}
		if offers[i].Count = int(offer.GetCount()); len(objects) == 1 {
			offers[i].Template, _ = objects[0].(*corev1.Node)
		}
		if offers[i].Template == nil {
			return nil, invalid(fmt.Errorf("offers[%d].template must be one Node", i))
		}
	}
	ranking, err := q.snapshot.RankOffers(ctx, q.Question, offers)
	if err != nil {
		return nil, invalid(err)
	}
	return &berthv1.RankOffersResponse{
		Revision: uint64(q.revision), Standings: each(ranking.Standings, standingMessage), Pods: int32(ranking.Pods),
		Unmodelled: ranking.Unmodelled, Report: q.reportMessage(), Notes: append(ranking.Notes, ranking.Pricing...),
	}, nil
}

func standingMessage(s *engine.Standing) *berthv1.Standing {
	return &berthv1.Standing{Rank: int32(s.Rank), PlacedPods: int32(s.Placed), Cost: s.Cost, ZoneSiblings: int32(s.ZoneSiblings), Waste: s.Waste}
}

func (h *handlers) Consolidate(ctx context.Context, request *berthv1.ConsolidateRequest) (*berthv1.ConsolidateResponse, error) {
	q, err := h.question(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	removal, err := q.snapshot.Consolidate(ctx, selectionOf(request.GetNodes()), q.Question)
	if err != nil {
		return nil, invalid(err)
	}
	response := &berthv1.ConsolidateResponse{
		Revision: uint64(q.revision), Remove: removal.Remove, Saving: removal.Saving,
		Displaced: each(removal.Displaced, decisionMessage), Report: q.reportMessage(),
	}
	for _, kept := range removal.Kept {
		response.Kept = append(response.Kept, &berthv1.KeptNode{Node: kept.Node, Why: kept.Why})
	}
	return response, nil
}
