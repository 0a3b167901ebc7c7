package parity

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/test/internal/peer"
)

//go:embed profiles/*.yaml
var profiles embed.FS

// Kubernetes is a version to compare with. The zero value is the newest, in this process.
type Kubernetes struct {
	// Version, such as "1.34", is what Berth answers as.
	Version string
	// Program is cmd/judge, built for that version.
	Program string
}

// scheduler is a peer.Peer, wherever it runs, or a recording of one.
type scheduler interface {
	Put(object peer.Object) error
	Delete(key string) error
	Clear() error
	Trial(try func() error) error
	Judge(pod *corev1.Pod) (*peer.Verdict, error)
	Assume(pod *corev1.Pod, node string) error
	Evict(preemptor *corev1.Pod, node string, victims []string) error
	Close()
}

// Judge plays cases to Berth and to kube-scheduler. The zero value is ready to
// use, and must be closed.
type Judge struct {
	Kubernetes
	// Tally counts what the cases so far have exercised.
	Tally Tally

	pairs map[string]*pair
}

// pair is both sides' reading of one configuration. It outlives a case, because
// a scheduler takes far longer to start than to answer.
type pair struct {
	peer       scheduler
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
	text, schedulers, err := readProfile(profile)
	if err != nil {
		return nil, err
	}
	p, options := &pair{schedulers: schedulers}, peer.Options{Config: text, Serial: true}
	if j.Program == "" {
		p.peer, err = peer.New(options)
	} else {
		p.peer, err = peer.Start(j.Program, options)
	}
	if err != nil {
		return nil, err
	}
	if j.pairs == nil {
		j.pairs = map[string]*pair{}
	}
	j.pairs[profile] = p
	return p, nil
}

func readProfile(profile string) (text []byte, schedulers *engine.Schedulers, err error) {
	name := "profiles/" + profile + ".yaml"
	if text, err = profiles.ReadFile(name); err == nil {
		schedulers, err = engine.ReadSchedulerConfig(manifest.Source{Name: name, Data: text})
	}
	return text, schedulers, err
}

// Play returns a *Disagreement at the first answer that differs. Any other error
// means that the case could not be played.
func (j *Judge) Play(ctx context.Context, c *Case) error {
	_, err := j.Record(ctx, c)
	return err
}

// Record is Play that also returns what kube-scheduler said.
func (j *Judge) Record(ctx context.Context, c *Case) (_ *Recording, err error) {
	p, err := j.pairFor(c.Profile)
	if err != nil {
		return nil, fmt.Errorf("profile %s: %w", c.Profile, err)
	}
	defer func() {
		if cause := recover(); cause != nil { // worth shrinking like any other failure
			err = &Disagreement{Aspect: "panic", Detail: fmt.Sprintf("%v\n%s", cause, debug.Stack())}
			p.peer.Close()
			delete(j.pairs, c.Profile)
		}
	}()
	g := &game{pair: p, snapshot: &engine.Snapshot{}, tally: &j.Tally}
	err = g.play(ctx, c, j.Version)
	return &Recording{Case: c, Verdicts: g.verdicts}, err
}

// game is one case under way.
type game struct {
	*pair
	snapshot *engine.Snapshot
	tally    *Tally
	verdicts []*peer.Verdict
}

func (g *game) play(ctx context.Context, c *Case, version string) error {
	for i, step := range c.Steps {
		// Snapshots of different versions share their pods, so every other change is made as none.
		err := errors.Join(g.as([...]string{"", version}[i%2]), g.change(step), g.as(version))
		if err == nil && len(step.Ask) > 0 {
			err = g.peer.Trial(func() error { return g.ask(ctx, step.Ask) })
		}
		if errors.Is(err, errInDoubt) {
			g.tally.InDoubt++
		} else if err != nil {
			return fmt.Errorf("step %d: %w", i, err)
		}
	}
	return nil
}

func (g *game) as(version string) error {
	snapshot, err := g.snapshot.As(version)
	g.snapshot = cmp.Or(snapshot, g.snapshot)
	return err
}

func (g *game) change(step Step) error {
	var records []manifest.Record
	for _, object := range step.Put {
		records = append(records, manifest.Encode(normalized(object)))
		if err := g.peer.Put(object); err != nil {
			return err
		}
	}
	for _, key := range step.Delete {
		records = append(records, manifest.Record{Key: manifest.ParseKey(key)})
		if err := g.peer.Delete(key); err != nil {
			return err
		}
	}
	snapshot, _, err := g.snapshot.Apply(records)
	g.snapshot = cmp.Or(snapshot, g.snapshot)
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

// errInDoubt ends a batch at a pod of which Berth says that it does not know.
var errInDoubt = errors.New("the search for devices is over Berth's limit")

func (g *game) follow(pod *corev1.Pod, decision *engine.Decision, explanation *engine.Explanation) error {
	if slices.ContainsFunc(decision.Unmodelled, func(text string) bool { return strings.HasSuffix(text, "the search is over Berth's limit") }) {
		return errInDoubt
	}
	verdict, err := g.peer.Judge(pod)
	if err != nil {
		return err
	}
	g.verdicts = append(g.verdicts, verdict)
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
		return g.assume(pod, decision.Node, decision)
	case engine.Preempts:
		if err := g.peer.Evict(pod, decision.Preemption.Node, decision.Preemption.Victims); err != nil {
			return err
		}
		return g.assume(pod, decision.Preemption.Node, decision)
	}
	return nil
}
