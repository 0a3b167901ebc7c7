package whatif

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// UpgradeRequest is some nodes to replace.
type UpgradeRequest struct {
	Nodes Selection
	// MaxSurge and MaxUnavailable are numbers or percentages. Empty means the service's default.
	MaxSurge, MaxUnavailable string
	// The new nodes are like the old but for these. The edits are as for Label and Taint.
	InstanceType   string
	Labels, Taints []string
}

// Upgrade is how replacing them goes. The API's UpgradeResponse describes its parts.
type Upgrade struct {
	verdict.Judgement
	Strategy  string
	Steps     []UpgradeStep
	Blocked   []Block
	PeakNodes int
	Outages   []Outage
	Moves     []Move
	Lost      []string
	Growth    supply.Growth
	Notes     []string
}

// UpgradeStep is the replacement of one node.
type UpgradeStep struct {
	Node, Replacement string
	Round, Moved      int
	Waiting           int
	Forced            bool
}

// Outage is a workload that has no ready pod at some time.
type Outage struct {
	Workload manifest.Key
	Replicas int
	Node     string
}

// Move is a pod that is evicted more than once.
type Move struct {
	Pod   string
	Times int
}

// upgrade is one playing of it.
type upgrade struct {
	World
	Upgrade
	ctx        context.Context
	how        strategy
	successors map[string]successor // by old node
	gaps       []verdict.Gap
	// heedless ignores what keeps Karpenter from a node.
	heedless bool

	tally    verdict.Tally
	moves    map[string]int
	failures map[string]Failure // by pod, for as long as it does not run
	// ready has each workload's ready pods, and replicas how many those were.
	ready, replicas map[manifest.Key]int
}

// Upgrade replaces nodes round by round: it surges, drains within the budgets, and waits for the
// replacements. A drain that blocks is forced, to show what else would. The failures are the
// pods that do not run in the end.
func (w World) Upgrade(ctx context.Context, r UpgradeRequest) (*Upgrade, Aftermath, error) {
	names, err := Resolve(w.Base, r.Nodes)
	if err != nil {
		return nil, Aftermath{}, err
	}
	how, err := strategyFor(w.Base, names, r)
	if err != nil {
		return nil, Aftermath{}, err
	}
	w.Memo = new(workload.Memo)
	plan := upgrade{World: w, ctx: ctx, how: *how}
	if err := plan.planSuccessors(r); err != nil {
		return nil, Aftermath{}, err
	}
	u := plan
	if err := u.play(); err != nil {
		return nil, Aftermath{}, err
	}
	left := Aftermath{After: u.Base, Failures: slices.SortedFunc(maps.Values(u.failures), func(a, b Failure) int { return strings.Compare(a.Pod, b.Pod) })}
	u.conclude(left.Failures)
	return &u.Upgrade, left, u.remedy(plan)
}

func (u *upgrade) play() error {
	u.tally, u.moves, u.failures = verdict.Tally{Namer: u.Options.Namer}, map[string]int{}, map[string]Failure{}
	u.countReady()
	lacking := map[manifest.Key]int{} // a daemon that did not fit an old node is not expected to fit the new
	for _, pod := range u.Base.Pending("") {
		lacking[pod.Owner()] += oneIf(tied(pod))
	}
	var changes []Change
	if u.how.closesAll {
		changes = []Change{{Action: Cordon, Nodes: Selection{Names: u.how.order}}}
	}
	var draining, gone []string
	begun, replaced, removed, size, pools := 0, 0, 0, u.Base.Count(manifest.Node), supply.PoolsOf(u.Base)
	for round := 1; len(gone) > 0 || begun < len(u.how.order); round++ {
		// A node that has gone is replaced, whether or not that is its turn.
		for ; replaced < min(removed+u.how.surge, len(u.how.order)) || slices.ContainsFunc(gone, func(name string) bool { return slices.Index(u.how.order, name) >= replaced }); replaced++ {
			if next := u.successors[u.how.order[replaced]]; !next.down {
				next.Restart()
				changes = append(changes, Change{Action: AddNodes, template: next.Template})
			}
		}
		for ; len(draining) < u.how.atOnce && begun < len(u.how.order); begun++ {
			name := u.how.order[begun]
			next := u.successors[name]
			draining, u.Steps = append(draining, name), append(u.Steps, UpgradeStep{Node: name, Round: round})
			if !next.down {
				u.Steps[begun].Replacement = next.FirstName()
			}
			if !next.barred.Empty() {
				u.Blocked, u.Steps[begun].Forced = append(u.Blocked, Block{Node: name, Reason: words.Say("no node can start in its place: %s", next.barred).For(u.Options.Namer)}), true
			}
			if why := supply.HeldBack(u.Base, pools, name); !why.Empty() && !u.heedless {
				u.Blocked, u.Steps[begun].Forced = append(u.Blocked, Block{Node: name, Reason: why.For(u.Options.Namer), protected: true}), true
			}
		}
		sim, err := u.round(changes, gone, draining)
		if err != nil {
			return err
		}
		u.PeakNodes = max(u.PeakNodes, u.Base.Count(manifest.Node)-size)
		busy := func(name string) bool {
			return slices.ContainsFunc(sim.Stays, func(s Stay) bool { return s.Node == name })
		}
		if gone = slices.DeleteFunc(slices.Clone(draining), busy); len(gone) == 0 {
			gone = slices.Clone(draining)
			u.block(sim, gone)
		}
		draining = slices.DeleteFunc(draining, func(name string) bool { return slices.Contains(gone, name) })
		removed, changes = removed+len(gone), nil
	}
	for _, path := range slices.Sorted(maps.Keys(u.failures)) {
		if source := u.failures[path].Workload; lacking[source] > 0 {
			lacking[source]--
			delete(u.failures, path)
		}
	}
	return nil
}

func (u *upgrade) step(node string) *UpgradeStep {
	for i := range slices.Backward(u.Steps) {
		if u.Steps[i].Node == node {
			return &u.Steps[i]
		}
	}
	return new(UpgradeStep) // a pod was preempted on some other node
}

// round makes some changes, removes the nodes that are empty or forced, and drains others.
func (u *upgrade) round(changes []Change, gone, draining []string) (*simulation, error) {
	for action, names := range [...][]string{Remove: gone, Drain: draining} {
		if len(names) > 0 {
			changes = append(changes, Change{Action: Action(action), Nodes: Selection{Names: names}})
		}
	}
	sim := u.begin(u.ctx, true)
	sim.watch = func(p *pod, from workload.State) {
		u.ready[p.source] += oneIf(p.State == workload.Ready) - oneIf(from == workload.Ready)
		if from != workload.Ready || u.ready[p.source] > 0 || u.replicas[p.source] == 0 || slices.Contains(gone, p.Node()) {
			return
		}
		u.Outages = append(u.Outages, Outage{p.source, u.replicas[p.source], p.Node()})
		delete(u.replicas, p.source)
	}
	if err := sim.run(changes); err != nil {
		return nil, err
	}
	for i := range sim.Displaced {
		d := &sim.Displaced[i]
		if was := u.Base.Pod(d.Pod); was != nil && was.Node != "" && !tied(was) {
			step := u.step(was.Node)
			u.moves[d.Pod], step.Moved, step.Waiting = u.moves[d.Pod]+1, step.Moved+1, step.Waiting+oneIf(!d.HasNode())
		}
	}
	for _, decisions := range [...][]schedule.Decision{sim.Displaced, sim.Created, sim.Unblocked} {
		for i := range decisions {
			schedule.Doubt(&u.tally, &decisions[i])
			delete(u.failures, decisions[i].Pod)
		}
	}
	for _, f := range sim.Failures {
		u.failures[f.Pod] = f
	}
	u.tally.Include(sim.Unknowns)
	if u.Growth.Stopped != nil { // later rounds would say it again with other figures
		sim.Growth.Stopped = nil
	}
	u.Growth.Include(sim.Growth)
	for _, note := range sim.Notes {
		u.note(note)
	}
	u.Lost, u.Base = append(u.Lost, sim.Lost...), sim.After
	return sim, nil
}

func (u *upgrade) note(note string) {
	if !slices.Contains(u.Notes, note) {
		u.Notes = append(u.Notes, note)
	}
}

// countReady leaves out the pods that go with their nodes, run to an end, or have no controller.
func (u *upgrade) countReady() {
	u.ready = map[manifest.Key]int{}
	for n := range u.Base.AllNodes().All() {
		for _, pod := range u.Base.Node(n).Pods {
			if pod.Controller.Kind != "" && pod.Hold == nil && !workload.TraitsOf(pod.Controller.Kind).Ends && !tied(pod) && workload.StateOf(u.Base, pod) == workload.Ready {
				u.ready[u.Memo.Source(u.Base, pod)]++
			}
		}
	}
	u.replicas = maps.Clone(u.ready)
}

func (u *upgrade) conclude(failures []Failure) {
	u.Strategy = u.how.Words().For(u.Options.Namer)
	for _, block := range u.Blocked {
		u.tally.Fail(verdict.UpgradeBlocks, words.Say("%s", words.Node(block.Node)))
	}
	for _, f := range failures {
		u.tally.Fail(f.Outcome.Failure(), words.Pod(f.Pod))
	}
	for _, pod := range u.Lost {
		u.tally.Fail(verdict.PodLost, words.Pod(pod))
	}
	for pod, times := range u.moves {
		if times > 1 {
			u.Moves = append(u.Moves, Move{pod, times})
		}
	}
	slices.SortFunc(u.Moves, func(a, b Move) int { return cmp.Or(b.Times-a.Times, strings.Compare(a.Pod, b.Pod)) })
	slices.SortStableFunc(u.Outages, func(a, b Outage) int { return b.Replicas - a.Replicas })
	u.tally.Include(u.Options.Accepted.Unknowns(u.Options.Namer, u.gaps))
	u.Options.DoubtUnread(&u.tally, u.Base, func(kind manifest.Kind) bool { return kind == "PodDisruptionBudget" || workload.TraitsOf(kind).PerNode })
	u.Judgement = u.tally.Judgement()
}
