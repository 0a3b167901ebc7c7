package engine

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Fit is how well one workload fits. The API's Fit describes the fields.
type Fit struct {
	Judgement
	Workload               manifest.Key
	Pods, Placed, Feasible int
	Decision               *Decision
	Zones                  map[string]int
	MostOnOneNode          int
}

// Fits reports whether every pod is placed.
func (f *Fit) Fits() bool { return f.Placed == f.Pods }

// ZoneSkew returns the most pods in a zone less the fewest.
func (f *Fit) ZoneSkew() int {
	counts := slices.Collect(maps.Values(f.Zones))
	if len(counts) == 0 {
		return 0
	}
	return slices.Max(counts) - slices.Min(counts)
}

// Differs reports whether two fits differ in outcome, pods, feasible nodes or skew.
func (f *Fit) Differs(other *Fit) bool {
	figures := func(f *Fit) [5]int { return [...]int{f.Pods, f.Placed, f.Feasible, f.ZoneSkew(), f.MostOnOneNode} }
	return figures(f) != figures(other) || f.Pods > 0 && f.Decision.Outcome != other.Decision.Outcome
}

// WorseThan reports whether more pods are left without a node than in another fit.
func (f *Fit) WorseThan(other *Fit) bool { return f.Pods-f.Placed > other.Pods-other.Placed }

// CompareFits says no if a workload fits worse after than before.
func CompareFits(before, after []Fit) Judgement {
	var t verdict.Tally
	for i := range after {
		if after[i].WorseThan(&before[i]) {
			t.Fail(verdict.FitsWorse, words.Object(after[i].Workload))
		}
		t.Include(slices.DeleteFunc(slices.Clone(after[i].Causes), func(c Cause) bool { return c.Kind.Verdict() == No }))
	}
	return t.Judgement()
}

// Fit tries each workload of a question without the others. Unlike Schedule it
// gives running pods no credit: they keep nodes that would no longer take them,
// which hides a break until the day that one is replaced.
//
// It leaves the question's objects as they are, so it can be asked of many snapshots.
func (s *Snapshot) Fit(ctx context.Context, q Question) ([]Fit, error) {
	return s.fit(ctx, q, func(manifest.Key) bool { return true })
}

// fit is Fit for some of the workloads.
func (s *Snapshot) fit(ctx context.Context, q Question, wanted func(manifest.Key) bool) ([]Fit, error) {
	q.Objects = slices.Clone(q.Objects)
	for i, object := range q.Objects {
		q.Objects[i] = copyOf(object)
	}
	ss, err := s.read(q)
	if err != nil {
		return nil, err
	}
	ss.subjects = slices.DeleteFunc(ss.subjects, func(s workload.Subject) bool { return !wanted(manifest.KeyOf(s.Object)) })
	fits := make([]Fit, len(ss.subjects))
	return fits, parallel.Each(len(fits), func(i int) (err error) {
		subject := ss.subjects[i]
		members := workload.Members(ss.base, subject.Object)
		if fits[i], err = ss.fitWithout(ctx, subject, members); err != nil || !fits[i].Fits() || len(members) == 0 {
			return err
		}
		// Starting afresh may pack better than the running pods did.
		beside, err := ss.fitWithout(ctx, subject, nil)
		if !beside.Fits() {
			fits[i] = beside
		}
		return err
	})
}

func copyOf(object manifest.Object) manifest.Object { return object.DeepCopyObject().(manifest.Object) }

func (ss *session) fitWithout(ctx context.Context, subject workload.Subject, gone []*cluster.Pod) (Fit, error) {
	fork := ss.base.Fork()
	for _, pod := range gone {
		fork.DeletePod(pod.Path)
	}
	subject.Object = copyOf(subject.Object)
	pods, _, err := workload.Expand(fork, []workload.Subject{subject}, ss.Replicas)
	if err != nil {
		return Fit{}, err
	}
	fit := Fit{Workload: manifest.KeyOf(subject.Object), Pods: len(pods), Zones: map[string]int{}}
	zones, inZone, onNode := ss.base.Topology(corev1.LabelTopologyZone), map[cluster.Domain]int{}, map[cluster.NodeID]int{}
	tally := verdict.Tally{Namer: ss.namer}
	err = ss.newRound(fork, pods).decide(ctx, func(i int, a *schedule.Attempt) bool {
		schedule.Judge(&tally, &a.Decision)
		if i == 0 {
			fit.Feasible = a.Feasible
		}
		if i == 0 || a.Outcome != Placed && fit.Decision.Outcome == Placed {
			fit.Decision = new(a.Decision)
		}
		if a.Outcome == Placed {
			inZone[zones.Of(a.Chosen)]++
			onNode[a.Chosen]++
			fit.Placed, fit.MostOnOneNode = fit.Placed+1, max(fit.MostOnOneNode, onNode[a.Chosen])
		}
		return true
	})
	fit.Judgement = tally.Judgement()
	for name, zone := range zones.Domains() {
		fit.Zones[name] = inZone[zone]
	}
	return fit, err
}
