// Package provision chooses nodes to add, and nodes to remove. Packing only
// estimates: a set of nodes counts by what the scheduler would do with it, which
// is to spread pods out and not to pack them.
package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/workload"
)

// MaxNodes bounds a plan, and MaxTemplates its choices.
const (
	MaxNodes     = whatif.MaxNewNodes
	MaxTemplates = 5000
)

// The bounds of the search.
const (
	maxRounds = 12     // of adding nodes for the pods that are left
	maxWork   = 20_000 // pods and nodes in all trials, past which no cheaper plan is looked for
)

// Plan is the nodes to add for some pods.
type Plan struct {
	Add  []Addition
	Cost float64
	// Waste is the new nodes' resources, with what would be requested of them.
	Waste     []whatif.Usage
	Decisions []schedule.Decision // with the nodes added
	Notes     []string
	Limits    []string

	// Failures are the pods that no template helps, in the cluster After the plan.
	Failures []whatif.Failure
	After    *cluster.Snapshot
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
	work      int
}

// trial is what the scheduler does with some nodes added.
type trial struct {
	counts    []int // by template
	added     []string
	decisions []schedule.Decision
	failures  []whatif.Failure
	left      []*class // the failures that a node might help
	after     *cluster.Snapshot
}

// Provision returns the cheapest nodes found with which the most pods are placed.
// No pod preempts. Without templates it chooses among the inventory's own kinds.
func Provision(ctx context.Context, w whatif.World, pods []workload.Pod, nodes []*corev1.Node) (*Plan, error) {
	p := &planner{ctx: ctx, base: w.Base, options: w.Options, pods: pods}
	p.options.NoPreemption = true
	plan := &Plan{}
	if err := p.readTemplates(nodes, plan); err != nil {
		return nil, err
	}
	first, err := p.try(make([]int, len(p.templates)))
	if err != nil {
		return nil, err
	}
	best, useful, err := p.grow(first, plan)
	if err == nil && best != first {
		best, err = p.trim(best, useful, first, plan)
	}
	if err != nil {
		return nil, err
	}

	plan.Cost, plan.Decisions, plan.Failures, plan.After = p.cost(best.counts), best.decisions, best.failures, best.after
	for i, t := range p.templates {
		if best.counts[i] > 0 {
			plan.Add = append(plan.Add, Addition{t.Node.Name, best.counts[i], t.price})
		}
	}
	added := best.after.NewSet()
	for _, name := range best.added {
		n, _ := best.after.NodeNamed(name)
		added.Add(n)
	}
	plan.Waste = whatif.UsageOf(best.after, added)
	return plan, nil
}

func (p *planner) readTemplates(nodes []*corev1.Node, plan *Plan) error {
	if nodes == nil {
		nodes = shapesOf(p.base)
	}
	if len(nodes) > MaxTemplates {
		return fmt.Errorf("there are %d node templates, and the limit is %d", len(nodes), MaxTemplates)
	}
	if len(nodes) == 0 {
		return errors.New("there are no node templates, and no nodes to copy")
	}
	priced := 0
	for _, node := range nodes {
		t, err := newTemplate(p.base, node)
		if err != nil {
			return err
		}
		if p.templates = append(p.templates, t); t.priced {
			priced++
		}
	}
	if priced > 0 && priced < len(nodes) {
		plan.Notes = append(plan.Notes, fmt.Sprintf("%d of %d templates have no %s, and are priced by their size", len(nodes)-priced, len(nodes), priceAnnotation))
	}
	return nil
}

func (p *planner) cost(counts []int) (cost float64) {
	for i, count := range counts {
		cost += float64(count) * p.templates[i].price
	}
	return cost
}

// try adds nodes, lets their daemons get there first, and schedules the pods.
func (p *planner) try(counts []int) (*trial, error) {
	t, fork := &trial{counts: counts}, p.base.Fork()
	var daemons []workload.Pod
	for i, count := range counts {
		p.templates[i].Restart()
		for range count {
			name, more := p.templates[i].Add(fork)
			t.added, daemons = append(t.added, name), append(daemons, more...)
		}
	}
	schedule.Order(fork.View(), daemons)
	p.work += len(t.added) + len(daemons) + len(p.pods)

	batch := schedule.NewBatch(fork, p.options)
	defer batch.Close()
	classes := map[*corev1.Pod]*class{}
	for i, pod := range slices.Concat(daemons, p.pods) {
		if err := p.ctx.Err(); err != nil {
			return nil, err
		}
		attempt := batch.Decide(&pod)
		if batch.Commit(attempt); i < len(daemons) {
			continue
		}
		if t.decisions = append(t.decisions, attempt.Decision); attempt.Outcome != schedule.Placed {
			t.failures = append(t.failures, whatif.Failure{Decision: attempt.Decision, Object: pod.Object()})
		}
		if attempt.Outcome == schedule.Unschedulable {
			if classes[attempt.Admitted()] == nil {
				classes[attempt.Admitted()] = &class{pod: attempt.Admitted(), shape: attempt.Shape(), profile: attempt.Profile()}
				t.left = append(t.left, classes[attempt.Admitted()])
			}
			classes[attempt.Admitted()].count++
		}
	}
	t.after = fork.Freeze()
	return t, nil
}

// grow adds nodes for the pods that are left, until that stops helping. It also
// says which templates could take any of them.
func (p *planner) grow(last *trial, plan *Plan) (best *trial, useful []bool, err error) {
	const patience = 3 // spread may need nodes in each of several zones before any helps
	best, useful = last, make([]bool, len(p.templates))
	for round, fruitless := 0, 0; len(last.left) > 0 && fruitless < patience; round++ {
		if round == maxRounds {
			plan.Limits = append(plan.Limits, fmt.Sprintf("adding nodes stopped after %d rounds", maxRounds))
			break
		}
		classes := p.match(last, round == 0)
		for _, c := range classes {
			for i, fits := range c.fits {
				useful[i] = useful[i] || fits
			}
			// The scheduler spreads early pods over the new nodes too, so a large
			// batch needs more than the last of its pods take, and trials are dear.
			if round > 0 && len(p.pods) > maxWork/100 {
				c.count *= 1 + round
			}
		}
		counts := p.pack(classes, last.counts)
		if slices.Equal(counts, last.counts) {
			break
		}
		if last, err = p.try(counts); err != nil {
			return nil, nil, err
		}
		if fruitless++; len(last.failures) < len(best.failures) {
			best, fruitless = last, 0
		}
	}
	return best, useful, nil
}
