package whatif

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Timing is what a rollout's steps assume.
const Timing = "a deleted pod is gone at once, and a new one is ready only when its controller has done all else that it can"

// Rollout is how a workload would get from its pods to a new template.
type Rollout struct {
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

// Rolls reports whether an object is of a kind that has rollouts.
func Rolls(object manifest.Object) bool {
	kind := manifest.KindOf(object)
	return kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
}

// restarted returns a copy whose template differs, as after `kubectl rollout restart`.
func restarted(object manifest.Object) manifest.Object {
	object = object.DeepCopyObject().(manifest.Object)
	template, _ := manifest.Template(object)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "berth/restarted", template.Annotations["berth/restarted"]+"+")
	return object
}

const unchanged = "its template has not changed, so this is what `kubectl rollout restart` would do"

// Rollout steps a workload to its template. If it stalls, it looks for remedies,
// and the one failure is the pod that it waits for.
func (w World) Rollout(ctx context.Context, object manifest.Object) (*Rollout, Aftermath, error) {
	if !Rolls(object) {
		return nil, Aftermath{}, fmt.Errorf("%s has no rollouts: give a Deployment, StatefulSet or DaemonSet", manifest.KeyOf(object))
	}
	sim := w.begin(ctx)
	r, err := sim.roll(object)
	if err != nil || r.Completes {
		return r, Aftermath{After: sim.After}, err
	}
	r.Remedies, err = w.remedies(ctx, object)
	return r, Aftermath{sim.Failures[len(sim.Failures)-1:], sim.After}, err
}

// roller is a rollout under way.
type roller struct {
	*simulation
	*Rollout
	batch *schedule.Batch
	step  Step
	stall *Failure // the pod that it waits for

	old, updated []*cluster.Pod // live pods of the old templates, and new ones on nodes
	waiting      []workload.Pod // new pods without a node
	inOrder      bool           // a waiting pod holds up those after it
	lastPlaced   *workload.Pod
	held         []holding // after each change
}

// holding is what a workload has on nodes.
type holding struct {
	pods     int
	requests amounts
}

// roll adds a stall as the last of the failures.
func (sim *simulation) roll(object manifest.Object) (_ *Rollout, err error) {
	r := &roller{simulation: sim, Rollout: &Rollout{Workload: manifest.KeyOf(object)}}
	replicas := int(ptr.Deref(replicasOf(object), 0))
	switch sim.rolling += replicas; {
	case sim.rolling > workload.MaxPods:
		return nil, fmt.Errorf("%s: %w", r.Workload, workload.ErrTooMany)
	case replicas < 0:
		return nil, fmt.Errorf("%s cannot have %d replicas", r.Workload, replicas)
	}
	if err := checkStrategy(object); err != nil {
		return nil, err
	}
	if deployment, ok := object.(*appsv1.Deployment); ok {
		err = r.rollDeployment(deployment)
	} else {
		err = r.rollInPlace(object)
	}
	if r.batch != nil {
		defer r.batch.Close()
	}
	if err != nil {
		return nil, err
	}
	if r.Completes = r.stall == nil; !r.Completes {
		sim.Failures = append(sim.Failures, *r.stall)
	}
	r.measurePeak()
	r.measureSkew()
	sim.After = sim.fork.Freeze()
	return r.Rollout, nil
}

// start is called once the fork has all that the new pods need.
func (r *roller) start() {
	r.batch = schedule.NewBatch(r.fork, r.Options)
	r.held = []holding{{requests: amounts{}}}
	for _, pod := range slices.Concat(r.old, r.updated) {
		if pod.Node != "" {
			r.held[0].pods++
			r.held[0].requests.add(pod.Requests, 1)
		}
	}
}

func (r *roller) hold(pod *cluster.Pod, change int) {
	last := r.held[len(r.held)-1]
	next := holding{last.pods + change, maps.Clone(last.requests)}
	next.requests.add(pod.Requests, int64(change))
	r.held = append(r.held, next)
}

func (r *roller) retire(pod *cluster.Pod) {
	i := slices.Index(r.old, pod)
	if i < 0 { // a new pod has preempted it
		return
	}
	r.old = slices.Delete(r.old, i, i+1)
	if r.batch.Delete(pod.Path); pod.Node != "" {
		r.hold(pod, -1)
	}
	r.step.Deleted = append(r.step.Deleted, pod.Path)
}

// schedule tries each waiting pod.
func (r *roller) schedule() {
	r.stall = nil
	r.waiting = slices.DeleteFunc(r.waiting, func(pod workload.Pod) bool {
		if r.inOrder && r.stall != nil || pace.Yield(r.ctx) != nil {
			return false
		}
		r.batch.Delete(pod.Path()) // if it is pending, so as not to be counted twice
		attempt := r.batch.Decide(&pod)
		if attempt.Outcome == schedule.Preempts {
			for _, old := range slices.Clone(r.old) {
				if slices.Contains(attempt.Preemption.Victims, old.Path) {
					r.old = slices.DeleteFunc(r.old, func(p *cluster.Pod) bool { return p == old })
					r.hold(old, -1)
				}
			}
			r.warn("the new pod %s preempts %s", attempt.Pod, strings.Join(attempt.Preemption.Victims, ", "))
		}
		r.batch.Commit(attempt)
		if !gotNode(&attempt.Decision) {
			r.stall = cmp.Or(r.stall, &Failure{attempt.Decision, pod.Object()})
			if attempt.Refusal != nil && attempt.Refusal.By == "ResourceQuota" {
				r.QuotaHit = cmp.Or(r.QuotaHit, attempt.Message)
			}
			return false
		}
		placed := r.s.Pod(attempt.Pod)
		r.hold(placed, 1)
		r.updated, r.step.Created = append(r.updated, placed), append(r.step.Created, attempt.Decision)
		r.lastPlaced = &pod
		return true
	})
}

// warnOfUnready is for pods that the controller waits for. Whether they will ever
// be ready is not a matter of placement.
func (r *roller) warnOfUnready(pods []*cluster.Pod) {
	if i := slices.IndexFunc(pods, func(p *cluster.Pod) bool { return p.Node != "" && p.Unready }); i >= 0 {
		r.warn("the pod %s is not ready, and is taken to become so; until then it holds the rollout up", pods[i].Path)
	}
}

func (r *roller) warn(format string, args ...any) {
	const most = 10
	if len(r.Warnings) < most {
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
	}
}

// endStep reports whether the step did anything.
func (r *roller) endStep() bool {
	if len(r.step.Deleted)+len(r.step.Created) == 0 && (len(r.waiting) == 0 || len(r.Steps) > 0) {
		return false
	}
	r.step.New, r.step.Waiting = len(r.updated), len(r.waiting)
	r.step.Old = r.held[len(r.held)-1].pods - r.step.New
	r.Steps, r.step = append(r.Steps, r.step), Step{}
	return true
}

func (r *roller) measurePeak() {
	first, last := r.held[0], r.held[len(r.held)-1]
	if !r.Completes { // what it holds when it stalls is itself the surge
		last = first
	}
	r.PeakRequests = amounts{}
	for _, h := range r.held {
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
