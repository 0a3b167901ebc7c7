package provision

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// prove keeps nodes until the rest can go. Pods that move once land elsewhere than pods that move node
// by node, and a real scheduler differs from both. A set stands once it holds either way.
func (c *consolidation) prove() error {
	err := c.oneByOne()
	// Room is scarcest at the end, so the largest pods move first.
	slices.SortStableFunc(c.Remove, func(a, b string) int { return cmp.Compare(c.loads[b].lumps, c.loads[a].lumps) })
	c.hoped = max(c.hoped, len(c.Remove))
	for before := -1; err == nil && before != len(c.Remove); {
		if err = c.atOnce(); err == nil {
			before = len(c.Remove)
			err = c.oneByOne()
		}
	}
	return err
}

// refill offers the room of the nodes that the proof took back to all that are crowded, each round to
// different ones first. A round costs as much as the first search, so a larger cluster gets fewer.
func (c *consolidation) refill() error {
	const mostRounds, mostPods = 8, 20_000
	rounds := min(mostRounds, mostPods/(c.Base.Count(manifest.Pod)+1))
	for round := 0; round < rounds && len(c.Remove) < c.hoped; round++ {
		next, first := *c, len(c.crowded)*round/rounds
		next.Remove, next.crowded = slices.Concat(c.Remove, c.crowded[first:], c.crowded[:first]), nil
		next.Kept = slices.DeleteFunc(slices.Clone(c.Kept), func(k Kept) bool { return slices.Contains(c.crowded, k.Node) })
		if err := next.prove(); err != nil {
			return err
		}
		if len(next.Remove) > len(c.Remove) {
			*c = next
		}
	}
	return nil
}

// errCanGo ends a run of trials, as those after it have not seen that node go.
var errCanGo = words.Errorf("the node can go")

// oneByOne keeps each node that cannot go after those before it. Such nodes change
// nothing, so a run of them is tried side by side.
func (c *consolidation) oneByOne() error {
	const longest = 64
	names, w := c.Remove, c.World
	c.Remove, w.Unmoved = nil, c.Base
	for run := 1; len(names) > 0; {
		results := make([]*whatif.Result, min(run, len(names)))
		err := parallel.Each(len(results), func(i int) (err error) {
			if run > 1 { // the last could not go, so most likely nor can these
				if results[i], err = strandLargest(c.ctx, w, names[i]); err != nil || results[i] != nil {
					return err
				}
			}
			if results[i], err = drain(c.ctx, w, names[i]); err == nil && objection(results[i]).Empty() {
				return errCanGo
			}
			return err
		})
		if err != nil && !errors.Is(err, errCanGo) {
			return err
		}
		run = longest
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

// strandLargest evicts only a node's largest pod, at a fraction of the cost of a drain. It returns nil
// unless that finds no room, by rules in which the node's other pods have no say.
func strandLargest(ctx context.Context, w whatif.World, name string) (*whatif.Result, error) {
	n, _ := w.Base.NodeNamed(name)
	pods := slices.DeleteFunc(slices.Clone(w.Base.Node(n).Pods), func(pod *cluster.Pod) bool { return pod.Terminating || !supply.Moves(pod) })
	if len(pods) < 2 || slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Controller.Kind == "" }) {
		return nil, nil
	}
	largest := slices.MaxFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(supply.SizeOf(a.Requests), supply.SizeOf(b.Requests)), cluster.ByPath(b, a))
	})
	result, err := w.EvictFirst(ctx, largest)
	if err != nil || len(result.Failures) == 0 {
		return nil, err
	}
	mendable := func(c rules.ReasonCount) bool {
		return slices.Contains([]rules.Rule{rules.InterPodAffinity, rules.PodTopologySpread, rules.VolumeRestrictions, rules.DynamicResources}, c.Rule)
	}
	if f := result.Failures[0]; len(f.Reasons) == 0 || slices.ContainsFunc(f.Reasons, mendable) {
		return nil, nil
	}
	return result, nil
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
