package whatif

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Timing is what a rollout's steps assume.
const Timing = "a deleted pod is gone at once, and a new one is ready only when its controller has done all else that it can"

// Rollout is how a workload would get from its pods to a new template.
type Rollout struct {
	verdict.Judgement
	Workload  manifest.Key
	Completes bool
	Steps     []Step
	// PeakPods and PeakRequests are the most that it holds on nodes beyond the
	// larger of what it starts and ends with.
	PeakPods     int
	PeakRequests map[corev1.ResourceName]int64
	// QuotaHit is the first refusal by a quota, which may only have slowed it.
	QuotaHit string
	Skews    []rules.Spread // in the end
	Warnings []string
	Remedies []Remedy
}

// Step is what a controller does before it must wait for pods to be ready.
type Step struct {
	Deleted []string            // old pods, as "namespace/name"
	Created []schedule.Decision // new pods that got a node
	// The pods after it: Old and New on nodes, and new ones that are Waiting.
	Old, New, Waiting int
}

// Rollout steps a workload to its template. If it stalls, it looks for remedies,
// and the one failure is the pod that it waits for.
func (w World) Rollout(ctx context.Context, object manifest.Object) (*Rollout, Aftermath, error) {
	sim := w.begin(ctx)
	r, err := sim.roll(object)
	if err != nil || r.Completes {
		return r, Aftermath{After: sim.After}, err
	}
	r.Remedies, err = w.remedies(ctx, object)
	return r, Aftermath{sim.Failures[len(sim.Failures)-1:], sim.After}, err
}

// roller is the stage on which a controller rolls, and the record of what it does.
type roller struct {
	*simulation
	*Rollout
	rolling
	batch *schedule.Batch
	step  Step
	stall *Failure // the pod that it waits for

	lastPlaced *workload.Pod
	footprints []footprint // after each change
}

type rolling = workload.Rollout

// footprint is what a workload has on nodes.
type footprint struct {
	pods     int
	requests amounts
}

// roll adds a stall as the last of the failures.
func (sim *simulation) roll(object manifest.Object) (_ *Rollout, err error) {
	r := &roller{simulation: sim, Rollout: &Rollout{Workload: manifest.KeyOf(object)}}
	r.Stage, r.Fork = r, sim.fork
	replicas := int(ptr.Deref(workload.Of(object).Replicas(), 0))
	sim.rolledReplicas += replicas
	switch {
	case sim.rolledReplicas > workload.MaxPods:
		return nil, words.Errorf("%s: %w", r.Workload, workload.ErrTooMany)
	case replicas < 0:
		return nil, words.Errorf("%s cannot have %d replicas", r.Workload, replicas)
	}
	err = workload.Of(object).Roll(&r.rolling)
	if r.batch != nil {
		defer r.batch.Close()
	}
	if err != nil {
		return nil, err
	}
	r.Completes = r.stall == nil
	if !r.Completes {
		sim.Failures = append(sim.Failures, *r.stall)
	}
	r.Judgement = r.judge()
	r.measurePeak()
	r.measureSkew()
	sim.After = sim.fork.Freeze()
	return r.Rollout, nil
}

// Start is called once the fork has all that the new pods need.
func (r *roller) Start() {
	r.batch = schedule.NewBatch(r.fork, r.Options)
	r.footprints = []footprint{{requests: amounts{}}}
	for _, pod := range slices.Concat(r.Old, r.Updated) {
		if pod.Node != "" {
			r.footprints[0].pods++
			r.footprints[0].requests.add(pod.Requests, 1)
		}
	}
}

func (r *roller) account(pod *cluster.Pod, change int) {
	last := r.footprints[len(r.footprints)-1]
	next := footprint{last.pods + change, maps.Clone(last.requests)}
	next.requests.add(pod.Requests, int64(change))
	r.footprints = append(r.footprints, next)
}

func (r *roller) Retire(pod *cluster.Pod) {
	i := slices.Index(r.Old, pod)
	if i < 0 { // a new pod has preempted it
		return
	}
	r.Old = slices.Delete(r.Old, i, i+1)
	r.batch.Delete(pod.Path)
	if pod.Node != "" {
		r.account(pod, -1)
	}
	r.step.Deleted = append(r.step.Deleted, pod.Path)
}

// Schedule tries each waiting pod.
func (r *roller) Schedule() {
	r.stall = nil
	r.Waiting = slices.DeleteFunc(r.Waiting, func(pod workload.Pod) bool {
		if r.InOrder && r.stall != nil || pace.Yield(r.ctx) != nil {
			return false
		}
		r.batch.Delete(pod.Path()) // if it is pending, so as not to be counted twice
		attempt := r.batch.Decide(&pod)
		if attempt.Outcome == schedule.Preempts {
			for _, old := range slices.Clone(r.Old) {
				if slices.Contains(attempt.Victims(), old) {
					r.Old = slices.DeleteFunc(r.Old, func(p *cluster.Pod) bool { return p == old })
					r.account(old, -1)
				}
			}
			r.Warn(words.Say("the new pod %s preempts %s", words.Pod(attempt.Pod), words.Worded(strings.Join(attempt.Preemption.Victims, ", "))))
		}
		r.batch.Commit(attempt)
		if !attempt.HasNode() {
			r.stall = cmp.Or(r.stall, &Failure{attempt.Decision, pod.Object()})
			if attempt.Refusal != nil && attempt.Refusal.By == "ResourceQuota" {
				r.QuotaHit = cmp.Or(r.QuotaHit, attempt.Message)
			}
			return false
		}
		placed := r.s.Pod(attempt.Pod)
		r.account(placed, 1)
		r.Updated, r.step.Created = append(r.Updated, placed), append(r.step.Created, attempt.Decision)
		r.lastPlaced = &pod
		return true
	})
}

func (r *roller) Stalls(pod workload.Pod) bool {
	attempt := r.batch.Decide(&pod)
	if !attempt.HasNode() {
		r.stall = &Failure{attempt.Decision, pod.Object()}
	}
	return !attempt.HasNode()
}

func (r *roller) Warn(text words.Text) {
	const most = 10
	if len(r.Warnings) < most {
		r.Warnings = append(r.Warnings, text.For(r.Options.Namer))
	}
}

func (r *roller) Yield() error { return pace.Yield(r.ctx) }

// EndStep reports whether the step did anything.
func (r *roller) EndStep() bool {
	if len(r.step.Deleted)+len(r.step.Created) == 0 && (len(r.Waiting) == 0 || len(r.Steps) > 0) {
		return false
	}
	r.step.New, r.step.Waiting = len(r.Updated), len(r.Waiting)
	r.step.Old = r.footprints[len(r.footprints)-1].pods - r.step.New
	r.Steps, r.step = append(r.Steps, r.step), Step{}
	return true
}

func (r *roller) measurePeak() {
	first, last := r.footprints[0], r.footprints[len(r.footprints)-1]
	if !r.Completes { // what it holds when it stalls is itself the surge
		last = first
	}
	r.PeakRequests = amounts{}
	for _, h := range r.footprints {
		r.PeakPods = max(r.PeakPods, h.pods-max(first.pods, last.pods))
		for name, amount := range h.requests {
			if extra := amount - max(first.requests[name], last.requests[name]); extra > r.PeakRequests[name] {
				r.PeakRequests[name] = extra
			}
		}
	}
}

// measureSkew asks the plan of one more new pod what it counts.
func (r *roller) measureSkew() {
	if r.lastPlaced == nil {
		return
	}
	pod := *r.lastPlaced
	options := r.Options
	options.Admitted, pod.Template = true, r.object(r.s.Pod(pod.Path()))
	pod.Template.Spec.NodeName = ""
	batch := schedule.NewBatch(r.fork.Freeze().Fork(), options)
	defer batch.Close()
	if plan := batch.Decide(&pod).Plan; plan != nil {
		r.Skews = plan.Spreads()
	}
}
