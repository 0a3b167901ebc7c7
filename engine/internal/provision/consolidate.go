package provision

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Removal is the nodes that can go, and those that cheaper ones can replace.
type Removal struct {
	// Judgement is no if no node can go without another in its place.
	verdict.Judgement
	Remove    []string            // in the order to drain them
	Saving    float64             // their prices or, where they have none, their sizes
	Displaced []schedule.Decision // when all are drained at once
	Kept      []Kept
	// Replace are some of those that are kept, in the order to replace them afterwards.
	Replace []Replacement
	// HourlySaving is that of removing and replacing, but for the nodes that are Unpriced.
	HourlySaving float64
	Unpriced     int
}

// Kept is a node that must stay.
type Kept struct{ Node, Why string }

type consolidation struct {
	whatif.World
	Removal
	ctx context.Context
	// after is the cluster once the nodes to remove have been drained in order.
	after *cluster.Snapshot
	// crowded are the nodes that stay only because their pods have nowhere to go.
	crowded []string
	leaving []string
	loads   map[string]load
	// hoped is the most nodes that have seemed able to go, before their proof.
	hoped int
}

// Consolidate finds nodes that can be drained and removed, with every pod placed again, none lost or
// preempted, and no budget or convention in the way. It takes the lightest first, so the set is
// a large one but not always the largest.
func Consolidate(ctx context.Context, w whatif.World, among whatif.Selection) (*Removal, error) {
	w.Options.NoPreemption, w.Memo, w.Autoscale = true, new(workload.Memo), false
	w.Options.Admissions = new(schedule.Admissions)
	c := &consolidation{World: w, ctx: ctx}
	err := c.settle()
	if err == nil {
		err = c.choose(among)
	}
	if err == nil {
		err = c.prove()
	}
	if err == nil {
		err = c.refill()
	}
	if err == nil {
		err = c.replace()
	}
	if err == nil {
		err = c.conclude()
	}
	return &c.Removal, err
}

// settle first gives room to the pods that are pending, or on nodes that are being removed already.
func (c *consolidation) settle() error {
	var changes []whatif.Change
	if c.leaving = supply.Leaving(c.Base); c.leaving != nil {
		changes = []whatif.Change{{Action: whatif.Drain, Nodes: whatif.Selection{Names: c.leaving}}}
	}
	result, err := c.Run(c.ctx, changes, true)
	if err == nil {
		c.Base = result.After
	}
	return err
}

func (c *consolidation) keep(node string, why words.Text, crowded bool) {
	if c.Kept = append(c.Kept, Kept{node, why.For(c.Options.Namer)}); crowded {
		c.crowded = append(c.crowded, node)
	}
}

// choose starts with every node that nothing pins, the lightest first.
func (c *consolidation) choose(among whatif.Selection) (err error) {
	s := c.Base
	var names []string
	if among.Selector != "" || len(among.Names) > 0 {
		if names, err = whatif.Resolve(s, among); err != nil {
			return err
		}
	} else {
		for n := range supply.Workers(s).All() {
			names = append(names, s.Node(n).Name)
		}
	}
	c.loads = map[string]load{}
	for _, name := range names {
		n, _ := s.NodeNamed(name)
		c.loads[name] = loadOf(s, n)
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(c.loads[a].total, c.loads[b].total), cmp.Compare(a, b))
	})
	pools, starting, pins := supply.PoolsOf(s), supply.Starting(s), make([]words.Text, len(names))
	err = parallel.Each(len(names), func(i int) error {
		switch holds := whatif.HoldsOn(s, names[i]); {
		case len(holds) > 0:
			reservation, _ := holds[0].HeldBy()
			pins[i] = words.Say("reservation %s has a hold on it", reservation)
		case slices.Contains(c.leaving, names[i]):
			pins[i] = words.Say("an autoscaler is removing it already")
		case slices.ContainsFunc(starting, func(node *corev1.Node) bool { return node.Name == names[i] }):
			pins[i] = words.Say("it is still starting")
		default:
			pins[i] = supply.Pinned(s, pools, names[i])
		}
		return pace.Yield(c.ctx)
	})
	for i, name := range names {
		if pins[i].Empty() {
			c.Remove = append(c.Remove, name)
		} else {
			c.keep(name, pins[i], false)
		}
	}
	return err
}

// load is the sum of the shares of a node that its pods request, and that of their squares. A pod with a
// volume counts four times: it can seldom leave its zone, and a StatefulSet makes it late.
type load struct{ total, lumps float64 }

// loadOf goes by the resource that is scarcest there.
func loadOf(s *cluster.Snapshot, n cluster.NodeID) (most load) {
	for name, r := range s.Resources() {
		var l load
		for _, pod := range s.Node(n).Pods {
			request, times := pod.Requests.Of(name), 1.0
			if name == corev1.ResourcePods {
				request = 1
			}
			if len(pod.Claims) > 0 {
				times = 4
			}
			share := float64(request) / float64(max(r.Allocatable.Get(int(n)), 1))
			l.total, l.lumps = l.total+times*share, l.lumps+times*share*share
		}
		if l.total > most.total {
			most = l
		}
	}
	return most
}

func (c *consolidation) conclude() error {
	for _, name := range c.Remove {
		price, priced, err := c.Catalog.PriceOf(cluster.Get[*corev1.Node](c.Base, "", name))
		if err != nil {
			return err
		}
		if c.Saving += price; priced {
			c.HourlySaving += price
		} else {
			c.Unpriced++
		}
	}
	t := verdict.Tally{Namer: c.Options.Namer}
	if len(c.Remove) == 0 {
		t.Fail(verdict.NoNodeCanGo, words.Text{})
	}
	for i := range c.Displaced {
		schedule.Doubt(&t, &c.Displaced[i])
	}
	if len(c.Remove) > 0 {
		c.Options.DoubtUnread(&t, c.Base, func(kind manifest.Kind) bool {
			return kind == "PodDisruptionBudget" && len(c.Displaced) > 0 || kind == supply.NodePool
		})
	}
	c.Judgement = t.Judgement()
	return nil
}
