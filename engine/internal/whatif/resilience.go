package whatif

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Loss is what the failure of one zone, node or other domain would do.
type Loss struct {
	verdict.Judgement
	Domain    string
	Nodes     int
	Workloads []Impact // the worst hit first
	Budgets   []Budget
	Growth    supply.Growth
}

// Impact is what a loss does to one workload.
type Impact struct {
	Workload manifest.Key
	// Of its Replicas on nodes, Lost go down with the domain or are evicted for
	// others. Replaced get a new node and Stranded do not.
	Replicas, Lost, Replaced, Stranded int
	// Why is the reason of the first that is stranded.
	Why string
	// Harmed says that a pod is stranded, or that all of several replicas go down at once.
	Harmed bool
	// Heals says that every pod is replaced with nobody's help. Their controllers hear of
	// the last after HealSeconds, with the node controller's defaults.
	Heals       bool
	HealSeconds int64
}

// ByNode stands, in place of a label, for each node by itself.
const ByNode = "node"

// A round is the failures that are played, on all cores, between two reports. Each pod that is
// down takes memory until then, so a large zone is a round by itself.
const (
	roundLosses = 100
	roundPods   = 20_000
)

// Resilience fails in turn the nodes that share each value of a label. It hands
// the losses to report some at a time, in order, with how many there are in all.
func (w World) Resilience(ctx context.Context, key string, report func(losses []Loss, total int) error) error {
	return w.Lose(ctx, key, func(string) bool { return true }, report)
}

// Lose is Resilience for only some values of the label.
func (w World) Lose(ctx context.Context, key string, wanted func(value string) bool, report func(losses []Loss, total int) error) error {
	domains, pods := map[string][]string{}, map[string]int{}
	for n := range w.Base.AllNodes().All() {
		node := w.Base.Node(n)
		value, labelled := node.Labels[key]
		if key == ByNode {
			value, labelled = node.Name, true
		}
		if labelled {
			domains[value], pods[value] = append(domains[value], node.Name), pods[value]+len(node.Pods)
		}
	}
	if len(domains) == 0 {
		return words.Errorf("no node has the label %s", key)
	}
	maps.DeleteFunc(domains, func(value string, _ []string) bool { return !wanted(value) })
	w.Memo, w.Options.Admissions = cmp.Or(w.Memo, new(workload.Memo)), new(schedule.Admissions)
	replicas, censuses := w.countReplicas(), new(sync.Map)
	for values := slices.Sorted(maps.Keys(domains)); len(values) > 0; {
		size, down := 1, pods[values[0]]
		for ; size < min(roundLosses, len(values)) && down+pods[values[size]] <= roundPods; size++ {
			down += pods[values[size]]
		}
		if err := w.Base.Afford(down * pace.StoryBytes); err != nil {
			return err
		}
		losses := make([]Loss, size)
		err := parallel.Each(size, func(i int) (err error) {
			losses[i], err = w.lose(ctx, replicas, censuses, Change{Action: Fail, Nodes: Selection{Names: domains[values[i]]}, withZone: supply.IsOfPlace(key)})
			losses[i].Domain = values[i]
			return err
		})
		if err == nil {
			err = report(losses, len(domains))
		}
		if err != nil {
			return err
		}
		values = values[size:]
	}
	return nil
}

// countReplicas returns how many pods each workload has on nodes.
func (w World) countReplicas() map[manifest.Key]int {
	replicas, sources := map[manifest.Key]int{}, map[*cluster.Shape]manifest.Key{}
	for n := range w.Base.AllNodes().All() {
		for _, pod := range w.Base.Node(n).Pods {
			if pod.Terminating || pod.Hold != nil {
				continue
			}
			source, known := sources[pod.Family()]
			if !known || pod.Controller.Kind == "" {
				source = w.Memo.Source(w.Base, pod)
				sources[pod.Family()] = source
			}
			replicas[source]++
		}
	}
	return replicas
}

// maxExplained bounds the workloads of one loss that get more than Kubernetes' message.
const maxExplained = 5

func (w World) lose(ctx context.Context, replicas map[manifest.Key]int, censuses *sync.Map, failure Change) (Loss, error) {
	sim, why := w.begin(ctx, false), map[manifest.Key]string{}
	sim.censuses = censuses
	sim.inspect = func(attempt *schedule.Attempt) {
		switch {
		case why[attempt.Workload] != "":
		case len(why) < maxExplained:
			options := explain.Options{MaxNodes: 1, Locate: func(path string) string { return path }}
			why[attempt.Workload] = explain.Of(attempt, explain.Misses(attempt), options).Summary
		default:
			why[attempt.Workload] = attempt.Message
		}
	}
	if err := sim.run([]Change{failure}); err != nil {
		return Loss{}, err
	}
	impacts, t := map[manifest.Key]*Impact{}, &verdict.Tally{Namer: w.Options.Namer}
	for _, s := range sim.stories {
		key, last := s.first.source, s.last
		if s.role != displaced || tied(s.first.Pod) {
			continue
		}
		if impacts[key] == nil {
			impacts[key] = &Impact{Workload: key, Replicas: replicas[key], Heals: true}
		}
		impact := impacts[key]
		impact.Lost++
		cause, reason := verdict.PodLost, words.Say("it has no controller to replace it").String()
		switch d := last.decision; {
		case d != nil && d.HasNode() && (last.State.Live() || last.Cause == workload.Retired):
			impact.Replaced, impact.HealSeconds = impact.Replaced+1, max(impact.HealSeconds, s.downSeconds)
			continue
		case d != nil && !d.HasNode():
			cause, reason = d.Outcome.Failure(), cmp.Or(why[key], d.Message)
		case last.State.Live():
			cause, reason = verdict.PodStuck, s.stuck.For(t.Namer)
		case last.of != nil:
			continue // its controller no longer wants it
		}
		t.Fail(cause, words.Object(key))
		impact.Stranded, impact.Heals, impact.Why = impact.Stranded+1, false, cmp.Or(impact.Why, reason)
	}
	loss := Loss{Nodes: len(failure.Nodes.Names), Budgets: sim.Budgets, Growth: sim.Growth}
	for _, impact := range impacts {
		if !impact.Heals {
			impact.HealSeconds = 0
		}
		loss.Workloads = append(loss.Workloads, *impact)
	}
	slices.SortFunc(loss.Workloads, func(a, b Impact) int {
		return cmp.Or(b.Stranded-a.Stranded, b.Lost*a.Replicas-a.Lost*b.Replicas, cmp.Compare(a.Workload.Kind, b.Workload.Kind),
			cmp.Compare(a.Workload.Namespace, b.Workload.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name))
	})
	loss.Judgement = sim.judgeLoss(t, loss.Workloads)
	return loss, nil
}
