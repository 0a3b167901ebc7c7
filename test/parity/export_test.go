package parity

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/test/internal/peer"
)

// Moment is both sides' view of a case at one of its questions.
type Moment struct{ game }

// Walk makes a case's changes, and stops at each question.
func (j *Judge) Walk(c *Case, visit func(m Moment, pods []*corev1.Pod)) error {
	p, err := j.pairFor(c.Profile)
	if err != nil {
		return err
	}
	g := game{pair: p, snapshot: &engine.Snapshot{}, tally: &j.Tally}
	for _, step := range c.Steps {
		if err := g.change(step); err != nil {
			return err
		}
		visit(Moment{g}, step.Ask)
	}
	return nil
}

func (m Moment) Snapshot() *engine.Snapshot { return m.snapshot }

func (m Moment) Question(pods ...*corev1.Pod) engine.Question { return m.question(pods) }

// Verdict is kube-scheduler's on one pod.
func (m Moment) Verdict(pod *corev1.Pod) (verdict *peer.Verdict, err error) {
	err = m.peer.Trial(func() (err error) {
		verdict, err = m.peer.Judge(pod)
		return err
	})
	return verdict, err
}

// Suppose returns Berth's decisions after a change, or an error unless
// kube-scheduler agrees with each. It leaves the moment as it was.
func (m Moment) Suppose(ctx context.Context, step Step) ([]engine.Decision, error) {
	err := m.peer.Trial(func() error {
		if err := m.change(step); err != nil {
			return err
		}
		return m.ask(ctx, step.Ask)
	})
	if err != nil {
		return nil, err
	}
	placements, err := m.snapshot.Schedule(ctx, m.question(step.Ask))
	if err != nil {
		return nil, err
	}
	return placements.Decisions, nil
}
