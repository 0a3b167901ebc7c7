package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

// Explanation returns nil for nil.
func Explanation(revision store.Revision, e *engine.Explanation) (*berthv1.ExplainResponse, error) {
	if e == nil {
		return nil, nil
	}
	m := &berthv1.ExplainResponse{
		Verdict: Verdict(e.Judgement), Causes: Causes(e.Judgement),
		Revision: uint64(revision), Decision: decision(e.Decision), Summary: e.Summary, Headline: e.Headline, NoFix: e.NoFix, NoNode: e.NoNode,
		Pods: int32(e.Pods), PlacedPods: int32(e.Placed), MoreNodes: berthv1.MoreNodes(e.MoreNodes),
		Notes: e.Notes, UnknownNodes: e.UnknownNodes, Limits: e.Limits,
		Nodes: Each(e.Nodes, nodeVerdict),
		NodeGroups: Each(e.Groups, func(g *engine.NodeGroup) *berthv1.NodeGroup {
			return &berthv1.NodeGroup{Count: int32(g.Count), Nodes: g.Nodes, Rejections: Each(g.Rejections, rejection)}
		}),
		Funnel: Each(e.Funnel, func(s *engine.FunnelStep) *berthv1.FunnelStep {
			return &berthv1.FunnelStep{Clause: clause(&s.Clause), Remaining: int32(s.Remaining), PassingAlone: int32(s.Alone)}
		}),
		Conflicts: Each(e.Conflicts, func(c *engine.Conflict) *berthv1.Conflict {
			return &berthv1.Conflict{Clauses: Each(c.Clauses, clause), Contradiction: c.Contradiction}
		}),
	}
	for i := range e.Fixes {
		proven, err := fix(&e.Fixes[i])
		if err != nil {
			return nil, err
		}
		m.Fixes = append(m.Fixes, proven)
	}
	return m, nil
}

// PendingGroups converts the explanations of pods that are alike.
func PendingGroups(revision store.Revision, groups []engine.PendingGroup) (messages []*berthv1.PendingGroup, err error) {
	for _, group := range groups {
		explanation, err := Explanation(revision, group.Explanation)
		if err != nil {
			return nil, err
		}
		messages = append(messages, &berthv1.PendingGroup{Workload: group.Workload.Brief(), Pods: group.Pods, Explanation: explanation})
	}
	return messages, nil
}

func nodeVerdict(v *engine.NodeVerdict) *berthv1.NodeVerdict {
	m := &berthv1.NodeVerdict{Name: v.Name, Total: int32(v.Total), Scores: make(map[string]int32, len(v.Scores))}
	for rule, score := range v.Scores {
		m.Scores[string(rule)] = int32(score)
	}
	m.Rejections = Each(v.Rejections, rejection)
	return m
}

func rejection(r *engine.Rejection) *berthv1.Rejection {
	return &berthv1.Rejection{Rule: string(r.Rule), Reasons: r.Reasons, Facts: r.Facts}
}

func clause(c *engine.Clause) *berthv1.Clause {
	return &berthv1.Clause{Rule: string(c.Rule), Path: c.Path, Text: c.Text}
}

func patch(p *engine.Patch) *berthv1.Patch {
	if p == nil {
		return nil
	}
	return &berthv1.Patch{Target: ref(p.Target), Json: p.JSON, Recreate: p.Recreate, Submitted: p.Submitted, StalePod: p.StalePod, ManagedBy: p.ManagedBy}
}

func edit(e *engine.Edit) *berthv1.Edit {
	m := &berthv1.Edit{Kind: berthv1.EditKind(e.Kind), Description: e.Description, Isolation: e.Isolation, Command: e.Command}
	for _, command := range e.Commands {
		m.Commands = append(m.Commands, &berthv1.Command{Arguments: command.Arguments, Input: command.Input})
	}
	return m
}

func fix(f *engine.Fix) (*berthv1.Fix, error) {
	m := &berthv1.Fix{
		Node: f.Node, FeasibleNodes: int32(f.Feasible), OpenedNodes: f.Opened, PlacedPods: int32(f.Placed), Pods: int32(f.Pods),
		Edits: Each(f.Edits, edit), Cost: f.Cost, CostClass: berthv1.CostClass(f.CostClass),
	}
	m.Patch = patch(f.Patch)
	for _, record := range f.Changes {
		object, err := Object(record)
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
