package rules

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// trial follows one check on one node while pods are put there and taken off.
type trial interface {
	move(pod *cluster.Pod, by int64)
	passes() bool
}

// slack is the trial of most checks: each pod uses up some room, and the check
// passes while none is owed.
type slack struct {
	left  int64
	weigh func(*cluster.Pod) int64
}

func (s *slack) move(pod *cluster.Pod, by int64) { s.left -= by * s.weigh(pod) }
func (s *slack) passes() bool                    { return s.left >= 0 }

// settled is the trial of a check that no pod can sway.
type settled bool

func (settled) move(*cluster.Pod, int64) {}
func (s settled) passes() bool           { return bool(s) }

// alone returns the trial of a check that one pod on the node itself can fail.
func (p *Plan) alone(clashes func(*cluster.Shape) bool) func(cluster.NodeID) trial {
	return func(n cluster.NodeID) trial {
		s := &slack{weigh: func(pod *cluster.Pod) int64 { return oneIf(clashes(pod.Shape)) }}
		for _, pod := range p.s.Node(n).Pods {
			s.move(pod, 1)
		}
		return s
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// Trial checks one node again with some of its pods gone. It changes neither the
// plan nor the snapshot, and is good until the next Filter.
type Trial struct {
	checks   []*Check
	trials   []trial // one for each check
	nominees []*cluster.Pod
}

// Try begins a trial of a node as it is.
func (p *Plan) Try(n cluster.NodeID) *Trial {
	t := &Trial{p.checks, make([]trial, len(p.checks)), p.nominees[n]}
	for i, c := range p.checks {
		if c.try != nil {
			t.trials[i] = c.try(n)
		} else {
			t.trials[i] = settled(!c.Fails.Has(n))
		}
	}
	return t
}

// Remove takes pods off the node.
func (t *Trial) Remove(pods ...*cluster.Pod) { t.move(pods, -1) }

// Restore puts pods back.
func (t *Trial) Restore(pods ...*cluster.Pod) { t.move(pods, 1) }

func (t *Trial) move(pods []*cluster.Pod, by int64) {
	for _, trial := range t.trials {
		if _, fixed := trial.(settled); fixed {
			continue
		}
		for _, pod := range pods {
			trial.move(pod, by)
		}
	}
}

// failing returns the checks that fail. The pod must fit beside those that are
// nominated for the node, and also without them, since they may never come.
func (t *Trial) failing() (failing []*Check) {
	collect := func() {
		for i, trial := range t.trials {
			if !trial.passes() {
				failing = append(failing, t.checks[i])
			}
		}
	}
	if len(t.nominees) > 0 {
		t.move(t.nominees, 1)
		collect()
		t.move(t.nominees, -1)
	}
	if failing == nil {
		collect()
	}
	return failing
}

// Fits reports whether the pod fits the node.
func (t *Trial) Fits() bool {
	if len(t.nominees) > 0 {
		return t.failing() == nil
	}
	return !slices.ContainsFunc(t.trials, func(one trial) bool { return !one.passes() })
}

// Reasons returns what kube-scheduler would say against the node, or nil if the pod fits.
func (t *Trial) Reasons(namer words.Namer) []string {
	if rejections := rejectionsOf(t.failing(), namer, func(*Check) []words.Text { return nil }); rejections != nil {
		return rejections[0].Reasons
	}
	return nil
}

// makeRoomForNominees judges again each node that pending pods of no lower
// priority have been promised.
func (p *Plan) makeRoomForNominees(self string) {
	p.nominees = nil
	for path, pod := range p.s.Nominated() {
		n, exists := p.s.NodeNamed(pod.Nominated)
		if !exists || path == self || pod.Priority < p.shape.Priority || p.profile.kubelet || p.s.HoldClaimedBy(path) != nil {
			continue
		}
		if pod.Scheduler != p.shape.Scheduler && !slices.Contains(p.profile.Queue, pod.Scheduler) { // it has never heard of the pod
			continue
		}
		if p.nominees == nil {
			p.nominees = map[cluster.NodeID][]*cluster.Pod{}
		}
		p.nominees[n] = append(p.nominees[n], pod)
	}
	for n := range p.nominees {
		failing := p.Try(n).failing()
		for _, c := range p.checks {
			if c.try == nil {
				continue
			}
			c.Fails.Remove(n)
			if slices.Contains(failing, c) {
				c.Fails.Add(n)
			}
		}
		p.stale.Add(n) // so that the next Filter starts from the plain result
	}
}

// Curable returns the nodes, of those that the last Filter ruled out, on which
// kube-scheduler would look for victims. It goes by their first rejection alone.
func (p *Plan) Curable() cluster.NodeSet {
	curable, hopeless := p.spareSet(1, p.among), p.spareSet(2, nil)
	p.firstFailures(func(c *Check, reached cluster.NodeSet) {
		switch {
		case !c.Fails.Meets(reached):
			return
		case c.incurable != nil:
			copy(hopeless, c.incurable())
		case c.try == nil:
			copy(hopeless, reached)
		default:
			return
		}
		hopeless.Intersect(reached)
		hopeless.Intersect(c.Fails)
		curable.Subtract(hopeless)
	})
	return curable
}

// NeverFits reports whether each node is of the wrong kind for the pod or too small, whichever pods go.
func (p *Plan) NeverFits() bool {
	left := p.spareSet(1, p.among)
	for _, c := range p.checks {
		switch {
		case c.Rule == NodeAffinity, c.Rule == TaintToleration, c.Rule == NodeUnschedulable:
			left.Subtract(c.Fails)
		case c.Rule == NodeResourcesFit && c.incurable != nil:
			small := p.spareSet(2, c.incurable())
			small.Intersect(c.Fails)
			left.Subtract(small)
		}
	}
	return left.Empty()
}
