package gate

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// tryNextPods finds harm that shows only when a pod is replaced: a quota that is lowered, a
// ServiceAccount that is pruned, a template that no running pod takes.
func (g *gate) tryNextPods(pruned []manifest.Key) error {
	touched := map[string]bool{} // the empty namespace stands for all
	for _, key := range append(words.Each(g.Release, func(item Item) manifest.Key { return manifest.KeyOf(item.Object) }), pruned...) {
		if g.entries[key] != nil || bytes.Equal(g.World.Base.Record(key).Data, g.now.Record(key).Data) {
			continue
		}
		if key.Kind == "Namespace" {
			key.Namespace = key.Name
		}
		touched[key.Namespace] = true
	}
	namespaces := maps.Clone(touched)
	for key := range g.entries {
		namespaces[key.Namespace] = true
	}
	for _, kind := range workload.KindsIn(g.now) {
		for key := range keysIn(g.now, kind, namespaces) {
			w := g.entries[key]
			untried := w != nil && w.Change == Updated || touched[""] || touched[key.Namespace]
			if !untried || w != nil && (w.Pods > 0 && !kind.IsCustom() || w.tally.Fails()) || workload.TraitsOf(kind).Frozen {
				continue
			}
			if err := g.tryNextPod(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// keysIn yields in order those of a kind in some namespaces. The empty one stands for all.
func keysIn(s *cluster.Snapshot, kind manifest.Kind, namespaces map[string]bool) iter.Seq[manifest.Key] {
	prefixes := []string{""}
	if !namespaces[""] {
		prefixes = words.Each(slices.Collect(maps.Keys(namespaces)), func(namespace string) string { return namespace + "/" })
		slices.Sort(prefixes)
	}
	return func(yield func(manifest.Key) bool) {
		for _, prefix := range prefixes {
			for record := range s.Records(kind, prefix) {
				if !strings.HasPrefix(record.Key.Namespace+"/", prefix) {
					break
				}
				if !yield(record.Key) {
					return
				}
			}
		}
	}
}

func (g *gate) tryNextPod(key manifest.Key) error {
	if object := g.now.Object(key); !isWorkload(g.now, object) {
		return nil
	}
	left := g.nextPod(g.now, key)
	if len(left.Failures) == 0 || len(g.nextPod(g.World.Base, key).Failures) > 0 {
		return pace.Yield(g.ctx)
	}
	advice, err := g.Explain(left)
	text := words.Say("its pods run on, but one that had to be replaced would not. %s", words.Worded(advice[key].Why))
	g.entry(key).fail(nextPodFails, left.Failures[0].Outcome.Failure(), 1, text, advice[key].Fix)
	return err
}

// nextPod replaces a pod of each of a workload's roles, and has a failure unless all the new ones run.
func (g *gate) nextPod(s *cluster.Snapshot, key manifest.Key) (left whatif.Aftermath) {
	object := s.Object(key)
	if object == nil {
		return left
	}
	for _, model := range workload.OneOfEachRole(s, object) {
		fork := s.Fork()
		pods, _ := workload.Replacement(fork, object, model.Object()) // past a limit it has none
		if left = g.tryFirst(s, fork, key, pods); len(left.Failures) > 0 {
			return left
		}
	}
	if workload.TraitsOf(key.Kind).Once {
		fork := s.Fork()
		pods, _, _ := workload.Expand(fork, []workload.Subject{{Object: object, Stored: true}}, nil)
		left = g.tryFirst(s, fork, key, pods)
	}
	return left
}

func (g *gate) tryFirst(s *cluster.Snapshot, fork *cluster.Fork, key manifest.Key, pods []workload.Pod) (left whatif.Aftermath) {
	if len(pods) == 0 {
		return left
	}
	pod := &pods[0]
	pod.Source, pod.Obstacle, pod.Gang = key, nil, nil
	before := fork.Freeze()
	batch := schedule.NewBatch(fork, g.World.Options)
	attempt := batch.Decide(pod)
	d := &attempt.Decision
	if d.Outcome == schedule.Unschedulable && g.World.Autoscale {
		if grown, _ := g.on(before).GrowsFor(g.ctx, *pod); grown != nil && grown.HasNode() { // the caller sees to the context
			d = grown
		}
	}
	if !d.HasNode() {
		left.Failures = []whatif.Failure{{Decision: *d, Object: pod.Object()}}
		batch.Commit(attempt)
	} else if w := g.entries[key]; w != nil && s == g.now && (w.Change == Updated || d != &attempt.Decision) {
		w.doubt(d.Unknowns)
	}
	batch.Close()
	left.After = fork.Freeze()
	return left
}

// tryScaling takes each autoscaled workload to its maximum, by itself.
func (g *gate) tryScaling() error {
	for _, item := range g.Release {
		key := manifest.KeyOf(item.Object)
		if a := workload.AsAutoscaler(item.Object); a != nil {
			key = a.Target
		}
		object := g.now.Object(key)
		if w := g.entries[key]; object == nil || !workload.Is(object) || key.Kind == manifest.Pod || w != nil && w.tally.Fails() {
			continue
		}
		reach, err := g.on(g.now).ReachWithPools(g.ctx, object)
		if err != nil {
			return err
		}
		switch {
		case reach == nil || reach.Why == "":
		case reach.Pods == 0 && g.World.Autoscale && g.mayWake(object):
		case reach.Pods == 0 && g.couldWake(key):
			text := words.Say("it is scaled to zero, and its first pod would not run: %s", words.Worded(reach.Why))
			g.entry(key).fail(nextPodFails, verdict.PodStranded, 1, text, nil)
		default:
			g.entry(key).inform(noRoomToScale, words.Say("%s on the nodes that there are, or that NodePools are known to add", reach))
		}
	}
	return pace.Yield(g.ctx)
}

// mayWake reports whether a pool may start a node for a workload's first pod, of a type that Berth does not know.
func (g *gate) mayWake(object manifest.Object) bool {
	fork := g.now.Fork()
	next, err := workload.Supply(fork, workload.Subject{Object: object})
	if err != nil {
		return false
	}
	g.entry(manifest.KeyOf(object))
	return len(g.tryFirst(g.now, fork, manifest.KeyOf(object), []workload.Pod{next()}).Failures) == 0
}

// couldWake is false of a workload that could not have run a pod before the release either.
func (g *gate) couldWake(key manifest.Key) bool {
	live := g.World.Base.Object(key)
	if live == nil {
		return true
	}
	reach, _ := g.World.ReachWithPools(g.ctx, live) // tryScaling sees to the context
	return reach == nil || reach.Pods > 0
}

// suffering is a workload and a domain whose loss harms it.
type suffering struct {
	key    manifest.Key
	domain string
}

// tryLosses fails each domain after the release and, where that harms anybody, before it.
func (g *gate) tryLosses() error {
	if g.Survive == "" {
		return nil
	}
	var order []suffering
	after, domains := map[suffering]whatif.Impact{}, map[string]bool{}
	err := g.on(g.now).Resilience(g.ctx, g.Survive, func(losses []whatif.Loss, _ int) error {
		for _, loss := range losses {
			g.doubtLoss(loss)
			for _, impact := range loss.Workloads {
				if err := pace.Yield(g.ctx); err != nil {
					return err
				}
				if s := (suffering{impact.Workload, loss.Domain}); impact.Harmed && !g.holdsPlaces(s.key) {
					order, after[s], domains[s.domain] = append(order, s), impact, true
				}
			}
		}
		return nil
	})
	if err != nil || len(order) == 0 {
		return err
	}
	untouched, err := g.without()
	if err != nil {
		return err
	}
	// A workload whose pods move may be no worse off for losing another domain than before.
	worst := map[manifest.Key]whatif.Impact{}
	wanted := func(domain string) bool {
		return domains[domain] || g.Survive != whatif.ByNode || g.hadReleasePods(domain)
	}
	err = g.on(untouched.After).Lose(g.ctx, g.Survive, wanted, func(losses []whatif.Loss, _ int) error {
		for _, loss := range losses {
			for _, impact := range loss.Workloads {
				if known, seen := worst[impact.Workload]; impact.Harmed && (!seen || impact.Stranded > known.Stranded) {
					worst[impact.Workload] = impact
				}
			}
		}
		return nil
	})
	slices.SortStableFunc(order, func(a, b suffering) int { return after[b].Stranded - after[a].Stranded })
	told := map[manifest.Key]bool{}
	for _, s := range order {
		if before, suffered := worst[s.key]; !told[s.key] {
			told[s.key] = true
			g.tellLoss(s, after[s], suffered && before.Stranded >= after[s].Stranded)
		}
	}
	return err
}

func (g *gate) hadReleasePods(node string) bool {
	s := g.World.Base
	n, exists := s.NodeNamed(node)
	return exists && slices.ContainsFunc(s.Node(n).Pods, func(pod *cluster.Pod) bool { return g.items[g.World.Memo.Source(s, pod)] != nil })
}

// doubtLoss passes on what is not judged about the replacements, which the release's workloads answer for.
func (g *gate) doubtLoss(loss whatif.Loss) {
	unknowns := slices.DeleteFunc(slices.Clone(loss.Causes), func(c verdict.Cause) bool { return c.Kind.Verdict() == verdict.No })
	for _, impact := range loss.Workloads {
		if w := g.entries[impact.Workload]; w != nil && g.namer == nil {
			w.doubt(unknowns)
		}
	}
}

func (g *gate) holdsPlaces(key manifest.Key) bool {
	pods := g.now.PodsOf(key)
	if object := g.now.Object(key); object != nil {
		pods = workload.Members(g.now, object)
	}
	return len(pods) > 0 && workload.IsPlaceholder(pods[0])
}

func (g *gate) tellLoss(s suffering, impact whatif.Impact, already bool) {
	domain := words.ValueOf(g.Survive, s.domain)
	text, cause := words.Say("losing %s takes all %d of its pods at once", domain, impact.Replicas), verdict.BriefOutage
	if impact.Stranded > 0 {
		text, cause = words.Say("losing %s leaves %d of its %s down. %s", domain, impact.Stranded, words.Count(impact.Replicas, "pod"), words.Worded(impact.Why)), verdict.PodStranded
	}
	if !already {
		g.entry(s.key).fail(doesNotSurvive, cause, max(impact.Stranded, 1), text, nil)
	} else if w := g.entries[s.key]; w != nil {
		w.inform(alreadyFailing, words.Say("with or without the release, %s", text))
	}
}
