package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Provisioning converts the answer of Provision, but for the pods that it does not help.
func Provisioning(p *engine.Provisioning) *berthv1.ProvisionResponse {
	m := &berthv1.ProvisionResponse{
		Verdict: Verdict(p.Judgement), Causes: Causes(p.Judgement),
		Growth: Growth(&p.Growth), Cost: p.Cost, Usage: Each(p.Waste, usage), Decisions: Each(p.Decisions, decision), Limits: p.Limits, Notes: append(p.Notes, p.Pricing...),
	}
	for _, a := range p.Add {
		m.Add = append(m.Add, &berthv1.Addition{
			Template: a.Template, Count: int32(a.Count), Price: a.Price,
			Pool: a.Pool, InstanceType: a.InstanceType, Zone: a.Zone, CapacityType: a.CapacityType, HourlyPrice: a.HourlyPrice,
		})
	}
	return m
}

// Ranking converts the answer of RankOffers.
func Ranking(r *engine.Ranking) *berthv1.RankOffersResponse {
	return &berthv1.RankOffersResponse{
		Standings: Each(r.Standings, standing), Pods: int32(r.Pods), Unmodelled: r.Unmodelled, Notes: append(r.Notes, r.Pricing...),
	}
}

func standing(s *engine.Standing) *berthv1.Standing {
	return &berthv1.Standing{Rank: int32(s.Rank), PlacedPods: int32(s.Placed), Cost: s.Cost, ZoneSiblings: int32(s.ZoneSiblings), Waste: s.Waste}
}

// Removal converts the answer of Consolidate.
func Removal(r *engine.Removal) *berthv1.ConsolidateResponse {
	m := &berthv1.ConsolidateResponse{
		Remove: r.Remove, Saving: r.Saving, Displaced: Each(r.Displaced, decision),
		HourlySaving: r.HourlySaving, MonthlySaving: r.HourlySaving * engine.HoursInAMonth, UnpricedNodes: int32(r.Unpriced),
	}
	for _, replaced := range r.Replace {
		m.Replace = append(m.Replace, &berthv1.NodeReplacement{Node: replaced.Node, With: purchase(&replaced.With), Saving: replaced.Saving})
	}
	m.Verdict, m.Causes = Judgement(r.Judgement)
	for _, kept := range r.Kept {
		m.Kept = append(m.Kept, &berthv1.KeptNode{Node: kept.Node, Why: kept.Why})
	}
	return m
}
