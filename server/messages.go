package server

import (
	"strings"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

func each[From, To any](from []From, convert func(*From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(&from[i])
	}
	return to
}

func refMessage(key manifest.Key) *berthv1.ObjectRef {
	return &berthv1.ObjectRef{Kind: string(key.Kind), Namespace: key.Namespace, Name: key.Name}
}

// optionalRef returns nil for the zero key.
func optionalRef(key *manifest.Key) *berthv1.ObjectRef {
	if key.Kind == "" {
		return nil
	}
	return refMessage(*key)
}

// validText mends text from outside, as protobuf refuses a string that is not UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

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
		Hold:              holdMessage(d.Hold),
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

func holdMessage(h *engine.Hold) *berthv1.HoldRef {
	if h == nil {
		return nil
	}
	return &berthv1.HoldRef{Reservation: h.Reservation, Node: h.Node}
}

func verdictMessage(v *engine.NodeVerdict) *berthv1.NodeVerdict {
	m := &berthv1.NodeVerdict{Name: v.Name, Total: int32(v.Total), Scores: make(map[string]int32, len(v.Scores))}
	for rule, score := range v.Scores {
		m.Scores[string(rule)] = int32(score)
	}
	m.Rejections = each(v.Rejections, rejectionMessage)
	return m
}

func rejectionMessage(r *engine.Rejection) *berthv1.Rejection {
	return &berthv1.Rejection{Rule: string(r.Rule), Reasons: r.Reasons, Facts: r.Facts}
}

func clauseMessage(c *engine.Clause) *berthv1.Clause {
	return &berthv1.Clause{Rule: string(c.Rule), Path: c.Path, Text: c.Text}
}

func explanationMessage(revision store.Revision, e *engine.Explanation) (*berthv1.ExplainResponse, error) {
	if e == nil {
		return nil, nil
	}
	m := &berthv1.ExplainResponse{
		Revision: uint64(revision), Decision: decisionMessage(e.Decision), Summary: e.Summary,
		Pods: int32(e.Pods), PlacedPods: int32(e.Placed), MoreNodes: berthv1.MoreNodes(e.MoreNodes),
		Notes: e.Notes, UnknownNodes: e.UnknownNodes, Limits: e.Limits,
		Nodes: each(e.Nodes, verdictMessage),
		NodeGroups: each(e.Groups, func(g *engine.NodeGroup) *berthv1.NodeGroup {
			return &berthv1.NodeGroup{Count: int32(g.Count), Nodes: g.Nodes, Rejections: each(g.Rejections, rejectionMessage)}
		}),
		Funnel: each(e.Funnel, func(s *engine.FunnelStep) *berthv1.FunnelStep {
			return &berthv1.FunnelStep{Clause: clauseMessage(&s.Clause), Remaining: int32(s.Remaining), PassingAlone: int32(s.Alone)}
		}),
		Conflicts: each(e.Conflicts, func(c *engine.Conflict) *berthv1.Conflict {
			return &berthv1.Conflict{Clauses: each(c.Clauses, clauseMessage), Contradiction: c.Contradiction}
		}),
	}
	for i := range e.Fixes {
		fix, err := fixMessage(&e.Fixes[i])
		if err != nil {
			return nil, err
		}
		m.Fixes = append(m.Fixes, fix)
	}
	return m, nil
}

func groupMessages(revision store.Revision, groups []engine.PendingGroup) (messages []*berthv1.PendingGroup, err error) {
	for _, group := range groups {
		explanation, err := explanationMessage(revision, group.Explanation)
		if err != nil {
			return nil, err
		}
		messages = append(messages, &berthv1.PendingGroup{Workload: group.Workload.String(), Pods: group.Pods, Explanation: explanation})
	}
	return messages, nil
}

func patchMessage(p *engine.Patch) *berthv1.Patch {
	if p == nil {
		return nil
	}
	return &berthv1.Patch{Target: refMessage(p.Target), Json: p.JSON, Recreate: p.Recreate, Submitted: p.Submitted, StalePod: p.StalePod}
}

func fixMessage(f *engine.Fix) (*berthv1.Fix, error) {
	m := &berthv1.Fix{
		Node: f.Node, FeasibleNodes: int32(f.Feasible), OpenedNodes: f.Opened, PlacedPods: int32(f.Placed), Pods: int32(f.Pods),
		Edits: each(f.Edits, func(e *engine.Edit) *berthv1.Edit {
			return &berthv1.Edit{Kind: berthv1.EditKind(e.Kind), Description: e.Description, Isolation: e.Isolation, Command: e.Command}
		}),
	}
	m.Patch = patchMessage(f.Patch)
	for _, record := range f.Changes {
		object, err := objectMessage(record)
		if err != nil {
			return nil, err
		}
		change := &berthv1.Change{Change: &berthv1.Change_Delete{Delete: object.GetRef()}}
		if record.Data != nil {
			change.Change = &berthv1.Change_Put{Put: &berthv1.Manifest{Content: &berthv1.Manifest_Text{Text: object.GetJson()}}}
		}
		m.Changes = append(m.Changes, change)
	}
	return m, nil
}
