package gate

import (
	"maps"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Scale is a number of replicas for a workload that the cluster has.
type Scale struct {
	Workload manifest.Key
	Replicas int32
}

// Item returns the workload as the scale leaves it.
func (scale Scale) Item(s *cluster.Snapshot) (Item, error) {
	live := s.Object(scale.Workload)
	if live == nil {
		return Item{}, cluster.NotFound(scale.Workload)
	}
	object := manifest.Over(live, nil).DeepCopyObject().(manifest.Object) // its replicas are stated from now on
	if c := workload.Of(object); c != nil && scale.Replicas >= 0 {
		if _, scales := c.Replicas(); scales {
			c.Scale(scale.Replicas)
			return Item{Object: object}, nil
		}
	}
	return Item{}, words.Errorf("%s cannot be scaled to %d replicas", scale.Workload, scale.Replicas)
}

// expectArrivals prepares for objects that are being admitted now. The function that it returns
// comes last, and takes back each no that the next object, or time, may undo.
func (g *gate) expectArrivals() (excuse func() error) {
	if !g.Arriving {
		return func() error { return nil }
	}
	g.Release = slices.Clone(g.Release)
	for i, item := range g.Release {
		object := item.Object.DeepCopyObject().(manifest.Object)
		annotations := map[string]string{}
		maps.Copy(annotations, object.GetAnnotations())
		for _, order := range []string{helmHook, argoHook, argoWave, argoOptions} {
			delete(annotations, order)
		}
		// The API server has not refused it, so the one that it differs from has just been deleted.
		if workload.Is(object) && !workload.Refusal(g.now, object).Empty() {
			annotations[argoOptions] = "Force=true"
		}
		object.SetAnnotations(annotations)
		g.Release[i].Object = object
	}
	awaiting, explain := map[manifest.Key]bool{}, g.Explain
	g.Explain = func(left whatif.Aftermath) (map[manifest.Key]Advice, error) {
		for _, f := range left.Failures {
			if _, tried := awaiting[f.Workload]; !tried && f.Object != nil && g.items[f.Workload] != nil {
				awaiting[f.Workload] = g.awaits(left.After, f)
			}
		}
		return explain(left)
	}
	return func() error {
		for key, awaits := range awaiting {
			switch w := g.entries[key]; {
			case w == nil:
			case awaits:
				w.await(words.Say("unless something that it needs comes too"))
			case workload.TraitsOf(key.Kind).Ends && w.Pods > 0:
				w.await(words.Say("until its first pods end"))
			}
		}
		return nil
	}
}

// lookUps are the admission plugins that refuse a pod for naming what does not exist.
var lookUps = []string{"NamespaceLifecycle", "ServiceAccount", "Priority", "RuntimeClass"}

// awaits reports whether a pod needs something that the cluster has nowhere, and that another
// object can bring. If so, there is no telling what else would still be in its way: it
// might then preempt, or get a new node.
func (g *gate) awaits(s *cluster.Snapshot, f whatif.Failure) bool {
	subject := workload.Subject{Object: f.Object, Copy: true}
	if pod := s.Pod(f.Pod); pod != nil {
		subject = workload.Subject{Object: s.Object(pod.Key()), Stored: true}
	}
	fork := s.Fork()
	pods, _, _ := workload.Expand(fork, []workload.Subject{subject}, nil) // one pod is within every limit
	if len(pods) == 0 {
		return false
	}
	batch := schedule.NewBatch(fork, g.World.Options)
	defer batch.Close()
	switch attempt := batch.DecidePeaceably(&pods[0]); {
	case attempt.Outcome == schedule.Gated, attempt.Outcome == schedule.NoScheduler: // a controller comes for it
		return true
	case attempt.Refusal != nil:
		return slices.Contains(lookUps, attempt.Refusal.By)
	case attempt.Plan != nil:
		return slices.ContainsFunc(attempt.Plan.Conditions(), func(c *rules.Condition) bool {
			return anObjectCanMeet(c) && c.Fails.Shared(attempt.Plan.Considered()) == attempt.Considered
		})
	}
	return false
}

// anObjectCanMeet is true of a claim of either sort, a volume for a claim, and a pod to be near.
func anObjectCanMeet(c *rules.Condition) bool {
	switch cause := c.Cause.(type) {
	case rules.DevicePart:
		return cause.Kind == rules.DeviceClaim && cause.Claim != nil
	case rules.UnusableClaim, rules.PodAffinity:
		return true
	case nil:
		return c.Rule == rules.VolumeBinding
	}
	return false
}

// await makes unknowns of a workload's failures.
func (w *Workload) await(proviso words.Text) {
	causes := slices.DeleteFunc(w.tally.Judgement().Causes, func(c verdict.Cause) bool { return c.Kind.Verdict() == verdict.No })
	w.tally = verdict.Tally{Namer: w.tally.Namer}
	w.Findings = slices.DeleteFunc(w.Findings, func(f Finding) bool {
		if f.Verdict == verdict.No {
			text := words.Say("%s, %s", proviso, words.Worded(f.Message))
			w.doubt(verdict.Accepted(nil).Unknowns(w.tally.Namer, []verdict.Gap{{Kind: verdict.Awaited, Text: text}}))
		}
		return f.Verdict == verdict.No
	})
	w.tally.Include(causes)
}
