package whatif

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/schedule"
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
}

// ByNode stands, in place of a label, for each node by itself.
const ByNode = "node"

// lossRound is how many failures are played, on all cores, between two reports.
const lossRound = 100

// Resilience fails in turn the nodes that share each value of a label. It hands
// the losses to report some at a time, in order, with how many there are in all.
func (w World) Resilience(ctx context.Context, key string, report func(losses []Loss, total int) error) error {
	domains := map[string][]string{}
	for n := range w.Base.AllNodes().All() {
		node := w.Base.Node(n)
		if key == ByNode {
			domains[node.Name] = []string{node.Name}
		} else if value, labelled := node.Labels[key]; labelled {
			domains[value] = append(domains[value], node.Name)
		}
	}
	if len(domains) == 0 {
		return words.Errorf("no node has the label %s", key)
	}
	census, shared := takeCensus(w.Base), &findings{}
	for values := range slices.Chunk(slices.Sorted(maps.Keys(domains)), lossRound) {
		losses := make([]Loss, len(values))
		err := parallel.Each(len(values), func(i int) (err error) {
			losses[i], err = w.lose(ctx, census, shared, domains[values[i]])
			losses[i].Domain = values[i]
			return err
		})
		if err == nil {
			err = report(losses, len(domains))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// workloadCensus knows each pod's workload, and each workload's size.
type workloadCensus struct {
	of       map[cluster.ControllerRef]map[string]manifest.Key // then by namespace
	replicas map[manifest.Key]int
}

func takeCensus(s *cluster.Snapshot) *workloadCensus {
	c := &workloadCensus{map[cluster.ControllerRef]map[string]manifest.Key{}, map[manifest.Key]int{}}
	for n := range s.AllNodes().All() {
		for _, pod := range s.Node(n).Pods {
			if pod.Terminating || pod.Hold != nil {
				continue
			}
			if _, known := c.of[pod.Controller][pod.Namespace]; !known && pod.Controller != (cluster.ControllerRef{}) {
				if c.of[pod.Controller] == nil {
					c.of[pod.Controller] = map[string]manifest.Key{}
				}
				c.of[pod.Controller][pod.Namespace] = workload.SourceOf(s, s.Object(pod.Key()).(*corev1.Pod))
			}
			c.replicas[c.workloadOf(pod)]++
		}
	}
	return c
}

func (c *workloadCensus) workloadOf(pod *cluster.Pod) manifest.Key {
	return cmp.Or(c.of[pod.Controller][pod.Namespace], pod.Key())
}

// maxExplained bounds the workloads of one loss that get more than Kubernetes' message.
const maxExplained = 5

func (w World) lose(ctx context.Context, census *workloadCensus, shared *findings, nodes []string) (Loss, error) {
	sim, why := w.begin(ctx), map[manifest.Key]string{}
	sim.findings = shared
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
	if err := sim.run([]Change{{Action: Fail, Nodes: Selection{Names: nodes}}}, false); err != nil {
		return Loss{}, err
	}
	for _, path := range sim.Stuck {
		why[census.workloadOf(sim.departures[path].Pod)] = "it tolerates an unreachable node for ever, so it is never replaced"
	}
	impacts := map[manifest.Key]*Impact{}
	for _, d := range sim.departures {
		key := census.workloadOf(d.Pod)
		if impacts[key] == nil {
			impacts[key] = &Impact{Workload: key, Replicas: census.replicas[key]}
		}
		impacts[key].Lost++
		if d.replaced {
			impacts[key].Replaced++
		} else {
			impacts[key].Stranded++
			impacts[key].Why = cmp.Or(why[key], "it has no controller to replace it")
		}
	}
	loss := Loss{Nodes: len(nodes), Budgets: sim.Budgets}
	for _, impact := range impacts {
		loss.Workloads = append(loss.Workloads, *impact)
	}
	slices.SortFunc(loss.Workloads, func(a, b Impact) int {
		return cmp.Or(b.Stranded-a.Stranded, b.Lost*a.Replicas-a.Lost*b.Replicas, cmp.Compare(a.Workload.Kind, b.Workload.Kind),
			cmp.Compare(a.Workload.Namespace, b.Workload.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name))
	})
	loss.Judgement = sim.judgeLoss(loss.Workloads)
	return loss, nil
}
