package controllers

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/live"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// TryRelease applies a release to a real cluster, and returns the verdict that the gate gave
// on its export. It is an error unless the workloads that it fails are those that suffer.
func (j *Judge) TryRelease(ctx context.Context, s *scenario.Scenario, timing int) (engine.Verdict, error) {
	run, err := j.play(ctx, s, timing)
	if err != nil {
		return 0, err
	}
	c, err := run.Case()
	if err != nil {
		return 0, err
	}
	answer, err := c.Gate(ctx)
	if err != nil {
		return 0, err
	}
	var failed, why []string
	for _, w := range answer.Workloads {
		if w.Verdict == engine.No {
			failed, why = append(failed, path.Base(w.Name)), append(why, w.Findings[0].Message)
		}
	}
	suffered := sufferersOf(s, run)
	slices.Sort(failed)
	if !slices.Equal(failed, suffered) {
		return answer.Verdict, fmt.Errorf("the gate fails %v %q, and what suffers is %v: %v", failed, why, suffered, recorded.Count(run.Action, run.After.Pods))
	}
	return answer.Verdict, nil
}

// sufferersOf works from the real cluster alone. A workload suffers if its rollout does not
// finish, or if it lacks more pods than before. One that has preempted a sufferer counts too.
func sufferersOf(before *scenario.Scenario, r *live.Run) (names []string) {
	for _, f := range fatesOf(r) {
		was := before.Workload(f.Name)
		lacked, lacks := int(was.Replicas)-len(in(f.before, recorded.Running)), int(f.Replicas)-len(in(f.after, recorded.Running))
		if f.Kind == scenario.DaemonSet {
			lacked, lacks = int(f.daemonsMissing(r.Before)), int(f.daemonsMissing(r.After))
		}
		if was.Late {
			lacked = 0
		}
		if f.Template != was.Template && !f.rolledOut() || lacks > lacked {
			names = append(names, f.Name)
		}
	}
	for _, w := range r.Scenario.Workloads {
		if len(r.Preempted) > 0 && slices.Contains(names, w.Outranks) && !slices.Contains(names, w.Name) {
			names = append(names, w.Name)
		}
	}
	slices.Sort(names)
	return names
}
