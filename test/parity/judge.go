package parity

import (
	"context"
	"embed"
	"fmt"
	"runtime/debug"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/test/internal/peer"
)

//go:embed profiles/*.yaml
var profiles embed.FS

// Judge plays cases to Berth and to kube-scheduler. The zero value is ready to
// use, and must be closed.
type Judge struct {
	// Tally counts what the cases so far have exercised.
	Tally Tally

	pairs map[string]*pair
}

// pair is both sides' reading of one configuration. It outlives a case, because
// a scheduler takes far longer to start than to answer.
type pair struct {
	peer       *peer.Peer
	schedulers *engine.Schedulers
}

// Close stops the schedulers.
func (j *Judge) Close() {
	for _, p := range j.pairs {
		p.peer.Close()
	}
}

func (j *Judge) pairFor(profile string) (*pair, error) {
	if p := j.pairs[profile]; p != nil {
		return p, p.peer.Clear()
	}
	name := "profiles/" + profile + ".yaml"
	text, err := profiles.ReadFile(name)
	if err != nil {
		return nil, err
	}
	p := &pair{}
	if p.schedulers, err = engine.ReadSchedulerConfig(manifest.Source{Name: name, Data: text}); err != nil {
		return nil, err
	}
	if p.peer, err = peer.New(peer.Options{Config: text, Serial: true}); err != nil {
		return nil, err
	}
	if j.pairs == nil {
		j.pairs = map[string]*pair{}
	}
	j.pairs[profile] = p
	return p, nil
}

// Play returns a *Disagreement at the first answer that differs. Any other error
// means that the case could not be played.
func (j *Judge) Play(ctx context.Context, c *Case) (err error) {
	p, err := j.pairFor(c.Profile)
	if err != nil {
		return fmt.Errorf("profile %s: %w", c.Profile, err)
	}
	g := &game{pair: p, snapshot: &engine.Snapshot{}, tally: &j.Tally}
	defer func() {
		if cause := recover(); cause != nil { // worth shrinking like any other failure
			err = &Disagreement{Aspect: "panic", Detail: fmt.Sprintf("%v\n%s", cause, debug.Stack())}
			p.peer.Close()
			delete(j.pairs, c.Profile)
		}
	}()
	for i, step := range c.Steps {
		if err := g.change(step); err != nil {
			return fmt.Errorf("step %d: %w", i, err)
		}
		if len(step.Ask) == 0 {
			continue
		}
		if err := p.peer.Trial(func() error { return g.ask(ctx, step.Ask) }); err != nil {
			return fmt.Errorf("step %d: %w", i, err)
		}
	}
	return nil
}

// game is one case under way.
type game struct {
	*pair
	snapshot *engine.Snapshot
	tally    *Tally
}

func (g *game) change(step Step) (err error) {
	var records []manifest.Record
	for _, object := range step.Put {
		records = append(records, manifest.Encode(normalized(object)))
		if err := g.peer.Put(object); err != nil {
			return err
		}
	}
	for _, text := range step.Delete {
		key := manifest.ParseKey(text)
		records = append(records, manifest.Record{Key: key})
		if err := g.peer.Delete(key); err != nil {
			return err
		}
	}
	g.snapshot, _, err = g.snapshot.Apply(records)
	return err
}

func normalized(object manifest.Object) manifest.Object {
	object = object.DeepCopyObject().(manifest.Object)
	manifest.Normalize(object)
	return object
}

func (g *game) question(pods []*corev1.Pod) engine.Question {
	q := engine.Question{Schedulers: g.schedulers, Admitted: true}
	for _, pod := range pods {
		q.Objects = append(q.Objects, normalized(pod))
	}
	return q
}

// ask has Berth decide a batch, and walks the peer through the same choices. The
// pod that Explain picks is compared node by node as well.
func (g *game) ask(ctx context.Context, pods []*corev1.Pod) error {
	placements, err := g.snapshot.Schedule(ctx, g.question(pods))
	if err != nil {
		return err
	}
	explanation, err := g.snapshot.Explain(ctx, g.question(pods))
	if err != nil {
		return err
	}
	queue := inQueueOrder(pods)
	if len(placements.Decisions) != len(queue) {
		return differ("decisions", len(placements.Decisions), len(queue))
	}
	for i, pod := range queue {
		decision := &placements.Decisions[i]
		if path := manifest.KeyOf(pod).Path(); decision.Pod != path {
			return differ("order", decision.Pod, path)
		}
		if err := g.follow(pod, decision, explanation); err != nil {
			return fmt.Errorf("pod %s: %w", decision.Pod, err)
		}
	}
	return nil
}

func (g *game) follow(pod *corev1.Pod, decision *engine.Decision, explanation *engine.Explanation) error {
	verdict, err := g.peer.Judge(pod)
	if err != nil {
		return err
	}
	decision, explanation.Decision = asScheduled(decision), asScheduled(explanation.Decision)
	explained := explanation.Decision.Pod == decision.Pod
	g.tally.add(verdict, explained)
	if explained {
		if err := compareNodes(explanation.Nodes, verdict); err != nil {
			return err
		}
		if err := compareDecision(explanation.Decision, verdict); err != nil {
			return err
		}
	}
	if err := compareDecision(decision, verdict); err != nil {
		return err
	}
	switch decision.Outcome {
	case engine.Placed:
		return g.peer.Assume(pod, decision.Node)
	case engine.Preempts:
		if err := g.peer.Evict(pod, decision.Preemption.Node, decision.Preemption.Victims); err != nil {
			return err
		}
		return g.peer.Assume(pod, decision.Preemption.Node)
	}
	return nil
}
