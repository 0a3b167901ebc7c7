package server

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func each[From, To any](from []From, convert func(*From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(&from[i])
	}
	return to
}

var outcomes = map[engine.Outcome]berthv1.Outcome{
	engine.Placed:        berthv1.Outcome_OUTCOME_PLACED,
	engine.Unschedulable: berthv1.Outcome_OUTCOME_UNSCHEDULABLE,
	engine.Preempts:      berthv1.Outcome_OUTCOME_PREEMPTS,
	engine.Rejected:      berthv1.Outcome_OUTCOME_REJECTED,
	engine.Gated:         berthv1.Outcome_OUTCOME_GATED,
	engine.NoScheduler:   berthv1.Outcome_OUTCOME_NO_SCHEDULER,
	engine.Withdrawn:     berthv1.Outcome_OUTCOME_WITHDRAWN,
}

func decisionMessage(d *engine.Decision) *berthv1.Decision {
	if d == nil {
		return nil
	}
	m := &berthv1.Decision{
		Pod:               d.Pod,
		Workload:          d.Workload.String(),
		Outcome:           outcomes[d.Outcome],
		Node:              d.Node,
		Message:           d.Message,
		ConsideredNodes:   int32(d.Considered),
		FeasibleNodes:     int32(d.Feasible),
		QosClass:          string(d.QOSClass),
		Warnings:          d.Warnings,
		Unmodelled:        d.Unmodelled,
		PreemptionMessage: d.PreemptionMessage,
	}
	if p := d.Preemption; p != nil {
		m.Preemption = &berthv1.Preemption{Node: p.Node, Victims: p.Victims}
	}
	for _, r := range d.Reasons {
		m.Reasons = append(m.Reasons, &berthv1.ReasonCount{Rule: string(r.Rule), Reason: r.Reason, Nodes: int32(r.Nodes)})
	}
	for _, i := range d.Injected {
		m.Injected = append(m.Injected, &berthv1.Injection{By: i.By, Path: i.Path, Value: i.Value})
	}
	return m
}

func verdictMessage(v *engine.NodeVerdict) *berthv1.NodeVerdict {
	m := &berthv1.NodeVerdict{Name: v.Name, Total: int32(v.Total), Scores: make(map[string]int32, len(v.Scores))}
	for rule, score := range v.Scores {
		m.Scores[string(rule)] = int32(score)
	}
	for _, r := range v.Rejections {
		m.Rejections = append(m.Rejections, &berthv1.Rejection{Rule: string(r.Rule), Reasons: r.Reasons})
	}
	return m
}
