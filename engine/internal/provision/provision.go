// Package provision chooses nodes to add, and nodes to remove. Packing only
// estimates: a set of nodes counts by what the scheduler would do with it, which
// is to spread pods out and not to pack them.
package provision

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// MaxNodes bounds a plan.
const MaxNodes = limit.NewNodes

// The bounds of the search.
const (
	maxRounds = 12     // of adding nodes for the pods that are left
	maxWork   = 20_000 // pods and nodes in all trials, past which no cheaper plan is looked for
)

// Plan is the nodes to add for some pods.
type Plan struct {
	// Judgement is no if a pod is left without a node.
	verdict.Judgement
	Add  []Addition
	Cost float64
	// Waste is the new nodes' resources, with what would be requested of them.
	Waste     []whatif.Usage
	Decisions []schedule.Decision // with the nodes added
	// Pricing says which prices were assumed.
	Pricing []string
	Limits  []string
}

// Addition is some nodes of one template, called TEMPLATE-new-0 and so on.
type Addition struct {
	Template string
	Count    int
	Price    float64 // of one
}

type planner struct {
	ctx       context.Context
	base      *cluster.Snapshot
	options   schedule.Options
	pods      []workload.Pod
	templates []*template

	daemons map[string][]cluster.Pod // as they were decided, by new node
	useful  []bool                   // by template: whether it could help any pod
	work    int
	limits  []string
}

// Provision returns the cheapest nodes found with which the most pods are placed.
// No pod preempts. Without templates it chooses among the inventory's own kinds.
// The failures are the pods that no template helps.
func Provision(ctx context.Context, w whatif.World, pods []workload.Pod, nodes []*corev1.Node) (*Plan, whatif.Aftermath, error) {
	p := &planner{ctx: ctx, base: w.Base, options: w.Options, pods: pods, daemons: map[string][]cluster.Pod{}}
	p.options.NoPreemption = true
	plan := &Plan{}
	if err := p.readTemplates(nodes, plan); err != nil {
		return nil, whatif.Aftermath{}, err
	}
	first, err := p.try(make([]int, len(p.templates)))
	if err != nil {
		return nil, whatif.Aftermath{}, err
	}
	best, err := p.grow(first)
	if err == nil {
		best, err = p.makeWay(best)
	}
	if err == nil && best != first {
		best, err = p.trim(best, first)
	}
	if err = cmp.Or(err, pace.Yield(ctx)); err != nil {
		return nil, whatif.Aftermath{}, err
	}
	if len(best.left) > 0 && len(best.added) >= MaxNodes {
		p.limit(words.Say("a plan adds at most %d nodes", MaxNodes))
	}

	plan.Limits = p.limits
	plan.Cost, plan.Decisions = p.cost(best.counts), best.decisions
	for i, t := range p.templates {
		if best.counts[i] > 0 {
			plan.Add = append(plan.Add, Addition{t.Node.Name, best.counts[i], t.price})
		}
	}
	t := verdict.Tally{Namer: w.Options.Namer}
	for i := range plan.Decisions {
		schedule.Judge(&t, &plan.Decisions[i])
	}
	if len(plan.Add) > 0 { // daemons would take some of their room
		w.Options.DoubtUnread(&t, w.Base, func(kind manifest.Kind) bool { return workload.TraitsOf(kind).PerNode })
	}
	plan.Waste, plan.Judgement = best.usage(), t.Judgement()
	return plan, whatif.Aftermath{Failures: best.failures, After: best.after}, nil
}

func (p *planner) readTemplates(nodes []*corev1.Node, plan *Plan) error {
	if nodes == nil {
		nodes = shapesOf(p.base)
	}
	if err := limit.Check(len(nodes), limit.Templates, "node templates"); err != nil {
		return err
	}
	if len(nodes) == 0 {
		return words.Errorf("there are no node templates, and no nodes to copy")
	}
	priced := 0
	for _, node := range nodes {
		if err := cmp.Or(pace.Yield(p.ctx), p.base.Afford(len(nodes)*pace.TemplateBytes)); err != nil {
			return err
		}
		t, err := newTemplate(p.base, node)
		if err != nil {
			return err
		}
		p.templates = append(p.templates, t)
		if t.priced {
			priced++
		}
	}
	p.useful = make([]bool, len(nodes))
	if priced > 0 && priced < len(nodes) {
		plan.Pricing = append(plan.Pricing, words.Say("%d of %d templates have no "+priceAnnotation+", and are priced by their size", len(nodes)-priced, len(nodes)).String())
	}
	return nil
}

func (p *planner) cost(counts []int) (cost float64) {
	for i, count := range counts {
		cost += float64(count) * p.templates[i].price
	}
	return cost
}

func (p *planner) limit(reached words.Text) {
	if text := reached.For(p.options.Namer); !slices.Contains(p.limits, text) {
		p.limits = append(p.limits, text)
	}
}
