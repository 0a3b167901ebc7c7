package provision

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/profiles"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/workload"
)

// Replacement is a node whose pods a cheaper one of its pool would hold.
type Replacement struct {
	Node string
	With supply.Addition
	// Saving is for an hour if With has an hourly price, and otherwise in size.
	Saving float64
}

// costly is a node that might be replaced.
type costly struct {
	*corev1.Node
	price  float64
	priced bool
	wants  []supply.Want
}

// saving returns what an offer would save, which is nothing unless it is worth a drain.
func (n *costly) saving(o *supply.Offer) float64 {
	price, least := o.Price, 0.05
	if !n.priced {
		price, least = o.Size(), 0.25 // size is a rough guide to price
	}
	arch, _ := o.Label(corev1.LabelArchStable) // images need not run on another
	if own := n.Labels[corev1.LabelArchStable]; own != "" && arch != own || o.Pool.Name != supply.GroupOf(n.Labels) || n.priced != o.Priced || price > (1-least)*n.price {
		return 0
	}
	return n.price - price
}

// replace tries a cheaper node for each that is crowded, the dearest first.
func (c *consolidation) replace() error {
	nodes, wants, err := c.costlyNodes()
	if err != nil || len(nodes) == 0 {
		return err
	}
	market, err := supply.Open(c.ctx, c.after, supply.Sources{Catalog: c.Catalog}, wants)
	if err != nil {
		return err
	}
	allowance := market.Allowance
	for _, name := range c.Remove {
		allowance = allowance.Without(market.Pools, cluster.Get[*corev1.Node](c.after, "", name))
	}
	for _, node := range nodes {
		rest := allowance.Without(market.Pools, node.Node)
		for _, o := range node.cheaper(market, rest) {
			done, err := c.tryReplacing(node, market.Template(o))
			if err != nil {
				return err
			}
			if !done {
				continue
			}
			rest.Take(o, 1)
			allowance = rest
			c.Replace = append(c.Replace, Replacement{node.Name, market.Addition(o, 1), node.saving(o)})
			if node.priced {
				c.HourlySaving += node.saving(o)
			} else {
				c.Unpriced++
			}
			break
		}
	}
	return nil
}

// costlyNodes returns those for which anything cheaper is on offer, and all their pods.
func (c *consolidation) costlyNodes() (nodes []*costly, wants []supply.Want, err error) {
	if len(c.crowded) == 0 {
		return nil, nil, nil
	}
	market, err := supply.Open(c.ctx, c.after, supply.Sources{Catalog: c.Catalog}, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range c.crowded {
		node := &costly{Node: cluster.Get[*corev1.Node](c.after, "", name)}
		node.price, node.priced, err = c.Catalog.PriceOf(node.Node)
		if err = cmp.Or(err, pace.Yield(c.ctx), c.Base.Afford(len(wants)*pace.CopyBytes)); err != nil {
			return nil, nil, err
		}
		if !slices.ContainsFunc(market.Offers, func(o *supply.Offer) bool { return node.saving(o) > 0 }) {
			continue
		}
		n, _ := c.after.NodeNamed(name)
		for _, pod := range c.after.Node(n).Pods {
			if !workload.IsDaemon(pod.Shape) && !pod.Terminating {
				object := workload.Afresh(pod.Object())
				node.wants = append(node.wants, supply.Want{Pod: object, Shape: pod.Shape, Profile: cmp.Or(c.Options.Profile, c.Options.Profiles[pod.Scheduler], profiles.Stock)})
			}
		}
		nodes, wants = append(nodes, node), append(wants, node.wants...)
	}
	slices.SortStableFunc(nodes, func(a, b *costly) int { return cmp.Compare(b.price, a.price) })
	return nodes, wants, nil
}

// cheaper returns a few offers that would hold all of a node's pods, and the best of its own zone among them.
func (n *costly) cheaper(market *supply.Market, allowance supply.Allowance) (offers []*supply.Offer) {
	const few = 2
	shelves, total := slices.Clone(market.Shelves), make([]int64, len(market.Dimensions))
	for _, w := range n.wants {
		welcoming := market.Welcoming(w, supply.Alone)
		shelves = slices.DeleteFunc(shelves, func(shelf *supply.Shelf) bool { return !slices.Contains(welcoming, shelf) })
		for d, amount := range market.SizeOf(w) {
			total[d] += amount
		}
	}
	for _, shelf := range shelves {
		i := slices.IndexFunc(shelf.Offers, func(o *supply.Offer) bool { return o.Holds(total) && n.saving(o) > 0 && allowance.Affords(o) > 0 })
		if i >= 0 && shelf.Pool.Flexible(supply.Holding(shelves, shelf.Pool, total)) {
			offers = append(offers, shelf.Offers[i])
		}
	}
	elsewhere := func(o *supply.Offer) bool {
		zone, _ := o.Label(corev1.LabelTopologyZone)
		return zone != n.Labels[corev1.LabelTopologyZone]
	}
	if i := slices.IndexFunc(offers, func(o *supply.Offer) bool { return !elsewhere(o) }); i > 0 { // it wins a tie
		offers[0], offers[i] = offers[i], offers[0]
	}
	slices.SortStableFunc(offers, func(a, b *supply.Offer) int { return cmp.Compare(a.Price, b.Price) })
	others := 0
	return slices.DeleteFunc(offers, func(o *supply.Offer) bool {
		others++
		return others > few && elsewhere(o)
	})
}

func (c *consolidation) tryReplacing(node *costly, template *nodetemplate.Template) (done bool, err error) {
	fork, w := c.after.Fork(), c.World
	if err := nodetemplate.Start(c.ctx, fork, c.Options, template.DaemonsOn(template.AddNode(fork))); err != nil {
		return false, err
	}
	w.Base = fork.Freeze()
	result, err := drain(c.ctx, w, node.Name)
	if done = err == nil && objection(result).Empty(); done {
		c.after = result.After
	}
	return done, err
}
