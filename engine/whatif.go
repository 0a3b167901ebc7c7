package engine

import (
	"context"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The parts of the answers below. The API's messages describe them.
type (
	// Usage is one resource over some nodes.
	Usage = whatif.Usage
	// Budget is a disruption budget that changes run into.
	Budget = whatif.Budget
	// Pressured is a pod on a node that is short of memory.
	Pressured = whatif.Pressured
	// Loss is what the failure of one zone or node would do.
	Loss = whatif.Loss
	// Rollout is how a workload would get to a new template.
	Rollout = whatif.Rollout
	// Patch is a JSON patch to a workload.
	Patch = fixes.Patch
)

// RolloutTiming is what a rollout's steps assume.
const RolloutTiming = whatif.Timing

// ByNode asks Resilience to fail each node by itself.
const ByNode = whatif.ByNode

// Consequences is the answer of WhatIf.
type Consequences struct {
	Judgement
	whatif.Effects
	// Stranded explains the displaced and created pods that do not run.
	Stranded []PendingGroup
	// UsageBefore and UsageAfter are over the nodes in service.
	UsageBefore, UsageAfter []Usage

	after *Snapshot
}

// Snapshot returns the cluster when all has settled.
func (c *Consequences) Snapshot() *Snapshot { return c.after }

// WhatIf plays changes out. q gives the options, and no workload.
func (s *Snapshot) WhatIf(ctx context.Context, changes []Change, q Question) (*Consequences, error) {
	ss, err := s.newSession(q)
	if err == nil {
		changes, err = ss.submitAll(changes)
	}
	if err != nil {
		return nil, err
	}
	result, err := ss.world().Run(ctx, changes, true)
	if err != nil {
		return nil, err
	}
	c := &Consequences{Judgement: Combine(result.Judge(ss.namer), ss.doubts()), Effects: result.Effects, after: &Snapshot{*result.After}}
	c.Notes = append(c.Notes, ss.Notes...)
	for _, warning := range ss.warnings {
		c.Notes = append(c.Notes, words.Of(warning).For(ss.namer))
	}
	c.UsageBefore = whatif.UsageOf(ss.base, whatif.InService(ss.base))
	c.UsageAfter = whatif.UsageOf(result.After, whatif.InService(result.After))
	c.Stranded, err = ss.explainFailures(ctx, result.Aftermath)
	if err != nil {
		return nil, err
	}
	applied := map[manifest.Key]bool{}
	for _, change := range changes {
		for _, object := range change.Objects {
			applied[manifest.KeyOf(object)] = true
		}
	}
	for _, group := range c.Stranded {
		ss.aimPatches(group, result.After, applied[group.Workload])
	}
	return c, nil
}

// aimPatches points a group's fixes at what the user has. They were found in a
// cluster whose new ReplicaSets and pending pods exist only in the simulation.
func (ss *session) aimPatches(group PendingGroup, after *cluster.Snapshot, submitted bool) {
	for _, fix := range group.Explanation.Fixes {
		patch := fix.Patch
		if patch == nil {
			continue
		}
		if object := after.Object(group.Workload); object != nil && workload.Is(object) && patch.Target.Kind == manifest.Pod && patch.Target != group.Workload {
			patch.Lift(object, workload.In(after, object).Locate("spec")) // the pod was refused, and so does not exist
		}
		if traits := workload.TraitsOf(group.Workload.Kind); traits.Rolls && traits.Through == patch.Target.Kind {
			patch.Target = group.Workload
		}
		patch.Submitted = submitted && patch.Target == group.Workload
		if pod := ss.base.Pod(patch.Target.Namespace + "/" + patch.StalePod); pod == nil || pod.Node != "" {
			patch.StalePod = ""
		}
	}
}

// MemoryPressure returns a node's pods in the order that its kubelet would evict
// them. usage gives quantities by "namespace/name"; a pod without is at its limit.
func (s *Snapshot) MemoryPressure(node string, usage map[string]string) ([]Pressured, error) {
	return whatif.MemoryPressure(&s.state, node, usage)
}

// Headroom is the answer of Capacity.
type Headroom struct {
	Remarks
	*whatif.Capacity
	// Growth is the nodes that the pools would add, which the count includes.
	Growth Growth
	// Limiting explains the first replica that does not fit. It is nil if 150,000 do.
	Limiting *Explanation
}

// Capacity counts how many more replicas of a workload fit, by placing them.
func (s *Snapshot) Capacity(ctx context.Context, q Question) (*Headroom, error) {
	ss, err := s.read(q)
	if err != nil {
		return nil, err
	}
	w := ss.world()
	var growth Growth
	if w.Autoscale && len(q.Candidates) == 0 {
		if w.Base, growth, err = w.Grown(ctx, ss.subjects, workload.MaxPods); err != nil {
			return nil, err
		}
	}
	w.Options, w.Options.NoPreemption = ss.optionsOn(w.Base), true
	capacity, left, err := w.Capacity(ctx, ss.subjects)
	if err != nil {
		return nil, err
	}
	capacity.Judgement = Combine(capacity.Judgement, ss.doubts())
	for _, subject := range ss.subjects {
		if counted := workload.Counted(ss.base, subject.Object); !counted.Empty() {
			ss.note(counted)
		}
		reach, err := w.Reach(ctx, subject.Object)
		if err != nil {
			return nil, err
		}
		if reach != nil {
			ss.note(reach.Words())
		}
	}
	h := &Headroom{Remarks: ss.Remarks, Capacity: capacity, Growth: growth}
	if len(left.Failures) > 0 {
		if h.Limiting = ss.refused(left.Failures[0].Workload); h.Limiting != nil {
			return h, nil
		}
		limit := ss.about([]manifest.Object{left.Failures[0].Object})
		limit.copies = true
		h.Limiting, err = (&Snapshot{*left.After}).Explain(ctx, limit)
	}
	return h, err
}

// Resilience fails in turn the nodes that share each value of a label, or each
// node if key is ByNode. It hands the losses to report some at a time, with how
// many there are in all. q gives the options, and no workload.
func (s *Snapshot) Resilience(ctx context.Context, key string, q Question, report func(losses []Loss, total int) error) error {
	ss, err := s.newSession(q)
	if err != nil {
		return err
	}
	return ss.world().Resilience(ctx, key, report)
}

// Progress is the answer of Rollout.
type Progress struct {
	Remarks
	*Rollout
	// Stalled explains the pod that it waits for, or is nil if it completes.
	Stalled *Explanation
}

// Rollout steps one Deployment, StatefulSet or DaemonSet from the pods that it has
// to its template.
func (s *Snapshot) Rollout(ctx context.Context, q Question) (*Progress, error) {
	ss, err := s.read(q)
	if err != nil {
		return nil, err
	}
	var rolling []workload.Subject
	for _, subject := range ss.subjects {
		if len(ss.subjects) == 1 || workload.TraitsOf(manifest.KindOf(subject.Object)).Rolls {
			rolling = append(rolling, subject)
		} else {
			ss.note(words.Say("%s has no rollouts, and is left out; a what-if can apply it too", manifest.KeyOf(subject.Object)))
		}
	}
	if len(rolling) != 1 {
		return nil, words.Errorf("a rollout is of one Deployment, StatefulSet or DaemonSet; to apply several workloads at once, ask a what-if")
	}
	object := rolling[0].Object.DeepCopyObject().(manifest.Object)
	if q.Replicas != nil {
		if _, scales := workload.Of(object).Replicas(); !scales {
			return nil, words.Errorf("%s has no number of replicas to set", manifest.KeyOf(object))
		}
		workload.Of(object).Scale(*q.Replicas)
	}
	if e := ss.refused(manifest.KeyOf(object)); e != nil {
		return &Progress{ss.Remarks, &Rollout{Judgement: e.Judgement, Workload: e.Decision.Workload}, e}, nil
	}
	rollout, left, err := ss.world().Rollout(ctx, object)
	if err != nil {
		return nil, err
	}
	rollout.Judgement = Combine(rollout.Judgement, ss.doubts())
	p := &Progress{Remarks: ss.Remarks, Rollout: rollout}
	for _, remedy := range rollout.Remedies {
		remedy.Patch.Submitted = !rolling[0].Stored
	}
	if !rollout.Completes {
		groups, err := ss.explainFailures(ctx, left)
		if err != nil {
			return nil, err
		}
		ss.aimPatches(groups[0], left.After, !rolling[0].Stored)
		p.Stalled = groups[0].Explanation
	}
	return p, nil
}
