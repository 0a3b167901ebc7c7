package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// harm is the pods of one workload that do not run in the end.
type harm struct {
	key      manifest.Key
	failures []whatif.Failure
}

// harmsOf leaves out placeholders, which are there to be preempted.
func harmsOf(before *cluster.Snapshot, result *whatif.Result) (harms []*harm) {
	failures := slices.Clone(result.Failures)
	for _, path := range result.Lost {
		d := schedule.Decision{Pod: path, Workload: manifest.ParseKey("Pod/" + path), Outcome: schedule.NotCreated}
		d.Message = words.Say("it is preempted, and has no controller to replace it").String()
		failures = append(failures, whatif.Failure{Decision: d})
	}
	byKey := map[manifest.Key]*harm{}
	for _, f := range failures {
		if pod := before.Pod(f.Pod); pod != nil && pod.Node != "" && workload.IsPlaceholder(pod) {
			continue
		}
		if byKey[f.Workload] == nil {
			byKey[f.Workload] = &harm{key: f.Workload}
			harms = append(harms, byKey[f.Workload])
		}
		byKey[f.Workload].failures = append(byKey[f.Workload].failures, f)
	}
	return harms
}

// judge enters what came of one stage.
func (g *gate) judge(world whatif.World, result *whatif.Result) error {
	for _, note := range result.Notes {
		g.note(words.Say("%s", words.Worded(note)))
	}
	var caused []*harm
	left := whatif.Aftermath{After: result.After}
	for _, h := range harmsOf(world.Base, result) {
		already, err := g.failuresWithout(h.key)
		switch {
		case err != nil:
			return err
		case len(h.failures) > already:
			caused = append(caused, h)
			if g.knows(h.key.Namespace) {
				left.Failures = append(left.Failures, h.failures...)
			}
		case g.entries[h.key] != nil:
			g.entries[h.key].inform(alreadyFailing, words.Say("%s would not run, with or without the release: %s",
				words.Count(len(h.failures), "pod"), words.Worded(h.failures[0].Message)))
		}
	}
	advice, err := g.Explain(left)
	if err != nil {
		return err
	}
	for _, h := range caused {
		if err := g.blame(world, result, h, advice[h.key]); err != nil {
			return err
		}
	}
	g.count(world.Base, result, caused)
	return nil
}

// failuresWithout counts a workload's pods that would not run if the release left it as it is.
// Those of an old template are no excuse for a new one's.
func (g *gate) failuresWithout(key manifest.Key) (int, error) {
	var (
		result  *whatif.Result
		err     error
		w, live = g.entries[key], g.World.Base.Object(key)
	)
	switch {
	case w != nil && (w.Change == Scaled || w.Change == Unchanged) && key.Kind != manifest.Pod:
		change := whatif.Change{Action: whatif.Apply, Objects: []manifest.Object{live}}
		result, err = g.World.Run(g.ctx, []whatif.Change{change}, true)
	case w != nil && w.Change != Affected:
		return 0, nil
	default:
		result, err = g.without()
	}
	if err != nil {
		return 0, err
	}
	for _, h := range harmsOf(g.World.Base, result) {
		if h.key == key {
			return len(h.failures), nil
		}
	}
	return 0, nil
}

// without returns what becomes of the cluster by itself.
func (g *gate) without() (_ *whatif.Result, err error) {
	if g.untouched == nil {
		g.untouched, err = g.World.Run(g.ctx, nil, true)
	}
	return g.untouched, err
}

func (g *gate) blame(world whatif.World, result *whatif.Result, h *harm, advice Advice) error {
	w, first := g.entry(h.key), &h.failures[0]
	why, pods := words.Worded(cmp.Or(advice.Why, first.Message)), words.Count(len(h.failures), "pod")
	stalls := slices.ContainsFunc(result.Rollouts, func(r *whatif.Rollout) bool { return r.Workload == h.key && !r.Completes })
	if pod := world.Base.Pod(first.Pod); w.Change == Affected && pod != nil && pod.Node != "" {
		w.fail(displaced, first.Outcome.Failure(), len(h.failures), words.Say("%s would be preempted, and not run again. %s", pods, why), nil)
		return nil
	}
	w.doubt(first.Unknowns)
	if !stalls {
		w.fail(podsDoNotRun, first.Outcome.Failure(), len(h.failures), words.Say("%s would not run. %s", pods, why), advice.Fix)
		return nil
	}
	// A rollout that lacks only the room to surge needs no smaller pods, and no more nodes.
	remedies, err := world.Remedies(g.ctx, result.After.Object(h.key), *first)
	if len(remedies) > 0 {
		remedies[0].Patch.Submitted = true
		advice.Fix = &fixes.Fix{Edits: []fixes.Edit{{Kind: fixes.EditPod, Description: remedies[0].Description}}, Patch: remedies[0].Patch}
		advice.Fix.Cost, advice.Fix.CostClass = words.Say("a change to how it rolls out, from now on").String(), fixes.Little
	}
	w.fail(rolloutStalls, verdict.RolloutStalls, 1, words.Say("its rollout stalls. %s", why), advice.Fix)
	return err
}

// count enters the new pods, with what is not judged of them and whom they preempt.
func (g *gate) count(before *cluster.Snapshot, result *whatif.Result, caused []*harm) {
	decisions := slices.Clone(result.Created)
	for _, rollout := range result.Rollouts {
		for _, step := range rollout.Steps {
			decisions = append(decisions, step.Created...)
		}
		for _, text := range rollout.Warnings {
			g.entry(rollout.Workload).inform(warning, words.Say("%s", words.Worded(text)))
		}
	}
	hurt := map[string]manifest.Key{} // by the node that they were on
	for _, h := range caused {
		for _, f := range h.failures {
			if pod := before.Pod(f.Pod); pod != nil && g.items[h.key] == nil {
				hurt[pod.Node] = h.key
			}
		}
	}
	for i := range decisions {
		d := &decisions[i]
		_, old := before.NodeNamed(d.Node)
		welcomes := workload.TraitsOf(d.Workload.Kind).PerNode && g.items[d.Workload] == nil && !old && g.items[manifest.Key{Kind: manifest.Node, Name: d.Node}] == nil
		if !d.HasNode() || !g.knows(d.Workload.Namespace) || welcomes {
			continue
		}
		w := g.entry(d.Workload)
		w.Pods, w.Sample = w.Pods+1, cmp.Or(w.Sample, d)
		w.doubt(d.Unknowns)
		if d.Preemption == nil {
			continue
		}
		if victim, harmed := hurt[d.Preemption.Node]; harmed {
			w.fail(preempts, verdict.PodPreempts, 1, words.Say("it gets its room by preempting %s, which then has none", victim), nil)
		} else if !slices.ContainsFunc(w.Findings, func(f Finding) bool { return f.Rule == preempts || f.Rule == warning }) {
			w.inform(preempts, words.Say("it gets its room by preempting %s", words.Worded(strings.Join(d.Preemption.Victims, ", "))))
		}
	}
	for i := range result.Displaced {
		if d := &result.Displaced[i]; d.HasNode() && len(d.Unknowns) > 0 && g.knows(d.Workload.Namespace) {
			g.entry(d.Workload).doubt(d.Unknowns)
		}
	}
}

// isWorkload reports whether a key is that of a controller with none above it.
func isWorkload(s *cluster.Snapshot, object manifest.Object) bool {
	return manifest.KeyOf(workload.Owner(s, object)) == manifest.KeyOf(object)
}
