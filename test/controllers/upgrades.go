package controllers

import (
	"context"
	"fmt"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// The ways in which an upgrade ends.
const (
	Completes = "completes"
	Blocks    = "blocks"
	Harms     = "completes, and a workload lacks pods"
)

// TryUpgrade replaces nodes in a real cluster, and returns how that ended. It is an error unless
// Berth said so of its export, and named the node at which it blocks.
func (j *Judge) TryUpgrade(ctx context.Context, s *scenario.Scenario, timing int) (string, error) {
	run, err := j.play(ctx, s, timing)
	if err != nil {
		return "", err
	}
	c, err := run.Case()
	if err != nil {
		return "", err
	}
	answer, err := c.Upgrade(ctx)
	if err != nil {
		return "", err
	}
	actual, said, saidAt := Completes, Completes, ""
	for _, f := range fatesOf(run) {
		if f.Kind != scenario.DaemonSet && len(in(f.after, recorded.Running)) < len(in(f.before, recorded.Running)) {
			actual = Harms
		}
	}
	if run.BlockedAt != "" {
		actual = Blocks
	}
	if len(answer.Blocked) > 0 {
		said, saidAt = Blocks, answer.Blocked[0].Node
	} else if answer.Verdict != engine.Yes {
		said = Harms
	}
	if said != actual || saidAt != run.BlockedAt {
		return actual, fmt.Errorf("Berth says that it %s %s %+v %+v, and it %s %s: %v", said, saidAt, answer.Causes, answer.Blocked, actual, run.BlockedAt, recorded.Count(run.Action, run.After.Pods))
	}
	return actual, nil
}
