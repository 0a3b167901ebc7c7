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
}

// Consolidate finds nodes that can be drained and removed, with every pod placed again, none lost or
// preempted, and no budget or convention in the way. It takes the emptiest first, so the set is
// a large one but not always the largest.
func Consolidate(ctx context.Context, w whatif.World, among whatif.Selection) (*Removal, error) {
	w.Options.NoPreemption, w.Memo, w.Autoscale = true, new(workload.Memo), false
	c := &consolidation{World: w, ctx: ctx}
	err := c.settle()
	if err == nil {
		err = c.choose(among)
	}
	// Pods that move once land elsewhere than pods that move node by node, and a real scheduler
	// differs from both. A set stands once it holds either way, with no node given back.
	for proven, first := false, true; err == nil && !proven; first = false {
		before := len(c.Remove)
		if err = c.oneByOne(); err == nil && (first || len(c.Remove) < before) {
			before = len(c.Remove)
			err = c.atOnce()
		}
		proven = len(c.Remove) == before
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

// choose starts with every node that nothing pins, the emptiest first.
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
	fullness := map[string]float64{}
	for _, name := range names {
		n, _ := s.NodeNamed(name)
		for _, r := range s.Resources() {
			fullness[name] = max(fullness[name], float64(r.Requested.Get(int(n)))/float64(max(r.Allocatable.Get(int(n)), 1)))
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(fullness[a], fullness[b]), cmp.Compare(a, b)) })
	pools, starting, pins := supply.PoolsOf(s), supply.Starting(s), make([]words.Text, len(names))
	err = parallel.Each(len(names), func(i int) error {
		if holds := whatif.HoldsOn(s, names[i]); len(holds) > 0 {
			reservation, _ := holds[0].HeldBy()
			pins[i] = words.Say("reservation %s has a hold on it", reservation)
		} else if slices.Contains(c.leaving, names[i]) {
			pins[i] = words.Say("an autoscaler is removing it already")
		} else if slices.ContainsFunc(starting, func(node *corev1.Node) bool { return node.Name == names[i] }) {
			pins[i] = words.Say("it is still starting")
		} else {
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

// oneByOne keeps each node that cannot go after those before it. Such nodes change
// nothing, so a run of them is tried side by side.
func (c *consolidation) oneByOne() error {
	const longest = 64
	names, w := c.Remove, c.World
	c.Remove, w.Unmoved = nil, c.Base
	for run := 1; len(names) > 0; {
		results := make([]*whatif.Result, min(run, len(names)))
		err := parallel.Each(len(results), func(i int) (err error) {
			results[i], err = drain(c.ctx, w, names[i])
			return err
		})
		if err != nil {
			return err
		}
		run = min(2*run, longest)
		for _, result := range results {
			name, why := names[0], objection(result)
			if names = names[1:]; why.Empty() {
				c.Remove, w.Base, run = append(c.Remove, name), result.After, 1
				break
			}
			c.keep(name, why, len(result.Lost) == 0 && len(result.Failures) > 0)
		}
	}
	c.after = w.Base
	return nil
}

// atOnce drains all the nodes together, and gives some back until that works in either order of pods.
func (c *consolidation) atOnce() error {
	c.Displaced = nil
	for w := c.World; len(c.Remove) > 0; {
		result, err := drain(c.ctx, w, c.Remove...)
		switch {
		case err != nil:
			return err
		case !objection(result).Empty():
			if c.Displaced, w.LargestLast, err = nil, false, c.giveBack(result); err != nil {
				return err
			}
		case w.LargestLast:
			return nil
		default:
			c.Displaced, w.LargestLast = result.Displaced, true
		}
	}
	return nil
}

// giveBack keeps the node of a pod that is stranded, sees which others then find room, and so on.
func (c *consolidation) giveBack(result *whatif.Result) error {
	w, before := c.World, len(c.Remove)
	w.Base = result.After
	back := func(node string, why words.Text) bool {
		i := slices.Index(c.Remove, node)
		if i >= 0 {
			c.Remove = slices.Delete(c.Remove, i, i+1)
			c.keep(node, words.Say("if it goes with the others, %s", why), true)
		}
		return i >= 0
	}
	// A pod that is never made may only be waiting for one that has no node.
	failures := slices.DeleteFunc(slices.Clone(result.Failures), func(f whatif.Failure) bool { return f.Outcome != schedule.Unschedulable })
	if len(failures) == 0 {
		failures = slices.CompactFunc(result.Failures, func(a, b whatif.Failure) bool { return a.Workload == b.Workload })
	}
	for _, f := range failures {
		was, now := c.Base.Pod(f.Pod), w.Base.Pod(f.Pod)
		if was == nil || now != nil && now.Node != "" || !back(was.Node, stranded(f)) {
			continue
		}
		eased, err := w.Run(c.ctx, []whatif.Change{{Action: whatif.Uncordon, Nodes: whatif.Selection{Names: []string{was.Node}}}}, true)
		if err != nil {
			return err
		}
		w.Base = eased.After
	}
	if len(c.Remove) == before && (len(result.Stays) == 0 || !back(result.Stays[0].Node, objection(result))) {
		back(c.Remove[before-1], objection(result))
	}
	return nil
}

// drain leaves the nodes listed, as they are until a real drain ends, and so they still count for spread.
func drain(ctx context.Context, w whatif.World, names ...string) (*whatif.Result, error) {
	return w.Run(ctx, []whatif.Change{{Action: whatif.Drain, Nodes: whatif.Selection{Names: names}}}, false)
}

// objection says what speaks against a drain, if anything.
func objection(result *whatif.Result) words.Text {
	switch {
	case len(result.Lost) > 0:
		return words.Say("%s has no controller to replace it", words.Pod(result.Lost[0]))
	case len(result.Failures) > 0:
		return stranded(result.Failures[0])
	case len(result.Budgets) > 0:
		return words.Say("disruption budget %s does not allow it: %s", result.Budgets[0].Name, words.Worded(result.Budgets[0].Why))
	case len(result.Stays) > 0:
		return words.Say("%s would stay: %s", words.Pod(result.Stays[0].Pod), words.Worded(result.Stays[0].Why))
	}
	return words.Text{}
}

func stranded(f whatif.Failure) words.Text {
	return words.Say("%s would be stranded: %s", words.Pod(f.Pod), words.Worded(f.Message))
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
