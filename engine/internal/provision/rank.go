package provision

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Offer is some nodes that could be added.
type Offer struct {
	Template *corev1.Node
	Count    int
}

// Standing is how one offer fares.
type Standing struct {
	Rank         int // one more than the number of better offers
	Placed       int // pods that get a node, new or old
	Cost         float64
	ZoneSiblings int     // pods of the same controllers that already run in its zone
	Waste        float64 // the share of its CPU and memory that is not requested
}

// compare is the ranking rule. A hard spread shows in the pods that are placed; the
// siblings only choose a zone where that costs nothing.
func compare(a, b Standing) int {
	return cmp.Or(cmp.Compare(b.Placed, a.Placed), cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.ZoneSiblings, b.ZoneSiblings), cmp.Compare(a.Waste, b.Waste))
}

// Ranking is how some offers fare for the same pods.
type Ranking struct {
	Standings  []Standing // in the offers' order
	Pods       int
	Unmodelled []string
	// Pricing says which prices were assumed.
	Pricing []string
}

// Rank schedules the pods once for each offer, with only its nodes added. None preempts.
func Rank(ctx context.Context, w whatif.World, pods []workload.Pod, offers []Offer) (*Ranking, error) {
	templates, notes, err := readOffers(w, offers)
	if err != nil {
		return nil, err
	}
	w.Options.NoPreemption = true
	standings, unmodelled := make([]Standing, len(offers)), make([][]string, len(offers))
	siblings := siblingsByZone(w.Base, pods)
	for _, pod := range pods {
		workload.ForSharing(pod.Template)
	}
	err = parallel.Each(len(offers), func(i int) error {
		p := &planner{ctx: ctx, base: w.Base, options: w.Options, pods: pods, templates: templates[i : i+1], daemons: map[string][]cluster.Pod{}}
		counts := []int{offers[i].Count}
		t, err := p.try(counts)
		if err != nil {
			return err
		}
		standings[i] = Standing{
			Placed: len(pods) - len(t.failures), Cost: rounded(p.cost(counts)), Waste: rounded(wasteOf(t.usage())),
			ZoneSiblings: siblings[templates[i].Node.Labels[corev1.LabelTopologyZone]],
		}
		for _, decision := range t.decisions {
			unmodelled[i] = append(unmodelled[i], decision.Unmodelled...)
		}
		unmodelled[i] = distinct(unmodelled[i])
		return pace.Yield(ctx)
	})
	if err != nil {
		return nil, err
	}
	sorted := slices.SortedFunc(slices.Values(standings), compare)
	for i := range standings {
		better, _ := slices.BinarySearchFunc(sorted, standings[i], compare)
		standings[i].Rank = better + 1
	}
	return &Ranking{standings, len(pods), distinct(slices.Concat(unmodelled...)), notes}, nil
}

// readOffers returns the templates, all priced in money or all by size.
func readOffers(w whatif.World, offers []Offer) (templates []*template, notes []string, err error) {
	if len(offers) == 0 {
		return nil, nil, words.Errorf("there are no offers to rank")
	}
	if err := limit.Check(len(offers), limit.Templates, "offers"); err != nil {
		return nil, nil, err
	}
	unpriced := 0
	for _, offer := range offers {
		if err := limit.Check(offer.Count, MaxNodes, "new nodes"); err != nil {
			return nil, nil, words.Errorf("Node/%s: %w", offer.Template.Name, err)
		}
		if offer.Count < 1 {
			return nil, nil, words.Errorf("Node/%s: an offer has from 1 to %d nodes, not %d", offer.Template.Name, MaxNodes, offer.Count)
		}
		price, priced, err := w.Catalog.PriceOf(offer.Template)
		if err := cmp.Or(supply.CheckTemplate(offer.Template), err); err != nil {
			return nil, nil, err
		}
		templates = append(templates, &template{Template: nodetemplate.New(w.Base, offer.Template), price: price})
		if !priced {
			unpriced++
		}
	}
	if unpriced > 0 && unpriced < len(offers) {
		notes = append(notes, words.Say("%d of %d offers have no "+supply.PriceAnnotation+", so all are priced by their size", unpriced, len(offers)).String())
		for _, t := range templates {
			t.price = supply.SizeOf(cluster.AmountsOf(t.Node.Status.Allocatable))
		}
	}
	return templates, notes, nil
}

// siblingsByZone counts the pods on nodes that share a controller with one of pods.
func siblingsByZone(s *cluster.Snapshot, pods []workload.Pod) map[string]int {
	controllers := map[manifest.Key]bool{}
	for _, pod := range pods {
		if owner := cluster.ControllerOf(pod.Template); owner.Kind != "" {
			controllers[owner.In(pod.Template.Namespace)] = true
		}
	}
	counts := map[string]int{}
	for n := range s.AllNodes().All() {
		node := s.Node(n)
		for _, pod := range node.Pods {
			if !pod.Terminating && controllers[pod.Controller.In(pod.Namespace)] {
				counts[node.Labels[corev1.LabelTopologyZone]]++
			}
		}
	}
	return counts
}

func wasteOf(usage []whatif.Usage) (waste float64) {
	for _, u := range usage {
		if u.Resource == corev1.ResourceCPU || u.Resource == corev1.ResourceMemory {
			waste += float64(u.Allocatable-u.Requested) / float64(u.Allocatable) / 2
		}
	}
	return waste
}

// rounded makes three nodes at 0.1 cost the same as one at 0.3.
func rounded(value float64) float64 { return math.Round(value*1e9) / 1e9 }

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Clone(slices.Compact(texts))
}
