package toproto

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Placements converts the answer of Schedule.
func Placements(p *engine.Placements) *berthv1.ScheduleResponse {
	return &berthv1.ScheduleResponse{
		Verdict: Verdict(p.Judgement), Causes: Causes(p.Judgement), Decisions: decisions(p.Decisions), Notes: p.Notes, UnknownNodes: p.UnknownNodes,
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

// decisions converts a list, in which replicas share the parts that they share in the engine.
func decisions(list []engine.Decision) []*berthv1.Decision {
	messages := make([]*berthv1.Decision, len(list))
	for i := range list {
		d := &list[i]
		if i == 0 || d.Workload != list[i-1].Workload || !same(d.Reasons, list[i-1].Reasons) || !same(d.Injected, list[i-1].Injected) {
			messages[i] = decision(d)
			continue
		}
		m, before := unshared(d), messages[i-1]
		m.Workload, m.Reasons, m.Injected = before.GetWorkload(), before.GetReasons(), before.GetInjected()
		messages[i] = m
	}
	return messages
}

func same[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

func decision(d *engine.Decision) *berthv1.Decision {
	if d == nil {
		return nil
	}
	m := unshared(d)
	m.Workload = d.Workload.Brief()
	for _, r := range d.Reasons {
		m.Reasons = append(m.Reasons, &berthv1.ReasonCount{Rule: string(r.Rule), Reason: r.Reason, Nodes: int32(r.Nodes)})
	}
	for _, i := range d.Injected {
		m.Injected = append(m.Injected, &berthv1.Injection{By: i.By, Path: i.Path, Value: i.Value, ShownBy: i.ShownBy})
	}
	return m
}

// unshared converts all of a decision but the parts that replicas share.
func unshared(d *engine.Decision) *berthv1.Decision {
	m := &berthv1.Decision{
		Pod:               d.Pod,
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
	for _, device := range d.Devices {
		m.Devices = append(m.Devices, &berthv1.AllocatedDevice{Claim: device.Claim, Request: device.Request, Driver: device.Driver, Pool: device.Pool, Device: device.Device})
	}
	if p := d.Preemption; p != nil {
		m.Preemption = &berthv1.Preemption{Node: p.Node, Victims: p.Victims}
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
