package autoscale

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

// report takes the pods that the pools provided for, those that found room all the same, and the rest.
func (g *grower) report(guests []*guest, helped, lucky []int, left []*guest) {
	g.After = g.fork.Freeze()
	var chosen []*supply.Offer
	byName := map[string]*supply.Offer{}
	for _, node := range g.Nodes {
		if byName[node.Name] = node.offer; !node.offer.Guess {
			chosen = append(chosen, node.offer)
		}
	}
	counts := map[*supply.Offer]int{}
	for _, o := range chosen {
		counts[o]++
	}
	for _, o := range chosen {
		if counts[o] > 0 {
			g.Add, counts[o] = append(g.Add, g.market.Addition(o, counts[o])), 0
		}
	}
	if g.market != nil {
		g.Assumed = g.market.Assumptions(g.Options.Namer, chosen)
	}
	for _, guest := range left {
		if o := guest.stopped; o != nil && g.allowance.Affords(o) == 0 {
			g.Include(supply.Growth{Stopped: []string{words.Say("%s adds no more: %s", o.Pool, g.allowance.Stops(o)).For(g.Options.Namer)}})
		}
	}
	if len(g.Nodes) >= limit.NewNodes {
		g.Stopped = append(g.Stopped, words.Say("Berth adds at most %d nodes", limit.NewNodes).String())
	}
	for _, i := range lucky {
		pool := cmp.Or(byName[g.Decisions[i].Node], g.Nodes[0].offer).Pool
		g.doubt(i, pool, words.Say("it starts no node for some pods, which fit only if those that it starts for others have room to spare"), "Ask provision why, or accept it.")
	}
	tight := g.tightPool(chosen, left)
	for _, i := range helped {
		switch o := byName[g.Decisions[i].Node]; {
		case o != nil && o.Guess:
			g.doubt(i, o.Pool, g.market.Unknown(o.Pool), "Give its instance types with --catalog, or accept it if it has one that is large enough.")
		case o != nil && g.market.Unforeseen(guests[i].Want, o) != "":
			g.doubt(i, o.Pool, words.Say("Karpenter may not expect its nodes to have %s", words.Resource(g.market.Unforeseen(guests[i].Want, o))), "Accept it if a NodeOverlay declares that.")
		case tight != nil:
			g.doubt(i, tight, words.Say("it ends at or near its limit, so which pods get nodes depends on the order in which they are packed"), "Raise the limit, or accept it.")
		}
	}
}

// tightPool returns a pool whose limit may fall on other pods than it did here. Karpenter breaks
// ties at random, and kube-scheduler need not put a pod on the node that was started for it.
// Neither matters to pods that are all alike and indifferent to each other, nor to a single one.
func (g *grower) tightPool(chosen []*supply.Offer, left []*guest) *supply.Pool {
	differs := func(c *class) bool {
		return c.constrained() || !slices.Equal(c.size, g.classes[0].size) || !slices.Equal(c.welcome, g.classes[0].welcome)
	}
	if len(g.Pods) < 2 || !slices.ContainsFunc(g.classes, differs) || len(chosen) == 1 && len(left) == 0 {
		return nil
	}
	for _, guest := range left {
		if guest.stopped != nil && len(chosen) > 0 {
			return guest.stopped.Pool
		}
	}
	// Spread and affinity have it choose among zones at random, and another may offer only larger machines.
	rest := g.allowance.Clone()
	if slices.ContainsFunc(g.classes, (*class).choosesZones) {
		for _, o := range chosen {
			rest.Take(o, 1)
		}
	}
	for _, o := range chosen {
		if rest.Affords(o) <= 0 {
			return o.Pool
		}
	}
	return nil
}

func (g *grower) doubt(pod int, pool *supply.Pool, why words.Text, remedy string) {
	gap := verdict.Gap{Kind: verdict.NodePool, Text: words.Say("%s: %s", pool, why), Remedy: remedy, Names: []words.Word{words.Name(pool.Name), words.Kind("NodePool")}}
	d := &g.Decisions[pod]
	g.Doubts[pod], d.Unknowns = gap, append(slices.Clip(d.Unknowns), g.Options.Accepted.Unknowns(g.Options.Namer, []verdict.Gap{gap})...)
}
