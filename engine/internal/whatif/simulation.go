package whatif

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// World is what a simulation starts from.
type World struct {
	Base    *cluster.Snapshot
	Options schedule.Options
	// Write puts and deletes records as the inventory does.
	Write func(*cluster.Fork, []manifest.Record) error
	// Memo, which may be nil, lets simulations share what they work out.
	Memo *workload.Memo
	// Autoscale has NodePools add the nodes that they would, and starting nodes become ready.
	Autoscale bool
	// Catalog, which may be nil, has instance types and prices.
	Catalog *supply.Catalog
	// LargestLast has displaced pods come in the order that is hardest to fit, not by name.
	LargestLast bool
	// Unmoved, if set, is the cluster before a series of drains. A pod that has since moved is not
	// held against its Job a second time, as it need not have landed on a node that was to go.
	Unmoved *cluster.Snapshot
}

// simulation is a control plane in small: controllers, the scheduler, kubelets and
// whoever drains take turns on a fork, until none has anything left to do.
type simulation struct {
	World
	Result
	ctx  context.Context
	err  error // ends it
	fork *cluster.Fork
	s    *cluster.Snapshot
	open *schedule.Batch // see batch

	// resumes has the cluster go on with what it had left undone: pending pods, for one.
	resumes bool
	// inheriting is set while it does something that the changes have not caused.
	inheriting bool
	// restarts makes a rollout of each workload that is applied, changed or not.
	restarts bool
	// onlyEvicted, if set, is the one pod that a drain takes.
	onlyEvicted string
	// inspect, if set, sees each attempt that fails, before the batch goes on.
	inspect func(*schedule.Attempt)
	// watch, if set, hears of each change in a pod's state.
	watch func(p *pod, from workload.State)

	workloadChanges
	nodeChanges
	controllers
	queue
	kubelets
	autoscaler
	budgets
	pods    map[string]*pod // those that it has looked at, by path; the latest of each name
	stories []*story
}

func (w World) begin(ctx context.Context, resumes bool) *simulation {
	fork := w.Base.Fork()
	w.Memo = cmp.Or(w.Memo, new(workload.Memo))
	return &simulation{World: w, ctx: ctx, fork: fork, s: fork.View(), resumes: resumes, pods: map[string]*pod{}}
}

// Run makes changes, all at once, and lets the cluster settle. Only if resumes is set
// does it also go on with what it had left undone, such as pods that were pending.
func (w World) Run(ctx context.Context, changes []Change, resumes bool) (*Result, error) {
	if err := checkLimits(changes); err != nil {
		return nil, err
	}
	sim := w.begin(ctx, resumes)
	return &sim.Result, sim.run(changes)
}

func (sim *simulation) run(changes []Change) error {
	defer sim.closeBatch()
	if err := sim.changeObjects(changes); err != nil {
		return err
	}
	sim.start = sim.Base
	if sim.wrote {
		sim.start = sim.fork.Freeze()
	}
	for _, c := range changes {
		if err := sim.changeNodes(c); err != nil {
			return err
		}
	}
	// What a user takes away goes first, so that it is not moved only to be
	// deleted; and what a user adds goes last, as the scheduler would see it last.
	sim.takeAway()
	sim.reactToNodes()
	if sim.resumes {
		sim.resume()
	}
	sim.settle()
	if len(sim.wanted) > 0 {
		sim.add()
		sim.settle()
	}
	if !sim.stopped() {
		sim.report()
	}
	return sim.err
}

// settle takes steps until nothing happens. In a step controllers and scheduler do all
// that they can, and then the new pods become ready.
func (sim *simulation) settle() {
	for !sim.stopped() {
		sim.drain()
		for busy := true; busy; {
			busy = sim.sync() || sim.schedule() || sim.attach()
		}
		sim.endStep()
		if !sim.startPods() && !sim.mayDrain() && !sim.reconsider() && !sim.grow() {
			return
		}
	}
}

// stopped lets a long simulation yield, and reports whether it has to end.
func (sim *simulation) stopped() bool {
	sim.fail(cmp.Or(pace.Yield(sim.ctx), sim.s.Afford(len(sim.pods)*pace.StoryBytes)))
	return sim.err != nil
}

func (sim *simulation) fail(err error) { sim.err = cmp.Or(sim.err, err) }

// batch returns the one through which pods change. Nodes change only while it is closed.
func (sim *simulation) batch() *schedule.Batch {
	if sim.open == nil {
		options := sim.Options
		options.Stopped = sim.stopped
		sim.open = schedule.NewBatch(sim.fork, options)
	}
	return sim.open
}

func (sim *simulation) closeBatch() {
	if sim.open != nil {
		sim.open.Close()
		sim.open = nil
	}
}

// resume takes up what was under way: pods end that were ending, and those that were
// pending get another turn.
func (sim *simulation) resume() {
	sim.inheriting = true
	defer func() { sim.inheriting = false }()
	for _, ending := range collect(sim.s.Ending("")) {
		if !ending.Finished && workload.StateOf(sim.s, ending) == workload.Gone {
			sim.sweep(ending)
		}
	}
	for _, pending := range collect(sim.s.Pending("")) {
		if sim.stopped() {
			return
		}
		if p := sim.podOf(pending); p.State == workload.Pending && p.Made == nil {
			sim.tell(p, inherited)
			sim.enqueue(p)
		}
	}
}

func collect(pods iter.Seq2[string, *cluster.Pod]) (all []*cluster.Pod) {
	for _, pod := range pods {
		all = append(all, pod)
	}
	return all
}

func (sim *simulation) note(text words.Text) {
	if note := text.For(sim.Options.Namer); !slices.Contains(sim.Notes, note) {
		sim.Notes = append(sim.Notes, note)
	}
}
