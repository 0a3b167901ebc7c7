package whatif

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Result is what came of some changes.
type Result struct {
	Effects
	Aftermath
}

// Effects are what some changes did. Pods are "namespace/name".
type Effects struct {
	// Displaced has a decision for the successor of each pod that must move, under
	// the old name. Created has one for each new pod, and Unblocked for each
	// pending pod that now runs.
	Displaced, Created, Unblocked []schedule.Decision
	Lost                          []string // they have no controller to replace them
	Stuck                         []string // they stay on a failed node
	Deleted                       []string // as was asked, or by their controllers
	StillPending                  []string // they were pending before
	Stays                         []Stay
	LocalData                     []LocalData
	Evictions                     []Eviction
	Budgets                       []Budget
	Rollouts                      []*Rollout
	Notes                         []string
	// Growth is the nodes that the changes have the pools add.
	Growth supply.Growth
	// Unknowns are what is not judged of the controllers. Decisions have those of pods.
	Unknowns []verdict.Cause
}

// Aftermath is what the engine needs to explain an answer. It is kept apart from
// the answer, all of whose fields outsiders can reach.
type Aftermath struct {
	// Failures are the pods that do not run.
	Failures []Failure
	// After is the cluster when all has settled.
	After *cluster.Snapshot
}

// LocalData is the volumes whose content a moving pod leaves behind.
type LocalData struct {
	Pod     string
	Volumes []string
}

// Failure is a pod that does not run.
type Failure struct {
	schedule.Decision
	// Object is enough to ask about it again, or nil if its message says all.
	Object *corev1.Pod

	misfit bool // see pod
}

// report words the end of every story.
func (sim *simulation) report() {
	withheld := sim.withheld()
	sim.creditHandovers()
	sim.chargeShortfalls()
	slices.SortStableFunc(sim.stories, func(a, b *story) int { return a.last.number - b.last.number })
	moved := 0
	for _, s := range sim.stories {
		moved += oneIf(s.role == displaced && !workload.TraitsOf(s.first.source.Kind).PerNode)
	}
	sim.Displaced = slices.Grow(sim.Displaced, moved)
	for _, s := range sim.stories {
		sim.conclude(s, withheld)
	}
	for _, c := range sim.all {
		for _, pod := range withheld[c] {
			if c.asked && !c.rolls() {
				sim.list(&sim.Created, Failure{Decision: pod})
			}
		}
	}
	for _, r := range sim.records {
		r.finish(withheld)
	}
	sim.reportHungDrains()
	sim.judgeBudgets()
	sim.doubtControllers() // while the memo still has their objects
	for _, c := range sim.all {
		c.loop.Finish()
	}
	sim.closeBatch()
	sim.After = sim.fork.Freeze()
}

// creditHandovers is for a pod that has gone and left its volume to a replica that was
// waiting for it. That one is its successor, and the new pod only waits in its place.
func (sim *simulation) creditHandovers() {
	freed := map[*controller][]*story{}
	for _, s := range sim.stories {
		if p := s.last; s.role == inherited && p.Made == nil && p.of != nil && p.State == workload.Ready && p.decision != nil {
			freed[p.of] = append(freed[p.of], s)
		}
	}
	for _, s := range sim.stories {
		p := s.last
		if s.role == displaced && len(freed[p.of]) > 0 && p.State.Live() && p.decision != nil && p.decision.Outcome == schedule.CannotStart {
			other := freed[p.of][0]
			s.last, other.last, freed[p.of] = other.last, p, freed[p.of][1:]
			s.last.decision.Pod = s.path
		}
	}
}

// chargeShortfalls is for a stalled rollout that the changes set going again. If it then gives
// up more old pods than it gains, the new ones that do not run are in their place.
func (sim *simulation) chargeShortfalls() {
	waiting := map[*controller][]*story{}
	for _, s := range sim.stories {
		p := s.last
		if s.role == inherited && p.Made != nil && p.of != nil && p.of.concerned && !p.of.asked && p.State.Live() && p.decision != nil && !p.decision.HasNode() {
			waiting[p.of] = append(waiting[p.of], s)
		}
	}
	if len(waiting) == 0 {
		return
	}
	short := map[*controller]int{}
	for _, s := range sim.stories {
		p := s.last
		short[p.of] += oneIf(s.role == displaced && (s.first != p || !p.State.Live()))
		short[p.of] -= oneIf(p.State.Live() && p.decision != nil && (p.decision.HasNode() || s.role == displaced))
	}
	for _, p := range sim.pods {
		short[p.of] += oneIf(p.story == nil && p.Made == nil && p.Cause == workload.Retired && p.Node() != "")
	}
	for c, stories := range waiting {
		for _, s := range stories[:max(min(short[c], len(stories)), 0)] {
			s.role = displaced
		}
	}
}

// withheld returns the decisions on pods that controllers do not make.
func (sim *simulation) withheld() map[*controller][]schedule.Decision {
	all := map[*controller][]schedule.Decision{}
	var trial *schedule.Batch // in which a person has done what is needed
	for _, c := range sim.all {
		if !c.asked && !c.concerned {
			continue
		}
		for i, pod := range c.loop.Withheld() {
			if pod.Source = c.source; pod.Name == "" {
				pod.Name = c.newName()
			}
			d := schedule.Withheld(&pod, sim.Options.Namer)
			if i == 0 && pod.Obstacle.NeedsPerson {
				if trial == nil {
					trial = schedule.NewBatch(sim.fork.Freeze().Fork(), sim.Options)
					defer trial.Close()
				}
				d.Message += sim.evenThen(trial, pod)
			}
			all[c] = append(all[c], d)
		}
	}
	return all
}

// evenThen warns if a pod that waits for a person would be no better off afterwards.
func (sim *simulation) evenThen(trial *schedule.Batch, pod workload.Pod) string {
	pod.Obstacle = nil
	trial.Delete(pod.Path())
	if attempt := trial.Probe(&pod); attempt.Outcome == schedule.Unschedulable {
		return words.Say(". Even then no node would fit it: %s", words.Worded(attempt.Message)).String()
	}
	return ""
}

func (sim *simulation) list(decisions *[]schedule.Decision, f Failure) {
	*decisions = append(*decisions, f.Decision)
	if !f.HasNode() {
		sim.Failures = append(sim.Failures, f)
	}
}

func (p *pod) failure() Failure {
	if p.decision.HasNode() || p.spec.Gang != nil && p.decision.Outcome == schedule.Unschedulable && p.decision.Considered == 0 {
		return Failure{Decision: *p.decision}
	}
	return Failure{*p.decision, p.spec.Object(), p.misfit}
}

func (sim *simulation) conclude(s *story, withheld map[*controller][]schedule.Decision) {
	p := s.last
	switch ran := p.decision != nil && p.decision.HasNode(); {
	case s.role == inherited && ran && p.State.Live():
		sim.Unblocked = append(sim.Unblocked, *p.decision)
	case s.role == inherited:
		if p.Made == nil && p.State.Live() {
			sim.StillPending = append(sim.StillPending, s.path)
		}
	case s.role == created && p.of != nil && p.of.rolls():
	case p.State.Live() && p.decision == nil:
		sim.Stuck = append(sim.Stuck, s.path)
		sim.stay(p, s.stuck)
	case p.State.Live() && s.role == created:
		sim.list(&sim.Created, p.failure())
	case p.State.Live() || p.Cause == workload.Retired && ran && s.role == displaced:
		sim.list(&sim.Displaced, p.failure())
	case p.Cause == workload.Retired:
	case p.of == nil && !tied(p.Pod):
		sim.Lost = append(sim.Lost, s.path)
	default:
		decisions := withheld[p.of]
		if i := slices.IndexFunc(decisions, func(d schedule.Decision) bool { return d.Pod == s.path }); i >= 0 {
			p.decision = new(decisions[i])
			sim.list(&sim.Displaced, Failure{Decision: decisions[i]})
			withheld[p.of] = slices.Delete(decisions, i, i+1)
		} else if !tied(p.Pod) {
			sim.Deleted = append(sim.Deleted, s.path) // its controller no longer wants it
		} else if next := p.waitingInPlace(); next != nil {
			sim.list(&sim.Displaced, next.failure())
		}
	}
}

// waitingInPlace returns the pod that a surge had already made for the node of one that
// has gone, if it still does not run. Its controller then makes no other.
func (p *pod) waitingInPlace() *pod {
	if p.of == nil || p.Node() == "" {
		return nil
	}
	for _, m := range p.of.loop.Members() {
		other := p.of.sim.pods[m.Path]
		if waits(other) && other.decision != nil && other.story.role == inherited && slices.Contains(rules.PinnedNodes(other.object()), p.Node()) {
			return other
		}
	}
	return nil
}

func (sim *simulation) stay(p *pod, why words.Text) {
	sim.Stays = append(sim.Stays, Stay{p.Path, p.Node(), why.For(sim.Options.Namer)})
}

// reportHungDrains lists the pods that a drain waits for in vain.
func (sim *simulation) reportHungDrains() {
	seen := map[string]bool{}
	for _, stored := range sim.drained {
		if !seen[stored.Path] && !stored.Finished && !tied(stored) && workload.Lingers(sim.s, stored.Node) && !slices.Contains(sim.Stuck, stored.Path) {
			if p := sim.pods[stored.Path]; p != nil && p.State.Live() && p.Made == nil {
				continue // a budget keeps it
			}
			seen[stored.Path], sim.Stuck = true, append(sim.Stuck, stored.Path)
			why := words.Say("it cannot finish terminating on an unreachable node, and the drain waits for that; %s", workload.Release)
			sim.Stays = append(sim.Stays, Stay{stored.Path, stored.Node, why.For(sim.Options.Namer)})
		}
	}
}

func (sim *simulation) doubtControllers() {
	keys := slices.Clone(sim.wantedOrder)
	for _, c := range sim.all {
		if c.concerned && !c.asked {
			keys = append(keys, c.key)
		}
	}
	t := verdict.Tally{Namer: sim.Options.Namer}
	for _, key := range keys {
		if object := sim.Memo.Object(sim.s, key); key.Kind != manifest.Pod && object != nil && workload.Is(object) {
			t.Doubt(sim.Options.Accepted.Unknowns(t.Namer, workload.Gaps(sim.s, object)), func() words.Text { return words.Object(key) })
		}
	}
	sim.Unknowns = t.Judgement().Causes
}
