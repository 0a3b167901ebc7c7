package whatif

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/autoscale"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// autoscaler brings nodes when nothing else is left to happen.
type autoscaler struct {
	arrived bool
	// doubted has, by path, the pods whose nodes may not come.
	doubted map[string]verdict.Gap
}

// grow reports whether any node has come.
func (sim *simulation) grow() bool {
	if !sim.Autoscale {
		return false
	}
	var pending []*pod
	for _, l := range sim.lines {
		for _, p := range l.pods {
			if p.State == workload.Pending && p.decision.Outcome == schedule.Unschedulable && !tied(p.Pod) {
				pending = append(pending, p)
			}
		}
	}
	if len(pending) == 0 {
		return false
	}
	slices.SortStableFunc(pending, func(a, b *pod) int { return a.number - b.number })
	// Those that were waiting before would have had their nodes by now, so these are not the changes' cost.
	before := slices.DeleteFunc(slices.Clone(pending), func(p *pod) bool { return p.story.role != inherited })
	caused := slices.DeleteFunc(pending, func(p *pod) bool { return p.story.role == inherited })
	var owed supply.Growth
	grew := sim.arrive() || sim.growFor(before, &owed) || sim.growFor(caused, &sim.Growth)
	if len(owed.Add) > 0 {
		sim.note(words.Say("the pools also add nodes for pods that were pending before, which are not counted"))
	}
	return grew
}

// arrive readies the nodes that were starting.
func (sim *simulation) arrive() bool {
	if sim.arrived {
		return false
	}
	sim.arrived = true
	sim.closeBatch()
	names := words.Each(supply.Starting(sim.s), func(node *corev1.Node) string {
		sim.fork.PutObject(node)
		return node.Name
	})
	sim.Growth.Starting = names
	sim.welcome(names)
	sim.roomier = len(names) > 0
	return sim.roomier
}

// welcome has new nodes get their daemons before any other pod.
func (sim *simulation) welcome(nodes []string) {
	if len(nodes) == 0 {
		return
	}
	sim.relabelled = append(sim.relabelled, nodes...)
	slices.Sort(sim.relabelled)
	sim.reconcileDaemons()
	sim.sync()
	sim.schedule()
}

func (sim *simulation) growFor(pods []*pod, growth *supply.Growth) bool {
	if len(pods) == 0 {
		return false
	}
	if sim.s.Count(supply.NodePool) == 0 {
		if !sim.s.Topology(supply.NodePoolLabel).Nodes.Empty() {
			growth.Include(supply.Growth{Stopped: []string{words.Say("the inventory has Karpenter's nodes but not its NodePools, so no node is added").String()}})
		}
		return false
	}
	sim.closeBatch()
	grown, err := autoscale.Grow(sim.ctx, autoscale.Request{
		Base: sim.fork.Freeze(), Options: sim.Options, Catalog: sim.Catalog, Guesses: true, Pods: words.Each(pods, func(p *pod) workload.Pod { return *p.spec }),
	})
	if sim.fail(err); err != nil {
		return false
	}
	if len(grown.Placed) == 0 {
		growth.Include(supply.Growth{Stopped: grown.Stopped})
		return false
	}
	growth.Include(grown.Growth)
	for _, node := range grown.Nodes {
		node.Template.Restart()
	}
	sim.welcome(words.Each(grown.Nodes, func(node autoscale.Node) string { return sim.addNode(node.Template) }))

	sim.closeBatch()
	options, changes := sim.Options, sim.changes
	sim.Options.Chosen, sim.doubted = map[string]string{}, map[string]verdict.Gap{}
	for _, i := range grown.Placed {
		sim.Options.Chosen[pods[i].Path] = grown.Decisions[i].Node
		if gap, doubted := grown.Doubts[i]; doubted {
			sim.doubted[pods[i].Path] = gap
		}
	}
	for _, i := range grown.Placed {
		if waits(pods[i]) && !sim.stopped() {
			sim.try(pods[i], false)
		}
	}
	sim.closeBatch()
	sim.Options, sim.roomier = options, true
	return sim.changes != changes
}

// doubtNode adds to a pod's decision that its node may not come.
func (sim *simulation) doubtNode(p *pod) {
	if gap, doubted := sim.doubted[p.Path]; doubted {
		p.decision.Unknowns = append(slices.Clip(p.decision.Unknowns), sim.Options.Accepted.Unknowns(sim.Options.Namer, []verdict.Gap{gap})...)
	}
}

// GrowsFor returns the decision on a pod that has found no node, once the pools have done what
// they would for it.
func (w World) GrowsFor(ctx context.Context, pod workload.Pod) (*schedule.Decision, error) {
	fork := w.Base.Fork()
	if err := nodetemplate.Arrive(ctx, fork, w.Options, supply.Starting(w.Base)); err != nil {
		return nil, err
	}
	grown, err := autoscale.Grow(ctx, autoscale.Request{Base: fork.Freeze(), Options: w.Options, Catalog: w.Catalog, Guesses: true, Pods: []workload.Pod{pod}})
	if err != nil {
		return nil, err
	}
	return &grown.Decisions[0], nil
}

// Grown returns the cluster with the nodes that the pools would add for up to so many more
// sets of some workloads' replicas, and without those replicas.
func (w World) Grown(ctx context.Context, subjects []workload.Subject, sets int) (*cluster.Snapshot, supply.Growth, error) {
	shares := sharesOf(subjects)
	fork, starting := w.Base.Fork(), supply.Starting(w.Base)
	growth := supply.Growth{Starting: words.Each(starting, (*corev1.Node).GetName)}
	if err := nodetemplate.Arrive(ctx, fork, w.Options, starting); err != nil || w.Base.Count(supply.NodePool) == 0 {
		return fork.Freeze(), growth, err
	}
	w.Options.NewRoom = true
	// A pool that has a limit is full long before the most pods are placed, so try few at first.
	for tried := min(sets, 256); ; tried = min(8*tried, sets) {
		trial := fork.Freeze().Fork()
		pods, err := replicasOf(trial, subjects, shares, tried)
		if err != nil {
			return nil, growth, err
		}
		grown, err := autoscale.Grow(ctx, autoscale.Request{Base: trial.Freeze(), Options: w.Options, Catalog: w.Catalog, Pods: pods})
		if err != nil {
			return nil, growth, err
		}
		if len(grown.Placed) == len(pods) && tried < sets {
			continue
		}
		var daemons []workload.Pod
		for _, node := range grown.Nodes {
			node.Template.Restart()
		}
		for _, node := range grown.Nodes {
			daemons = append(daemons, node.Template.DaemonsOn(node.Template.AddNode(fork))...)
		}
		growth.Include(grown.Growth)
		err = nodetemplate.Start(ctx, fork, w.Options, daemons)
		return fork.Freeze(), growth, err
	}
}

func replicasOf(fork *cluster.Fork, subjects []workload.Subject, shares []Share, sets int) (pods []workload.Pod, err error) {
	supplies := make([]func() workload.Pod, len(subjects))
	for i, subject := range subjects {
		if supplies[i], err = workload.Supply(fork, subject); err != nil {
			return nil, err
		}
	}
	for range sets {
		for i, share := range shares {
			for range min(share.PerSet, workload.MaxPods-len(pods)) {
				pods = append(pods, supplies[i]())
			}
		}
		if err := fork.View().Afford(len(pods) * pace.CopyBytes); err != nil || len(pods) == workload.MaxPods {
			return pods, err
		}
	}
	return pods, nil
}

// ReachWithPools is Reach with the nodes that the pools would add, if the world autoscales.
func (w World) ReachWithPools(ctx context.Context, object manifest.Object) (*Reach, error) {
	reach, err := w.Reach(ctx, object)
	if err != nil || reach == nil || reach.Why == "" || !w.Autoscale || w.Base.Count(supply.NodePool) == 0 {
		return reach, err
	}
	if w.Base, _, err = w.Grown(ctx, []workload.Subject{{Object: object}}, reach.Most-reach.Has); err != nil {
		return nil, err
	}
	return w.Reach(ctx, object)
}
