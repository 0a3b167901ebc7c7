// Package autoscale adds the nodes that Karpenter would for some pods. It packs as Karpenter
// does, and not as well as it might, since the two reach a pool's limit at different pods.
// The scheduler's own rules then have the last word on each pod.
package autoscale

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// Request is some pods, and the cluster in which they may lack room.
type Request struct {
	Base    *cluster.Snapshot
	Options schedule.Options
	Catalog *supply.Catalog
	Pods    []workload.Pod
	// Guesses lets a pool start a machine that Berth does not know, with a doubt.
	Guesses bool
}

// Result is what the pools do.
type Result struct {
	supply.Growth
	Nodes []Node
	// Decisions are by pod, with their doubts. Placed has the pods that got a node, in the order that they did.
	Decisions []schedule.Decision
	Placed    []int
	// Doubts are by pod, for those whose node may not come.
	Doubts map[int]verdict.Gap
	After  *cluster.Snapshot
}

// Node is one that a pool starts.
type Node struct {
	Name     string
	Template *nodetemplate.Template
	offer    *supply.Offer
}

// guest is one of the request's pods.
type guest struct {
	workload.Pod
	index int
	*class
	// stopped is an offer that would have taken it in the last round, but for its pool's limit.
	stopped *supply.Offer
	guessed bool // it has had a node of an unknown type
}

type grower struct {
	Request
	Result
	ctx       context.Context
	fork      *cluster.Fork
	classes   []*class
	market    *supply.Market
	allowance supply.Allowance
}

// Grow goes round by round, as Karpenter does: it charges a pool for the largest machine that
// a claim may become, and gets the difference back once the node is there.
func Grow(ctx context.Context, r Request) (*Result, error) {
	r.Options.NoPreemption, r.Options.NoGangs, r.Options.Chosen = true, true, map[string]string{}
	g := &grower{Request: r, ctx: ctx, fork: r.Base.Fork(), Result: Result{Decisions: make([]schedule.Decision, len(r.Pods)), Doubts: map[int]verdict.Gap{}}}
	guests := make([]*guest, len(r.Pods))
	for i, pod := range r.Pods {
		guests[i] = &guest{Pod: pod, index: i}
	}
	waiting, err := g.schedule(guests)
	if err == nil && len(waiting) > 0 {
		err = g.open()
	}
	unaided := len(g.Placed)
	for before := -1; err == nil && len(waiting) > 0 && len(g.Placed) > before; {
		before = len(g.Placed)
		waiting, err = g.round(waiting)
	}
	planned := len(g.Placed)
	if err == nil && len(g.Nodes) > 0 { // the scheduler may find room that was meant for nobody
		waiting, err = g.schedule(waiting)
	}
	if err != nil {
		return nil, err
	}
	g.report(guests, g.Placed[unaided:planned], g.Placed[planned:], waiting)
	return &g.Result, nil
}

// schedule decides some pods in order, and returns those that a node might help.
func (g *grower) schedule(guests []*guest) (waiting []*guest, err error) {
	batch := schedule.NewBatch(g.fork, g.Options)
	defer batch.Close()
	var last *class
	for _, guest := range guests {
		if err := pace.Yield(g.ctx); err != nil {
			return nil, err
		}
		attempt := batch.Decide(&guest.Pod)
		batch.Commit(attempt)
		g.Decisions[guest.index], guest.Exists = attempt.Decision, attempt.Exists()
		switch {
		case attempt.HasNode():
			g.Placed = append(g.Placed, guest.index)
		case attempt.Outcome != schedule.Unschedulable || !attempt.Exists() || workload.IsDaemon(attempt.Shape()):
		case len(attempt.Admitted().Spec.ResourceClaims) > 0: // Karpenter passes over such pods
		case guest.class != nil:
			waiting = append(waiting, guest)
		default:
			if last == nil || last.Pod != attempt.Admitted() {
				last = &class{Want: supply.Want{Pod: attempt.Admitted(), Shape: attempt.Shape(), Profile: attempt.Profile()}}
				g.classes = append(g.classes, last)
			}
			guest.class, waiting = last, append(waiting, guest)
		}
	}
	return waiting, nil
}

func (g *grower) open() (err error) {
	wants := words.Each(g.classes, func(c *class) supply.Want { return c.Want })
	if g.market, err = supply.Open(g.ctx, g.fork.Freeze(), supply.Sources{Catalog: g.Catalog, PoolsOnly: true}, wants); err != nil {
		return err
	}
	g.allowance = g.market.Allowance.Clone()
	for _, c := range g.classes {
		if err := pace.Yield(g.ctx); err != nil {
			return err
		}
		c.size, c.welcome = g.market.SizeOf(c.Want), make([]bool, len(g.market.Shelves))
		for _, shelf := range g.market.Welcoming(c.Want, supply.Alone) {
			c.welcome[shelf.Index] = true
		}
	}
	return nil
}

// round packs the pods, starts the nodes, and has the scheduler try each pod where it was meant to go.
func (g *grower) round(waiting []*guest) ([]*guest, error) {
	p := newPacking(g, waiting)
	order, left, err := p.pack(waiting)
	if err != nil {
		return nil, err
	}
	if len(order) == 0 && g.Guesses {
		p.claims, order = g.guess(left)
		left = slices.DeleteFunc(left, func(guest *guest) bool { return guest.guessed })
	}
	var daemons []workload.Pod
	for _, c := range p.claims {
		o := c.cheapest()
		template := g.market.Template(o)
		c.host = template.AddNode(g.fork)
		g.Nodes, daemons = append(g.Nodes, Node{c.host, template, o}), append(daemons, template.DaemonsOn(c.host)...)
		g.allowance.Take(o, 1)
	}
	if err := cmp.Or(g.Base.Afford(len(g.Nodes)*pace.TemplateBytes), nodetemplate.Start(g.ctx, g.fork, g.Options, daemons)); err != nil {
		return nil, err
	}

	for _, c := range slices.Concat(p.claims, p.existing()) {
		for _, guest := range c.guests {
			g.Options.Chosen[guest.Path()] = c.host
		}
	}
	refused, err := g.schedule(order)
	return append(refused, left...), err
}

// guess claims a node for each pod that only a machine which Berth does not know could take.
func (g *grower) guess(guests []*guest) (claims []*claim, order []*guest) {
	allowance, offers := g.allowance.Clone(), map[*class]*supply.Offer{}
	for _, guest := range guests {
		o, known := offers[guest.class]
		if !known && pace.Yield(g.ctx) == nil && len(g.market.Choices(guest.Want, supply.Alone, nil)) == 0 {
			for _, pool := range g.market.Pools {
				o = cmp.Or(o, g.market.Guess(guest.Want, pool, allowance))
			}
		}
		if offers[guest.class] = o; o != nil && !guest.guessed && allowance.Affords(o) > 0 && len(g.Nodes)+len(claims) < limit.NewNodes {
			allowance.Take(o, 1)
			guest.guessed, order = true, append(order, guest)
			claims = append(claims, &claim{parts: []part{{offers: []*supply.Offer{o}}}, guests: order[len(order)-1:]})
		}
	}
	return claims, order
}
