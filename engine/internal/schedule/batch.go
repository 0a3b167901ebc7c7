// Package schedule decides pods one after another on a fork, as the API server
// and kube-scheduler would between them.
package schedule

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Options apply to every pod of a batch.
type Options struct {
	// Profiles are the schedulers, by name.
	Profiles map[string]*rules.Profile
	// Profile, if set, decides every pod, whichever scheduler it names.
	Profile *rules.Profile
	// Among is the nodes that may be chosen. Nil means all.
	Among cluster.NodeSet
	// Admitted skips admission.
	Admitted bool
	// NoPreemption leaves a pod Unschedulable that could evict others.
	NoPreemption bool
	// NoGangs decides the pods of a gang one by one, which shows the first that does not fit.
	NoGangs bool
	// NewRoom keeps a pod from claiming a hold, unless it has done so already.
	NewRoom bool
	// AnyTwin lets a pod whose hold is not Among the nodes take an equal one that is.
	AnyTwin bool
	// Chosen has, by "namespace/name", the node that a pod takes if it fits there.
	Chosen map[string]string
	// Stopped, if not nil, is asked between the nodes that preemption tries. It may block. Once
	// it has said yes, the batch's decisions mean nothing.
	Stopped func() bool
	// Namer words the decisions. Nil is for a reader who may know everything.
	Namer words.Namer
	// Accepted names what the reader takes to be harmless, though it is not judged.
	Accepted verdict.Accepted
	// Evidence, if not nil, does to new pods what the cluster is seen to do.
	Evidence *evidence.Book
	// DryRun, if not nil, has the last word on admission.
	DryRun admit.DryRun
	// Admissions may be nil.
	Admissions *Admissions
	// Refused has the workloads that the API server would not take.
	Refused map[manifest.Key]*admit.Refusal
}

// Batch decides pods on a fork, which nothing else may change meanwhile.
type Batch struct {
	fork    *cluster.Fork
	s       *cluster.Snapshot
	options Options
	quotas  *admit.Quotas
	recipes recipes
	draft   *draft // nil until it is needed
	memory  rules.Memory
	probing bool
	lifted  *cluster.Pod // the hold of the last attempt
	tracer  tracer
	gangs   map[*workload.Gang]gangTrial
}

// NewBatch starts a batch.
func NewBatch(fork *cluster.Fork, options Options) *Batch {
	return &Batch{fork: fork, s: fork.View(), options: options, quotas: admit.NewQuotas(fork.View())}
}

// Order sorts pods as the scheduler's queue would: by priority, then as given.
func Order(s *cluster.Snapshot, pods []workload.Pod) {
	type ranked struct {
		workload.Pod
		priority int32
	}
	queue := make([]ranked, len(pods))
	for i, pod := range pods {
		if i > 0 && pod.Template == pods[i-1].Template {
			queue[i] = ranked{pod, queue[i-1].priority}
		} else {
			queue[i] = ranked{pod, admit.Priority(s, pod.Template)}
		}
	}
	slices.SortStableFunc(queue, func(a, b ranked) int { return cmp.Compare(b.priority, a.priority) })
	for i := range queue {
		pods[i] = queue[i].Pod
	}
}

// Attempt is a decision that later pods do not see yet.
type Attempt struct {
	Decision
	// Plan holds the reasons, until the batch goes on. It is nil if the pod did
	// not reach the scheduler.
	Plan *rules.Plan
	// Chosen is the node of a pod that is Placed or Preempts.
	Chosen cluster.NodeID

	// View is the cluster that the pod met, until the batch goes on.
	View *cluster.Snapshot
	// Refusal is set if the pod is Rejected, or waits for a ResourceClaim that is.
	Refusal *admit.Refusal

	batch   *Batch
	recipe  *recipe
	victims []*cluster.Pod
	claims  []*resourcev1.ResourceClaim // as they are once it is committed
	// ineligible says that the pod may not preempt, or that trying ends in an error. Either leaves its nomination be.
	ineligible bool
	// turnedAway says that its node's kubelet fails the pod, which then holds nothing.
	turnedAway bool
}

// Admitted returns the pod as admission left it, without its name.
func (a *Attempt) Admitted() *corev1.Pod { return a.recipe.Pod }

// Namer returns the namer that its batch words decisions with.
func (a *Attempt) Namer() words.Namer { return a.batch.options.Namer }

// Injections returns what admission put in the pod. For one that exists, that is what
// its template does not account for.
func (a *Attempt) Injections() []admit.Injection {
	if a.recipe.trusted {
		return a.batch.options.Evidence.About(a.Pod)
	}
	return a.recipe.Injected
}

// WordInjections returns them as a decision has them.
func (a *Attempt) WordInjections() []Injection { return wordInjections(a.Namer(), a.Injections()) }

// Victims returns the pods that it evicts, most important first.
func (a *Attempt) Victims() []*cluster.Pod { return a.victims }

// Exists reports whether the pod is there once the attempt is committed.
func (a *Attempt) Exists() bool {
	return a.Outcome != Rejected && a.Outcome != NotCreated && a.Outcome != WaitsForPerson && !a.turnedAway
}

// Shape returns the pod's shape. It is nil if the pod was refused before its quotas.
func (a *Attempt) Shape() *cluster.Shape { return a.recipe.shape }

// Profile returns the pod's scheduler, or nil if it has none.
func (a *Attempt) Profile() *rules.Profile { return a.recipe.profile }

// Probe is DecidePeaceably for a caller who asks only whether the pod fits. It takes any node that
// does, so the attempt is not for committing.
func (b *Batch) Probe(pod *workload.Pod) *Attempt {
	b.probing = true
	defer func() { b.probing = false }()
	return b.decide(pod, false)
}

// Decide decides one pod, after creating its claims. Commit makes the result
// count for the next.
func (b *Batch) Decide(pod *workload.Pod) *Attempt { return b.decide(pod, !b.options.NoPreemption) }

// DecidePeaceably is Decide without preemption, which is most of the cost of a failure.
func (b *Batch) DecidePeaceably(pod *workload.Pod) *Attempt { return b.decide(pod, false) }

func (b *Batch) decide(pod *workload.Pod, mayPreempt bool) *Attempt {
	b.tracer.enter(Admit)
	b.restoreHold("")
	r := b.recipeFor(pod)
	a := &Attempt{View: b.s, batch: b, recipe: r, Decision: r.worded}
	a.Pod, a.Workload = pod.Path(), pod.Source
	namer := b.options.Namer
	refusal := b.options.Refused[pod.Source]
	if pod.Obstacle != nil && refusal == nil {
		a.Decision = Withheld(pod, namer)
		b.tracer.enter(Idle)
		return a
	}
	waitsForGang := b.holdsBack(pod.Gang)
	b.liftHold(a)
	if refusal == nil {
		refusal = b.createClaims(pod.Claims)
	}
	if refusal == nil {
		refusal = b.refusal(pod, r)
	}
	switch spec := &r.Pod.Spec; {
	case refusal != nil:
		a.Outcome, a.Message, a.Refusal = Rejected, refusal.Message(pod.Name).For(namer), refusal
	case waitsForGang != "" && r.profile != nil:
		a.Outcome, a.Message = Unschedulable, waitsForGang
	case r.profile == nil:
		a.Outcome, a.Message = NoScheduler, words.Say("no scheduler profile is named %q", words.Name(spec.SchedulerName)).For(namer)
	case r.profile.Gates && len(spec.SchedulingGates) > 0:
		gates := words.Each(spec.SchedulingGates, func(gate corev1.PodSchedulingGate) words.Word { return words.Name(gate.Name) })
		a.Outcome, a.Message = Gated, words.Say("waiting for scheduling gates: [%s]", words.Join(gates, " ")).For(namer)
		if slices.Contains(spec.SchedulingGates, corev1.PodSchedulingGate{Name: workload.QueueGate}) {
			if queued := workload.Queued(b.s.Observed(), manifest.KeyOf(pod.Object())); !queued.Empty() {
				a.Warnings = append(slices.Clip(a.Warnings), queued.For(namer))
			}
		}
	case b.awaitsClaims(a):
	default:
		// A refused ephemeral claim leaves the pod waiting for it.
		if refusal := b.createClaims(ephemeralClaims(r.Pod)); refusal != nil {
			a.Warnings = append(slices.Clip(a.Warnings), refusal.Message(pod.Name).For(namer))
		}
		b.tracer.enter(Filter)
		a.Plan = b.planOf(r)
		b.addGaps(&a.Decision, a.Plan.Gaps)
		b.choose(a, mayPreempt)
		if a.HasNode() {
			b.warnOfPlatforms(a)
			b.start(a)
		}
		b.allot(a)
	}
	b.tracer.enter(Idle)
	return a
}

// refusal finishes admission with the checks that differ between replicas.
func (b *Batch) refusal(pod *workload.Pod, r *recipe) *admit.Refusal {
	if b.options.Admitted || pod.Exists || r.trusted && !pod.Copy || r.Refusal != nil {
		return r.Refusal
	}
	if err := validate.Name(pod.Name); err != nil {
		return &admit.Refusal{By: admit.Validation, Cause: err}
	}
	return b.quotas.Pod(r.Pod, r.shape)
}

func (b *Batch) choose(a *Attempt, mayPreempt bool) {
	feasible := a.Plan.Filter(a.Pod, b.options.Among)
	a.Considered, a.Feasible = a.Plan.Considered().Len(), feasible.Len()
	if a.Feasible == 0 {
		if b.withoutDevices(a, mayPreempt) {
			return
		}
		a.Outcome = Unschedulable
		a.Reasons, a.Message = a.Plan.Diagnose(b.options.Namer)
		switch {
		case a.Considered == 0 || !mayPreempt:
		case a.recipe.profile == rules.KubeletProfile:
			b.admitCritical(a)
		case a.recipe.profile.Preempts:
			b.tracer.enter(Preempt)
			b.preempt(a)
		}
		a.turnedAway = a.recipe.profile == rules.KubeletProfile && !a.HasNode() // it has no scheduler to wait for
		return
	}

	// A pod takes its hold's node, the one that it has preempted on, or the one chosen before, without comparing.
	takes := func(node string) (exists bool) {
		if node == "" {
			return false
		}
		a.Chosen, exists = b.s.NodeNamed(node)
		return exists && feasible.Has(a.Chosen)
	}
	if (a.Hold == nil || !takes(a.Hold.Node)) && !takes(a.recipe.Pod.Status.NominatedNodeName) && !takes(b.options.Chosen[a.Pod]) {
		b.tracer.enter(Score)
		if a.Chosen = feasible.First(); !b.probing {
			a.Chosen = a.Plan.Best()
		}
	}
	a.Outcome, a.Node = Placed, b.s.Node(a.Chosen).Name
}

// Commit puts the pod of the last attempt in the fork: on its node, in place of
// its victims if it has any, or else pending, where it still counts for quotas.
func (b *Batch) Commit(a *Attempt) {
	if !a.Exists() {
		if a.turnedAway {
			b.Delete(a.Pod)
		}
		b.restoreHold("")
		return
	}
	b.putClaims(a)
	pod := cluster.Like(a.recipe.Pod, a.recipe.shape)
	pod.Path, pod.Node = a.Pod, ""
	if a.Outcome == NoScheduler || a.Outcome == Unschedulable && !a.ineligible {
		pod.Nominated = ""
	}
	if a.victims != nil { // though it may then be unable to start
		b.displaceNominees(b.s.Node(a.Chosen).Name, pod.Priority)
	}
	if a.Outcome == CannotStart {
		pod = pod.AsReady(false)
	}
	if a.HasNode() || a.Outcome == CannotStart {
		pod.BindTo(b.s, a.Chosen)
		b.lifted = nil

		b.evict(a.victims)
		for _, object := range a.Plan.Bindings(a.Chosen) {
			b.fork.PutObject(object)
		}
	}
	if b.s.Pod(pod.Path) == nil {
		b.quotas.Count(&pod, 1)
	}
	b.fork.PutPod(pod)
	b.restoreHold(pod.Name())
}

// Abandon ends the last attempt without committing it.
func (b *Batch) Abandon() { b.restoreHold("") }

// Delete takes a pod, if there is one at "namespace/name", out of the fork.
func (b *Batch) Delete(path string) {
	pod := b.s.Pod(path)
	if pod == nil {
		return
	}

	b.refundClaims(pod)
	b.quotas.Count(pod, -1)
	b.fork.DeletePod(path)
}

// Put puts a pod in the fork as it is, in place of any of its name.
func (b *Batch) Put(pod cluster.Pod) {
	if old := b.s.Pod(pod.Path); old != nil {
		b.quotas.Count(old, -1)
	}

	b.quotas.Count(&pod, 1)
	b.fork.PutPod(pod)
}

// DeleteClaim takes a claim, if there is one, out of the fork.
func (b *Batch) DeleteClaim(namespace, name string) {
	if claim := cluster.Get[*corev1.PersistentVolumeClaim](b.s, namespace, name); claim != nil {
		b.quotas.Refund(claim)
		b.fork.Delete(manifest.KeyOf(claim))
	}
}
