// Package provision chooses nodes to add, and nodes to remove. Packing only
// estimates: a set of nodes counts by what the scheduler would do with it, which
// is to spread pods out and not to pack them.
package provision

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/autoscale"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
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
	supply.Growth
	Cost float64
	// Waste is the new nodes' resources, with what would be requested of them.
	Waste     []whatif.Usage
	Decisions []schedule.Decision // with the nodes added
	// Pricing says which prices were assumed.
	Pricing []string
	Limits  []string
}

type planner struct {
	ctx       context.Context
	base      *cluster.Snapshot
	options   schedule.Options
	pods      []workload.Pod
	market    *supply.Market
	templates []*template

	daemons map[string][]cluster.Pod // as they were decided, by new node
	choosy  map[string]*supply.Pool  // by new node, if its pool has minValues
	useful  []bool                   // by template: whether it could help any pod
	work    int
	limits  []string
}

// Provision returns the cheapest nodes found with which the most pods are placed.
// No pod preempts. Without templates it chooses among the NodePools' offers and the
// inventory's own kinds. The failures are the pods that nothing on offer helps.
func Provision(ctx context.Context, w whatif.World, pods []workload.Pod, templates []*corev1.Node) (*Plan, whatif.Aftermath, error) {
	if templates == nil && w.Base.Count(manifest.Node)+w.Base.Count(supply.NodePool) == 0 {
		return nil, whatif.Aftermath{}, words.Errorf("there are no node templates, and no nodes to copy")
	}
	w.Options.NoPreemption = true
	fork, starting := w.Base.Fork(), supply.Starting(w.Base)
	if err := nodetemplate.Arrive(ctx, fork, w.Options, starting); err != nil {
		return nil, whatif.Aftermath{}, err
	}
	p := &planner{ctx: ctx, base: fork.Freeze(), options: w.Options, pods: pods, daemons: map[string][]cluster.Pod{}, choosy: map[string]*supply.Pool{}}
	best, err := p.search(supply.Sources{Catalog: w.Catalog, Templates: templates})
	if err != nil {
		return nil, whatif.Aftermath{}, err
	}
	plan := p.describe(best)
	spills := func(pool *supply.Pool) bool { return pool.Weight > p.lightest(plan.Add) }
	if templates == nil && len(p.market.Pools) > 0 && (len(best.left) > 0 || slices.ContainsFunc(p.market.Pools, spills)) {
		if best, err = p.tryAsKarpenter(w.Catalog, best, plan); err != nil {
			return nil, whatif.Aftermath{}, err
		}
	}
	for _, node := range starting {
		if slices.ContainsFunc(best.decisions, func(d schedule.Decision) bool { return d.Node == node.Name }) {
			plan.Starting = append(plan.Starting, node.Name)
		}
	}
	t := verdict.Tally{Namer: w.Options.Namer}
	for i := range best.decisions {
		schedule.Judge(&t, &best.decisions[i])
	}
	if len(plan.Add) > 0 { // daemons would take some of their room, and pools have limits
		w.Options.DoubtUnread(&t, w.Base, func(kind manifest.Kind) bool { return workload.TraitsOf(kind).PerNode || kind == supply.NodePool })
	}
	for _, a := range plan.Add {
		plan.Cost += float64(a.Count) * a.Price
	}
	plan.Decisions, plan.Waste, plan.Judgement = best.decisions, best.usage(), t.Judgement()
	return plan, whatif.Aftermath{Failures: best.failures, After: best.after}, nil
}

func (p *planner) search(from supply.Sources) (*trial, error) {
	first, err := p.try(nil)
	if err == nil {
		err = p.readTemplates(from, first.left)
	}
	if err != nil {
		return nil, err
	}
	first.counts = make([]int, len(p.templates))
	best, err := p.grow(first)
	if err == nil {
		best, err = p.makeWay(best)
	}
	if err == nil && best != first {
		best, err = p.trim(best, first)
	}
	return best, cmp.Or(err, pace.Yield(p.ctx))
}

func (p *planner) describe(best *trial) *Plan {
	if len(best.left) > 0 && len(best.added) >= MaxNodes {
		p.limit(words.Say("a plan adds at most %d nodes", MaxNodes))
	}
	plan, priced := &Plan{Limits: p.limits}, 0
	var chosen []*supply.Offer
	for i, t := range p.templates {
		if best.counts[i] > 0 {
			plan.Add, chosen = append(plan.Add, p.market.Addition(t.offer, best.counts[i])), append(chosen, t.offer)
		}
		if t.offer.Priced {
			priced++
		}
	}
	plan.Assumed = p.market.Assumptions(p.options.Namer, chosen)
	if priced > 0 && priced < len(p.templates) {
		plan.Pricing = append(plan.Pricing, words.Say("%d of %d templates have no price, and are priced by their size", len(p.templates)-priced, len(p.templates)).String())
	}
	return plan
}

// lightest returns the least weight of the pools of some nodes. A node group has none.
func (p *planner) lightest(nodes []supply.Addition) int {
	lightest := math.MaxInt
	for _, a := range nodes {
		lightest = min(lightest, cmp.Or(p.market.Pools.Of(map[string]string{supply.NodePoolLabel: a.Pool}), new(supply.Pool)).Weight)
	}
	return lightest
}

// tryAsKarpenter takes the nodes that the pools would add by themselves, if those place more pods, or
// as many in heavier pools. Close to a limit they may, since each is filled before the next is there.
func (p *planner) tryAsKarpenter(catalog *supply.Catalog, best *trial, plan *Plan) (*trial, error) {
	grown, err := autoscale.Grow(p.ctx, autoscale.Request{Base: p.base, Options: p.options, Catalog: catalog, Pods: p.pods})
	if err != nil {
		return nil, err
	}
	better := cmp.Or(len(grown.Placed)-(len(p.pods)-len(best.failures)), cmp.Compare(p.lightest(grown.Add), p.lightest(plan.Add))) > 0
	if len(best.left) > 0 {
		plan.Stopped = grown.Stopped
	}
	if !better || slices.ContainsFunc(p.pods, func(pod workload.Pod) bool { return pod.Gang != nil }) {
		return best, nil
	}
	t := &trial{decisions: grown.Decisions, after: grown.After, added: words.Each(grown.Nodes, func(n autoscale.Node) string { return n.Name })}
	for i, d := range t.decisions {
		if d.Outcome != schedule.Placed {
			t.failures = append(t.failures, whatif.Failure{Decision: d, Object: p.pods[i].Object()})
		}
	}
	plan.Growth = grown.Growth
	plan.Limits = []string{words.Say("these are the nodes that Karpenter would start, each for particular pods; no cheaper set was found to place as many").String()}
	return t, nil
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
