package whatif

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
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
	// Growth is the nodes that the pools add, if the rollout was asked about by itself.
	Growth supply.Growth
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
	if key := manifest.KeyOf(object); !workload.TraitsOf(key.Kind).Rolls {
		return nil, Aftermath{}, words.Errorf("%s has no rollouts: give a Deployment, StatefulSet or DaemonSet, or a custom workload that rolls", key)
	}
	w.Memo = cmp.Or(w.Memo, new(workload.Memo))
	r, err := w.roll(ctx, object)
	if err != nil {
		return nil, Aftermath{}, err
	}
	r.Growth = r.sim.Growth
	left := Aftermath{After: r.sim.After}
	if !r.Completes {
		left.Failures = []Failure{r.stall}
		r.Remedies, err = w.Remedies(ctx, object, r.stall)
	}
	return r.Rollout, left, err
}

func (w World) roll(ctx context.Context, object manifest.Object) (*record, error) {
	sim := w.begin(ctx, true)
	sim.restarts = true
	if err := sim.run([]Change{{Action: Apply, Objects: []manifest.Object{object}}}); err != nil {
		return nil, err
	}
	return sim.records[0], nil
}

// record follows one rollout.
type record struct {
	*controller
	*Rollout
	rolling          workload.RollingLoop
	step             Step // so far, with the pods as they are now
	first, now, peak footprint
	lastPlaced       *pod
	stall            Failure // the pod that it waits for
}

// footprint is what a workload has on nodes.
type footprint struct {
	pods     int
	requests amounts
}

func newRecord(c *controller, loop workload.RollingLoop) *record {
	r := &record{controller: c, Rollout: &Rollout{Workload: c.key}, rolling: loop, now: footprint{requests: amounts{}}, peak: footprint{requests: amounts{}}}
	for _, m := range loop.Members() {
		r.count(c.sim.pods[m.Path], m.State, 1)
	}
	r.first = footprint{r.now.pods, maps.Clone(r.now.requests)}
	return r
}

// count adds a pod in some state to the totals, or takes it off.
func (r *record) count(p *pod, state workload.State, sign int) {
	isNew := r.rolling.IsNew(&p.Member)
	switch state {
	case workload.Asked, workload.Pending:
		r.step.Waiting += sign * oneIf(isNew)
	case workload.Unready, workload.Ready:
		r.step.New, r.step.Old = r.step.New+sign*oneIf(isNew), r.step.Old+sign*oneIf(!isNew)
		r.now.pods += sign
		r.now.requests.add(p.Pod.Requests, int64(sign))
		r.peak.pods = max(r.peak.pods, r.now.pods)
		for _, request := range p.Pod.Requests {
			r.peak.requests[request.Name] = max(r.peak.requests[request.Name], r.now.requests[request.Name])
		}
	}
}

func (r *record) moved(p *pod, from workload.State) {
	r.count(p, from, -1)
	r.count(p, p.State, 1)
	if !p.State.Live() && p.Cause == workload.Retired && from != workload.Asked {
		r.step.Deleted = append(r.step.Deleted, p.Path)
	}
}

func (r *record) decided(p *pod, refusal *admit.Refusal) {
	d := p.decision
	if refusal != nil && refusal.By == "ResourceQuota" {
		r.QuotaHit = cmp.Or(r.QuotaHit, d.Message)
	}
	if d.Outcome == schedule.Preempts {
		r.Warn(words.Say("the new pod %s preempts %s", words.Pod(d.Pod), words.Worded(strings.Join(d.Preemption.Victims, ", "))))
	}
	if d.HasNode() && r.rolling.IsNew(&p.Member) {
		r.step.Created, r.lastPlaced = append(r.step.Created, *d), p
	}
}

// endStep is called before the new pods become ready.
func (sim *simulation) endStep() {
	for _, r := range sim.records {
		if len(r.step.Deleted)+len(r.step.Created) > 0 || r.step.Waiting > 0 && len(r.Steps) == 0 {
			r.Steps = append(r.Steps, r.step)
			r.step.Deleted, r.step.Created = nil, nil
		}
	}
}

func (r *record) finish(withheld map[*controller][]schedule.Decision) {
	r.Completes = r.rolling.Done()
	last := r.now
	if !r.Completes {
		r.stall, last = r.waitsFor(withheld[r.controller]), r.first // what it holds when it stalls is itself the surge
		if !slices.ContainsFunc(r.sim.Failures, func(f Failure) bool { return f.Pod == r.stall.Pod }) {
			r.sim.Failures = append(r.sim.Failures, r.stall)
		}
	}
	r.PeakPods, r.PeakRequests = r.peak.pods-max(r.first.pods, last.pods), amounts{}
	for name, most := range r.peak.requests {
		if extra := most - max(r.first.requests[name], last.requests[name]); extra > 0 {
			r.PeakRequests[name] = extra
		}
	}
	r.measureSkew()
	r.Warnings, r.Judgement = r.warnings, r.judge()
	r.sim.Rollouts = append(r.sim.Rollouts, r.Rollout)
}

// waitsFor returns the pod that holds the rollout up.
func (r *record) waitsFor(withheld []schedule.Decision) Failure {
	pods := words.Each(r.rolling.Members(), func(m *workload.Member) *pod { return r.sim.pods[m.Path] })
	find := func(test func(*pod) bool) *pod {
		if i := slices.IndexFunc(pods, test); i >= 0 {
			return pods[i]
		}
		return nil
	}
	fails := func(p *pod) bool { return p.State.Live() && p.decision != nil && !p.decision.HasNode() }
	if p := find(func(p *pod) bool { return fails(p) && r.rolling.IsNew(&p.Member) }); p != nil {
		return p.failure()
	}
	if p := find(fails); p != nil && workload.TraitsOf(r.key.Kind).Named {
		r.Warn(words.Say("the old pod %s does not run, and the controller replaces no pod until it does: delete it after applying the new template", words.Pod(p.Path)))
		return p.failure()
	}
	if i := slices.IndexFunc(withheld, func(d schedule.Decision) bool { return d.Outcome == schedule.WaitsForPerson }); i >= 0 {
		return Failure{Decision: withheld[i]}
	}
	unready := func(p *pod) bool { return p.State == workload.Unready }
	p := cmp.Or(find(func(p *pod) bool { return unready(p) && r.rolling.IsNew(&p.Member) }),
		find(func(p *pod) bool { return p.State == workload.Terminating && tied(p.Pod) }), find(unready), find(fails),
		find(func(p *pod) bool { return p.State == workload.Terminating }))
	why := words.Say("it is not ready, and the rollout goes on only when it is")
	switch {
	case p == nil:
		return Failure{Decision: schedule.Decision{Pod: r.key.Path(), Workload: r.source, Outcome: schedule.NotCreated, Message: words.Say("its controller makes no more pods").String()}}
	case fails(p):
		return p.failure()
	case p.State == workload.Terminating:
		why = workload.Lingering(p.Pod).Why
	case r.sim.s.Unreachable(p.Node()):
		why = words.Say("it is on %s, which is unreachable, and the rollout goes on only when it is ready or gone", words.Node(p.Node()))
	}
	return Failure{Decision: schedule.Decision{Pod: p.Path, Workload: r.source, Outcome: schedule.WaitsForPerson, Message: why.For(r.sim.Options.Namer)}}
}

// measureSkew asks the plan of one more new pod what it counts.
func (r *record) measureSkew() {
	if r.lastPlaced == nil {
		return
	}
	pod := workload.Pod{Name: r.lastPlaced.Name(), Template: r.lastPlaced.Pod.Object()}
	pod.Template.Spec.NodeName = ""
	options := r.sim.Options
	options.Admitted = true
	batch := schedule.NewBatch(r.sim.fork.Freeze().Fork(), options)
	defer batch.Close()
	if plan := batch.DecidePeaceably(&pod).Plan; plan != nil {
		r.Skews = plan.Spreads()
	}
}
