// Package gate plays a release as Helm or Argo CD would apply it, and tells what it causes
// or worsens from what was already broken.
package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Item is one object of a release.
type Item struct {
	Object manifest.Object
	Place  manifest.Place
}

// Request is a release, and the cluster that it meets.
type Request struct {
	World     whatif.World
	Release   []Item
	Strangers []manifest.Stranger
	// Survive is a node label or whatif.ByNode, if losses are to be played afterwards.
	Survive string
	// Prune selects what to delete, in the release's namespaces and in Namespaces.
	Prune      string
	Namespaces []string
	// Arriving says that the objects are being admitted, one by one.
	Arriving bool
	// Explain returns the chief cause of each workload's failures.
	Explain func(whatif.Aftermath) (map[manifest.Key]Advice, error)
}

// Advice is why some pods do not run, and the best fix, which may be nil.
type Advice struct {
	Why string
	Fix *fixes.Fix
}

type gate struct {
	Request
	Answer
	ctx     context.Context
	namer   words.Namer
	items   map[manifest.Key]*Item
	entries map[manifest.Key]*Workload
	// now is the cluster as the stages so far have left it.
	now *cluster.Snapshot
	// ended are the workloads whose pods have done their work before the next stage.
	ended []manifest.Key
	// untouched is what becomes of the cluster without the release, once that is needed.
	untouched *whatif.Result
}

// Run judges a release.
func Run(ctx context.Context, request Request) (*Answer, error) {
	g := &gate{
		Request: request, ctx: ctx, namer: request.World.Options.Namer, now: request.World.Base,
		items: map[manifest.Key]*Item{}, entries: map[manifest.Key]*Workload{},
	}
	g.World.Memo = new(workload.Memo)
	excuseOrder := g.expectArrivals()
	items, upgrade := g.list()
	stages, stagesErr := stagesOf(items, upgrade)
	pruned, pruneErr := g.pruned()
	if err := cmp.Or(stagesErr, pruneErr); err != nil {
		return nil, err
	}
	for i, s := range stages {
		var doomed []manifest.Key
		if s.phase == sync && (i+1 == len(stages) || stages[i+1].phase != sync) {
			doomed = pruned
		}
		if err := g.play(s, doomed); err != nil {
			return nil, err
		}
	}
	for _, step := range []func() error{g.clearEnded, func() error { return g.tryNextPods(pruned) }, g.tryScaling, g.tryLosses, excuseOrder} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if len(g.Workloads) == 0 {
		g.note(words.Say("the release has no workload"))
	}
	return g.finish(), nil
}

func (g *gate) note(text words.Text) {
	if note := text.For(g.namer); !slices.Contains(g.Notes, note) {
		g.Notes = append(g.Notes, note)
	}
}

// list makes the entries. It returns the last item of each key, and whether the cluster has any of them.
func (g *gate) list() (items []*Item, upgrade bool) {
	for i := range g.Release {
		g.items[manifest.KeyOf(g.Release[i].Object)] = &g.Release[i]
	}
	base := g.World.Base
	for i := range g.Release {
		item := &g.Release[i]
		key := manifest.KeyOf(item.Object)
		if g.items[key] != item {
			g.note(words.Say("%s is given more than once; the last counts", key))
			continue
		}
		items = append(items, item)
		upgrade = upgrade || base.Record(key).Data != nil && key.Namespace != "" && !isHook(item.Object)
		if workload.Is(item.Object) && g.items[cluster.ControllerOf(item.Object).In(key.Namespace)] == nil {
			w := g.entry(key)
			w.Change, w.Place = Skipped, item.Place
		}
	}
	for _, stranger := range g.Strangers {
		if gaps := workload.StrangerGaps(base, stranger); gaps != nil {
			w := g.entry(stranger.Key)
			w.Change, w.Place = Skipped, stranger.Place
			w.doubt(g.World.Options.Accepted.Unknowns(g.namer, gaps))
		}
	}
	return items, upgrade
}

func (g *gate) on(s *cluster.Snapshot) whatif.World {
	w := g.World
	w.Base = s
	return w
}

func deletions(s *cluster.Snapshot, keys []manifest.Key) (changes []whatif.Change) {
	for _, key := range keys {
		if s.Record(key).Data != nil {
			changes = append(changes, whatif.Change{Action: whatif.Delete, Key: key})
		}
	}
	return changes
}

// clearEnded lets the pods that run to completion do so.
func (g *gate) clearEnded() error {
	changes := deletions(g.now, g.ended)
	if g.ended = nil; changes == nil {
		return nil
	}
	result, err := g.on(g.now).Run(g.ctx, changes, false)
	if err == nil {
		g.now = result.After
	}
	return err
}

// play applies one stage, and deletes some objects with it.
func (g *gate) play(s *stage, doomed []manifest.Key) error {
	if err := g.clearEnded(); err != nil || len(s.items)+len(doomed) == 0 {
		return err
	}
	for _, key := range doomed {
		if workload.Is(g.now.Object(key)) {
			g.entry(key).Change = Pruned
		} else {
			g.note(words.Say("%s is pruned", key))
		}
	}
	apply := whatif.Change{Action: whatif.Apply}
	for _, item := range s.items {
		if isReplaced(item.Object) {
			doomed = append(doomed, manifest.KeyOf(item.Object))
		} else if g.isRefused(item.Object) {
			continue
		}
		apply.Objects = append(apply.Objects, item.Object.DeepCopyObject().(manifest.Object))
	}
	apply.Objects = g.submit(apply.Objects, doomed)
	world := g.on(g.now)
	result, err := world.Run(g.ctx, append(deletions(g.now, doomed), apply), s.phase != later)
	if err != nil {
		return err
	}
	for _, object := range apply.Objects {
		g.describe(object, result.After)
	}
	if s.phase != later {
		g.now = result.After
		g.Growth.Include(result.Growth)
	}
	return g.judge(world, result)
}

// isRefused fails a workload that the API server would not update.
func (g *gate) isRefused(object manifest.Object) bool {
	w := g.entries[manifest.KeyOf(object)]
	if w == nil || workload.Refusal(g.now, object).Empty() {
		return false
	}
	advice := fixes.Edit{Kind: fixes.EditPod, Description: words.Say("undo that change, or delete the live object first").String()}
	w.Change = Updated
	w.fail(refused, verdict.Refused, 1, workload.Refusal(g.now, object), &fixes.Fix{Edits: []fixes.Edit{advice}})
	return true
}

// describe says what applying an object has changed, and what is not judged of it.
func (g *gate) describe(object manifest.Object, after *cluster.Snapshot) {
	key, base := manifest.KeyOf(object), g.World.Base
	w, live := g.entries[key], base.Object(key)
	if w == nil {
		return
	}
	applied := workload.Applied(after, object)
	switch {
	case isHook(object):
		w.Change = Hook
	case live == nil:
		w.Change = New
		g.hintAtNamesake(w)
	case key.Kind != manifest.Pod && workload.In(after, applied).Differs(live):
		w.Change = Updated
	case workload.Size(applied) != workload.Size(live):
		w.Change = Scaled
	default:
		w.Change = Unchanged
	}
	runsToEnd := workload.TraitsOf(key.Kind).Ends && workload.Loops(key.Kind)
	if w.Change == Hook && (runsToEnd || key.Kind == manifest.Pod) || w.Change == New && runsToEnd {
		g.ended = append(g.ended, key)
	}
	gaps := workload.Gaps(after, applied)
	for _, kind := range []manifest.Kind{key.Kind, workload.HorizontalAutoscaler, workload.ScaledObject} {
		if slices.Contains(base.Unread, kind) && (kind == key.Kind || workload.TraitsOf(key.Kind).Scales) {
			gaps = append(gaps, schedule.Unread(kind))
		}
	}
	w.doubt(g.World.Options.Accepted.Unknowns(g.namer, gaps))
}

// hintAtNamesake is for a release that is gated in the wrong namespace.
func (g *gate) hintAtNamesake(w *Workload) {
	for namespace := range g.World.Base.NamespacesWith(w.key.Kind) {
		other := manifest.Key{Kind: w.key.Kind, Namespace: namespace, Name: w.key.Name}
		if g.knows(namespace) && g.items[other] == nil && g.World.Base.Record(other).Data != nil {
			w.inform(namesake, words.Say("it is new in namespace %s, but %s exists: is the namespace right?", words.Namespace(w.key.Namespace), other))
			return
		}
	}
}
