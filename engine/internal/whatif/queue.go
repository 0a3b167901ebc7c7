package whatif

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// queue is the pods that need the API server's or the scheduler's word.
type queue struct {
	fresh  []*pod  // they have yet to be tried
	lines  []*line // they have been, in vain
	byKind map[likeness]*line
	// roomier says that a pod has gone since the lines were last tried.
	roomier bool
	// clock counts the pods asked for and decided.
	clock int
	// lastPriority spares replicas the working out.
	lastTemplate *corev1.Pod
	lastPriority int32
}

// line is waiting pods that would fare alike, so that only the first need be tried.
type line struct {
	pods []*pod
	// changes is the simulation's count of them when the first was last tried in full.
	changes int
}

type likeness struct {
	template *corev1.Pod
	shape    *cluster.Shape
	exists   bool
}

func waits(p *pod) bool { return p.State == workload.Asked || p.State == workload.Pending }

func (sim *simulation) enqueue(p *pod) {
	if template := p.object(); template != sim.lastTemplate {
		sim.lastTemplate, sim.lastPriority = template, admit.Priority(sim.s, template)
	}
	if sim.LargestLast && p.story.first.Pod != nil {
		p.bulk = supply.SizeOf(p.story.first.Pod.Requests)
	}
	sim.clock++
	p.priority, p.number, sim.fresh = sim.lastPriority, sim.clock, append(sim.fresh, p)
}

func (sim *simulation) lineUp(p *pod) {
	like := likeness{template: p.spec.Template, exists: p.spec.Exists}
	if p.Made == nil && p.of != nil && !tied(p.Pod) && len(p.Pod.Claims)+len(p.Pod.DeviceClaims) == 0 {
		like = likeness{shape: p.Pod.Shape}
	}
	l := sim.byKind[like]
	if l == nil {
		if sim.byKind == nil {
			sim.byKind = map[likeness]*line{}
		}
		l = new(line)
		sim.byKind[like] = l
	}
	if len(l.pods) == 0 {
		l.changes, sim.lines = sim.changes, append(sim.lines, l)
	}
	l.pods = append(l.pods, p)
}

// turn is a new pod, or the first of a line.
type turn struct {
	*pod
	line *line
}

// rank puts first what was waiting before the changes, which would take any room that
// comes free. Where its own workload has lost a pod, that would only swap their names.
func (t turn) rank() int {
	switch {
	case t.story.role != inherited:
		return int(t.story.role)
	case t.of != nil && t.of.concerned:
		return 3
	}
	return 0
}

// Controllers act in no fixed order. By name, replicas follow one another, and share most work.
func inTurn(a, b turn) int {
	daemon := func(t turn) int { return oneIf(workload.TraitsOf(t.source.Kind).PerNode) }
	if a.source.Kind != b.source.Kind && daemon(a) != daemon(b) {
		return daemon(b) - daemon(a)
	}
	order := cmp.Or(cmp.Compare(b.priority, a.priority), a.rank()-b.rank(), cmp.Compare(a.bulk, b.bulk))
	if order == 0 && a.story.role != created {
		return strings.Compare(a.Path, b.Path)
	}
	return cmp.Or(order, a.number-b.number)
}

// schedule tries the new pods and, if room has come free, those that wait. It reports
// whether anybody has news.
func (sim *simulation) schedule() bool {
	turns := words.Each(sim.fresh, func(p *pod) turn { return turn{pod: p} })
	if sim.roomier {
		turns = append(turns, sim.heads(func(*line) bool { return true })...)
	}
	sim.fresh, sim.roomier = nil, false
	slices.SortFunc(turns, inTurn)
	for _, t := range turns {
		switch {
		case sim.stopped():
			return false
		case t.line != nil:
			sim.tryLine(t.line, false)
		case waits(t.pod) && !sim.try(t.pod, true):
			sim.lineUp(t.pod)
		}
	}
	for _, c := range sim.later {
		c.wake()
	}
	sim.later = nil
	return len(sim.dirty)+len(sim.fresh) > 0 || sim.roomier
}

// reconsider tries in full the lines that may fare otherwise than they did, and reports
// whether any pod has moved. It leaves each with its last word.
func (sim *simulation) reconsider() bool {
	before := sim.changes
	turns := sim.heads(func(l *line) bool { return l.changes != sim.changes })
	slices.SortFunc(turns, inTurn)
	for _, t := range turns {
		if sim.stopped() {
			return false
		}
		sim.tryLine(t.line, true)
		t.line.changes = sim.changes
		for _, p := range t.line.pods {
			if first := t.line.pods[0]; p.State == workload.Pending && p != first { // a refusal has its pod's name
				p.decision = new(*first.decision)
				p.decision.Pod = p.Path
			}
		}
	}
	return sim.changes != before || len(sim.dirty)+len(sim.fresh) > 0
}

// heads returns the first pods of some lines, and drops the lines that are empty.
func (sim *simulation) heads(wanted func(*line) bool) (turns []turn) {
	sim.lines = slices.DeleteFunc(sim.lines, func(l *line) bool {
		for len(l.pods) > 0 && !waits(l.pods[0]) {
			l.pods = l.pods[1:]
		}
		return len(l.pods) == 0
	})
	for _, l := range sim.lines {
		if wanted(l) {
			turns = append(turns, turn{l.pods[0], l})
		}
	}
	return turns
}

func (sim *simulation) tryLine(l *line, mayPreempt bool) {
	for len(l.pods) > 0 && !sim.stopped() {
		p := l.pods[0]
		if was := p.State; waits(p) && !sim.try(p, mayPreempt) {
			if p.State == was {
				return
			}
			sim.lineUp(p) // it exists now, and waits with those that do
		}
		if len(l.pods) == 1 {
			sim.lines = slices.DeleteFunc(sim.lines, func(other *line) bool { return other == l })
		}
		l.pods = l.pods[1:]
	}
}

// try has a pod created if it has not been, and scheduled. It reports whether it has a node.
func (sim *simulation) try(p *pod, mayPreempt bool) bool {
	batch := sim.batch()
	decide := batch.DecidePeaceably
	if mayPreempt {
		decide = batch.Decide
	} else if p.hopelessIn == batch {
		return false
	}
	attempt := decide(p.spec)
	// Their controllers wake while they still have them, and may act. So decide again.
	if slices.ContainsFunc(attempt.Victims(), func(victim *cluster.Pod) bool { return sim.pods[victim.Path] == nil }) {
		before := sim.changes
		for _, victim := range attempt.Victims() {
			sim.podOf(victim)
		}
		if sim.changes != before {
			return !waits(p) || sim.try(p, mayPreempt)
		}
	}
	bound := attempt.Exists() && (attempt.HasNode() || attempt.Outcome == schedule.CannotStart)
	hopeless := attempt.Outcome == schedule.Unschedulable && attempt.Plan != nil && attempt.Plan.NeverFits()
	if hopeless && attempt.Exists() {
		p.hopelessIn = batch
	}
	if !bound && !mayPreempt && p.decision.Outcome == attempt.Outcome { // and the old word says more
		batch.Abandon()
		return false
	}
	if bound || p.decision == nil {
		sim.clock++
		p.number = sim.clock
	}
	p.decision = new(attempt.Decision)
	if attempt.HasNode() {
		sim.checkForLoop(attempt)
		sim.doubtNode(p)
	} else if sim.inspect != nil {
		sim.inspect(attempt)
	}
	if p.of != nil && p.of.rolls() {
		p.of.record.decided(p, attempt.Refusal)
		p.misfit = hopeless && p.of.record.rolling.IsNew(&p.Member)
	}
	batch.Commit(attempt)
	switch {
	case !attempt.Exists() && p.State == workload.Pending:
		sim.move(p, workload.Asked)
		fallthrough
	case !attempt.Exists():
		p.spec.Exists = false
		return false
	}
	p.Pod, p.spec.Exists = sim.s.Pod(p.Path), true
	if !bound {
		sim.move(p, workload.Pending)
		return false
	}
	for _, victim := range attempt.Victims() {
		sim.remove(sim.pods[victim.Path], workload.Disrupted)
	}
	sim.move(p, workload.Unready)
	if attempt.HasNode() {
		sim.starting = append(sim.starting, p)
	}
	return true
}
