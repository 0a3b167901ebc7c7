package toproto

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Consequences converts the answer of WhatIf, but for its stranded pods.
func Consequences(c *engine.Consequences) *berthv1.WhatIfResponse {
	m := &berthv1.WhatIfResponse{
		Verdict: Verdict(c.Judgement), Causes: Causes(c.Judgement),
		Displaced: Each(c.Displaced, decision), Created: Each(c.Created, decision), Unblocked: Each(c.Unblocked, decision),
		Lost: c.Lost, Stuck: c.Stuck, Deleted: c.Deleted, StillPending: c.StillPending, Notes: c.Notes, Budgets: Each(c.Budgets, budget),
		UsageBefore: Each(c.UsageBefore, usage), UsageAfter: Each(c.UsageAfter, usage), Growth: Growth(&c.Growth),
	}
	for _, stay := range c.Stays {
		m.Stays = append(m.Stays, &berthv1.Stay{Pod: stay.Pod, Node: stay.Node, Why: stay.Why})
	}
	for _, data := range c.LocalData {
		m.LocalData = append(m.LocalData, &berthv1.LocalData{Pod: data.Pod, Volumes: data.Volumes})
	}
	for _, e := range c.Evictions {
		m.Evictions = append(m.Evictions, &berthv1.Eviction{Pod: e.Pod, Node: e.Node, DelaySeconds: e.DelaySeconds, Loops: e.Loops})
	}
	for _, rollout := range c.Rollouts {
		m.Rollouts = append(m.Rollouts, Rollout(rollout))
	}
	return m
}

func budget(b *engine.Budget) *berthv1.Budget {
	return &berthv1.Budget{
		Name: b.Name, Verdict: berthv1.BudgetVerdict(b.Verdict), Why: b.Why,
		Wanted: int32(b.Wanted), Before: int32(b.Before), Lowest: int32(b.Lowest), After: int32(b.After),
	}
}

func usage(u *engine.Usage) *berthv1.Usage {
	return &berthv1.Usage{Resource: string(u.Resource), Allocatable: u.Allocatable, Requested: u.Requested}
}

// PressuredPod converts a pod on a node that is short of memory.
func PressuredPod(p *engine.Pressured) *berthv1.PressuredPod {
	return &berthv1.PressuredPod{
		Pod: p.Pod, QosClass: string(p.QOSClass), Priority: p.Priority, RequestBytes: p.RequestBytes, UsageBytes: p.UsageBytes, WorstCase: p.WorstCase,
	}
}

// Headroom converts the answer of Capacity, but for what limits it.
func Headroom(h *engine.Headroom) *berthv1.CapacityResponse {
	m := &berthv1.CapacityResponse{
		Verdict: Verdict(h.Judgement), Causes: Causes(h.Judgement),
		Replicas: int32(h.Replicas), Sets: int32(h.Sets), ConsideredNodes: int32(h.Considered), FeasibleNodes: int32(h.Feasible),
		Fragments: amounts(h.Fragments), DaemonRequests: amounts(h.Daemons), Notes: h.Notes, UnknownNodes: h.UnknownNodes, Growth: Growth(&h.Growth),
		ReplicasByPreempting: int32(h.Preempting), ReplicasOverPlaceholders: int32(h.OverPlaceholders),
	}
	for _, s := range h.Shares {
		m.Shares = append(m.Shares, &berthv1.CapacityShare{
			Workload: s.Workload.Brief(), PerSet: int32(s.PerSet), Replicas: int32(s.Replicas), Surge: int32(s.Surge), SurgeFits: int32(s.SurgeFits),
		})
	}
	for _, s := range h.Stranded {
		lacking := Each(s.Lacking, func(name *corev1.ResourceName) string { return string(*name) })
		m.StrandedDevices = append(m.StrandedDevices, &berthv1.StrandedDevices{Resource: string(s.Resource), Devices: s.Devices, Nodes: int32(s.Nodes), Lacking: lacking})
	}
	for _, z := range h.Zones {
		m.Zones = append(m.Zones, &berthv1.ZoneHeadroom{Zone: z.Name, Placed: int32(z.Placed), Room: int32(z.Room)})
	}
	return m
}

// Loss converts what the failure of one zone or node would do.
func Loss(l *engine.Loss) *berthv1.Loss {
	m := &berthv1.Loss{Domain: l.Domain, Nodes: int32(l.Nodes), Budgets: Each(l.Budgets, budget), Growth: Growth(&l.Growth)}
	m.Verdict, m.Causes = Judgement(l.Judgement)
	for _, i := range l.Workloads {
		m.Workloads = append(m.Workloads, &berthv1.Impact{
			Workload: i.Workload.Brief(), Why: i.Why, Harmed: i.Harmed, Heals: i.Heals, HealSeconds: i.HealSeconds,
			Replicas: int32(i.Replicas), Lost: int32(i.Lost), Replaced: int32(i.Replaced), Stranded: int32(i.Stranded),
		})
	}
	return m
}

// Rollout converts how a workload would get to a new template.
func Rollout(r *engine.Rollout) *berthv1.Rollout {
	m := &berthv1.Rollout{
		Workload: r.Workload.Brief(), Completes: r.Completes, QuotaHit: r.QuotaHit, Warnings: r.Warnings,
		PeakExtraPods: int32(r.PeakPods), PeakExtraRequests: amounts(r.PeakRequests),
	}
	for _, s := range r.Steps {
		m.Steps = append(m.Steps, &berthv1.RolloutStep{
			Deleted: s.Deleted, Created: Each(s.Created, decision), OldPods: int32(s.Old), NewPods: int32(s.New), WaitingPods: int32(s.Waiting),
		})
	}
	for _, s := range r.Skews {
		m.Skews = append(m.Skews, &berthv1.Skew{TopologyKey: s.Key, Skew: int32(s.Skew), MaxSkew: int32(s.MaxSkew)})
	}
	for _, remedy := range r.Remedies {
		m.Remedies = append(m.Remedies, &berthv1.Remedy{Description: remedy.Description, Patch: patch(remedy.Patch)})
	}
	return m
}
