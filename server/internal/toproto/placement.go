package toproto

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Placements converts the answer of Schedule.
func Placements(p *engine.Placements) *berthv1.ScheduleResponse {
	return &berthv1.ScheduleResponse{
		Verdict: Verdict(p.Judgement), Causes: Causes(p.Judgement), Decisions: Each(p.Decisions, decision), Notes: p.Notes, UnknownNodes: p.UnknownNodes,
	}
}

// Assessment converts the answer of Assess.
func Assessment(a *engine.Assessment) *berthv1.AssessResponse {
	return &berthv1.AssessResponse{
		UnknownNodes: a.UnknownNodes, Hold: holdRef(a.Hold), Unmodelled: a.Unmodelled,
		Nodes: Each(a.Nodes, func(n *engine.NodeFit) *berthv1.NodeFit {
			return &berthv1.NodeFit{Name: n.Name, Fits: n.Reasons == nil, Reasons: n.Reasons, Held: n.Held, Score: int32(n.Score)}
		}),
	}
}

var outcomes = map[engine.Outcome]berthv1.Outcome{
	engine.Placed:         berthv1.Outcome_OUTCOME_PLACED,
	engine.Unschedulable:  berthv1.Outcome_OUTCOME_UNSCHEDULABLE,
	engine.Preempts:       berthv1.Outcome_OUTCOME_PREEMPTS,
	engine.Rejected:       berthv1.Outcome_OUTCOME_REJECTED,
	engine.Gated:          berthv1.Outcome_OUTCOME_GATED,
	engine.NoScheduler:    berthv1.Outcome_OUTCOME_NO_SCHEDULER,
	engine.Withdrawn:      berthv1.Outcome_OUTCOME_WITHDRAWN,
	engine.CannotStart:    berthv1.Outcome_OUTCOME_CANNOT_START,
	engine.NotCreated:     berthv1.Outcome_OUTCOME_NOT_CREATED,
	engine.WaitsForPerson: berthv1.Outcome_OUTCOME_WAITS_FOR_PERSON,
}

func decision(d *engine.Decision) *berthv1.Decision {
	if d == nil {
		return nil
	}
	m := &berthv1.Decision{
		Pod:               d.Pod,
		Workload:          d.Workload.Brief(),
		Outcome:           outcomes[d.Outcome],
		Node:              d.Node,
		BoundNode:         d.BoundNode,
		Message:           d.Message,
		ConsideredNodes:   int32(d.Considered),
		FeasibleNodes:     int32(d.Feasible),
		QosClass:          string(d.QOSClass),
		Warnings:          d.Warnings,
		Unmodelled:        d.Unmodelled,
		PreemptionMessage: d.PreemptionMessage,
		Hold:              holdRef(d.Hold),
	}
	if p := d.Preemption; p != nil {
		m.Preemption = &berthv1.Preemption{Node: p.Node, Victims: p.Victims}
	}
	for _, r := range d.Reasons {
		m.Reasons = append(m.Reasons, &berthv1.ReasonCount{Rule: string(r.Rule), Reason: r.Reason, Nodes: int32(r.Nodes)})
	}
	for _, i := range d.Injected {
		m.Injected = append(m.Injected, &berthv1.Injection{By: i.By, Path: i.Path, Value: i.Value, ShownBy: i.ShownBy})
	}
	return m
}

func holdRef(h *engine.Hold) *berthv1.HoldRef {
	if h == nil {
		return nil
	}
	return &berthv1.HoldRef{Reservation: h.Reservation, Node: h.Node}
}

// Reservation converts a reservation, with what has become of its holds.
func Reservation(r *engine.Reservation) *berthv1.Reservation {
	return &berthv1.Reservation{Id: r.ID, ExpireTime: timestamppb.New(time.UnixMilli(r.ExpiresMillis)), Holds: Each(r.Places, Hold)}
}

// Hold converts one pod's part of a reservation.
func Hold(p *engine.Place) *berthv1.Hold {
	return &berthv1.Hold{Pod: p.Pod, Node: p.Node, State: berthv1.HoldState(p.State), Claimant: p.Claimant}
}
