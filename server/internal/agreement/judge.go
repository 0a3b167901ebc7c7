package agreement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/mirror"
)

// opinion is what Berth makes of a verdict at one revision.
type opinion struct {
	agrees, topScored, unmodelled bool
	text                          string // if it disagrees
}

// check judges a step's verdicts in order, for as long as they are worth it.
func (c *Checker) check(ctx context.Context, s *step, around []*step) {
	deadline, moment := time.Now().Add(nearby/restRatio), s.from()
	for i, v := range s.Verdicts {
		o, err := c.judge(ctx, moment, v)
		var skip Skip
		if err == nil && !o.agrees && !o.unmodelled {
			skip, err = c.excuse(ctx, s, around, v)
		}
		if err != nil || o.unmodelled { // even if it agrees, or such verdicts could only raise the rate
			skip = Unmodelled
		}
		c.count(s, v, o, skip)
		if err == nil && v.Node != "" {
			moment, err = moment.Restore([]manifest.Record{v.Pod})
		}
		if err != nil || time.Now().After(deadline) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.skipLocked(Load, len(s.Verdicts)-i-1)
			return
		}
	}
}

// excuse returns why a disputed verdict should not count, or "".
func (c *Checker) excuse(ctx context.Context, s *step, around []*step, v mirror.Verdict) (Skip, error) {
	type excuse struct {
		Skip
		snapshot func() *engine.Snapshot
	}
	excuses := []excuse{{Raced, s.to}}
	for i, other := range around {
		if i == 0 {
			excuses = append(excuses, excuse{Raced, other.from})
		}
		excuses = append(excuses, excuse{Raced, other.to})
	}
	if v.Node == "" {
		excuses = append(excuses, excuse{Held, s.Before.Snapshot.WithoutPlanned})
	}
	for _, e := range excuses {
		if o, err := c.judge(ctx, e.snapshot(), v); err != nil || o.agrees {
			return e.Skip, err
		}
	}
	return "", nil
}

func (c *Checker) count(s *step, v mirror.Verdict, o opinion, skip Skip) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := &c.tally.Bindings
	if v.Node == "" {
		counts = &c.tally.Unschedulable
	}
	switch {
	case skip != "":
		c.skipLocked(skip, 1)
	case o.agrees:
		counts.Agreed++
		if o.topScored {
			c.tally.TopScored++
		}
	default:
		counts.Mismatched++
		at := s.Before
		if at.Snapshot.Get(v.Pod.Key).Data == nil { // it was created in the same commit
			at = s.After
		}
		kept := c.tally.Mismatches[:min(len(c.tally.Mismatches), maxMismatches-1)]
		c.tally.Mismatches = slices.Insert(kept, 0, Mismatch{v, at.Number, s.time, o.text})
	}
}

// judge decides a verdict's pod as if it were pending. kube-scheduler samples nodes
// and breaks ties by chance, so to agree with a binding is to find that it fits.
func (c *Checker) judge(ctx context.Context, s *engine.Snapshot, v mirror.Verdict) (opinion, error) {
	pod, err := v.Pod.Decode()
	if err != nil {
		return opinion{}, err
	}
	answer, err := s.Explain(ctx, engine.Question{
		Objects: []manifest.Object{pod}, Schedulers: c.schedulers, Admitted: true, Detail: engine.Detail{MaxNodes: 1, Node: v.Node},
	})
	if errors.Is(err, engine.ErrNotFound) {
		return opinion{text: err.Error()}, nil
	} else if err != nil {
		return opinion{}, err
	}
	d := answer.Decision
	o := opinion{unmodelled: len(d.Unmodelled) > 0, text: d.Message}
	if v.Node == "" {
		o.agrees = d.Outcome == engine.Unschedulable || d.Outcome == engine.Preempts
		if d.Feasible > 0 {
			o.text = fmt.Sprintf("it fits %d of %d nodes, %s best", d.Feasible, d.Considered, cmp.Or(d.Node, d.BoundNode))
		}
		return o, nil
	}
	// A scheduler's extenders and further plugins can only refuse nodes.
	o.unmodelled = len(d.Unmodelled) > len(c.schedulers.Unmodelled(pod.(*corev1.Pod).Spec.SchedulerName))
	i := slices.IndexFunc(answer.Nodes, func(n engine.NodeVerdict) bool { return n.Name == v.Node })
	switch {
	case i < 0:
		if d.Feasible > 0 {
			o.text = v.Node + " is not a node that it may choose"
		}
	case answer.Nodes[i].Scores != nil:
		o.agrees, o.topScored = true, answer.Nodes[i].Total == answer.Nodes[0].Total
	default:
		var reasons []string
		for _, rejection := range answer.Nodes[i].Rejections {
			reasons = append(reasons, rejection.Reasons...)
		}
		o.text = "it does not fit " + v.Node + ": " + strings.Join(reasons, ", ")
	}
	return o, nil
}
