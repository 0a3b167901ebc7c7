package server

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func consequencesMessage(c *engine.Consequences) *berthv1.WhatIfResponse {
	m := &berthv1.WhatIfResponse{
		Displaced: each(c.Displaced, decisionMessage), Created: each(c.Created, decisionMessage), Unblocked: each(c.Unblocked, decisionMessage),
		Lost: c.Lost, Stuck: c.Stuck, Deleted: c.Deleted, Notes: c.Notes, Budgets: each(c.Budgets, budgetMessage),
		UsageBefore: each(c.UsageBefore, usageMessage), UsageAfter: each(c.UsageAfter, usageMessage),
	}
	for _, data := range c.LocalData {
		m.LocalData = append(m.LocalData, &berthv1.LocalData{Pod: data.Pod, Volumes: data.Volumes})
	}
	for _, e := range c.Evictions {
		m.Evictions = append(m.Evictions, &berthv1.Eviction{Pod: e.Pod, Node: e.Node, DelaySeconds: e.DelaySeconds, Loops: e.Loops})
	}
	for _, rollout := range c.Rollouts {
		m.Rollouts = append(m.Rollouts, rolloutMessage(rollout))
	}
	return m
}

func budgetMessage(b *engine.Budget) *berthv1.Budget {
	return &berthv1.Budget{
		Name: b.Name, Verdict: berthv1.BudgetVerdict(b.Verdict),
		Wanted: int32(b.Wanted), Before: int32(b.Before), Lowest: int32(b.Lowest), After: int32(b.After),
	}
}

func usageMessage(u *engine.Usage) *berthv1.Usage {
	return &berthv1.Usage{Resource: string(u.Resource), Allocatable: u.Allocatable, Requested: u.Requested}
}

func pressuredMessage(p *engine.Pressured) *berthv1.PressuredPod {
	return &berthv1.PressuredPod{
		Pod: p.Pod, QosClass: string(p.QOSClass), Priority: p.Priority, RequestBytes: p.RequestBytes, UsageBytes: p.UsageBytes, WorstCase: p.WorstCase,
	}
}

func amountsMessage(amounts map[corev1.ResourceName]int64) map[string]int64 {
	m := make(map[string]int64, len(amounts))
	for name, amount := range amounts {
		m[string(name)] = amount
	}
	return m
}

func headroomMessage(h *engine.Headroom) *berthv1.CapacityResponse {
	m := &berthv1.CapacityResponse{
		Replicas: int32(h.Replicas), Sets: int32(h.Sets), ConsideredNodes: int32(h.Considered), FeasibleNodes: int32(h.Feasible),
		Fragments: amountsMessage(h.Fragments), DaemonRequests: amountsMessage(h.Daemons), Notes: h.Notes, UnknownNodes: h.UnknownNodes,
	}
	for _, s := range h.Shares {
		m.Shares = append(m.Shares, &berthv1.CapacityShare{
			Workload: s.Workload.String(), PerSet: int32(s.PerSet), Replicas: int32(s.Replicas), Surge: int32(s.Surge), SurgeFits: int32(s.SurgeFits),
		})
	}
	for _, z := range h.Zones {
		m.Zones = append(m.Zones, &berthv1.ZoneHeadroom{Zone: z.Name, Placed: int32(z.Placed), Room: int32(z.Room)})
	}
	return m
}

func lossMessage(l *engine.Loss) *berthv1.Loss {
	m := &berthv1.Loss{Domain: l.Domain, Nodes: int32(l.Nodes), Budgets: each(l.Budgets, budgetMessage)}
	for _, i := range l.Workloads {
		m.Workloads = append(m.Workloads, &berthv1.Impact{
			Workload: i.Workload.String(), Why: i.Why,
			Replicas: int32(i.Replicas), Lost: int32(i.Lost), Replaced: int32(i.Replaced), Stranded: int32(i.Stranded),
		})
	}
	return m
}

func rolloutMessage(r *engine.Rollout) *berthv1.Rollout {
	m := &berthv1.Rollout{
		Workload: r.Workload.String(), Completes: r.Completes, QuotaHit: r.QuotaHit, Warnings: r.Warnings,
		PeakExtraPods: int32(r.PeakPods), PeakExtraRequests: amountsMessage(r.PeakRequests),
	}
	for _, s := range r.Steps {
		m.Steps = append(m.Steps, &berthv1.RolloutStep{
			Deleted: s.Deleted, Created: each(s.Created, decisionMessage), OldPods: int32(s.Old), NewPods: int32(s.New), WaitingPods: int32(s.Waiting),
		})
	}
	for _, s := range r.Skews {
		m.Skews = append(m.Skews, &berthv1.Skew{TopologyKey: s.Key, Skew: int32(s.Skew), MaxSkew: int32(s.MaxSkew)})
	}
	for _, remedy := range r.Remedies {
		m.Remedies = append(m.Remedies, &berthv1.Remedy{Description: remedy.Description, Patch: patchMessage(remedy.Patch)})
	}
	return m
}
