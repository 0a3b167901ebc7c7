package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// Run is what happened when a scenario was played.
type Run struct {
	// Scenario has the workloads as the steps have left them.
	Scenario *scenario.Scenario
	Action   recorded.Action
	// Before and After are the cluster at rest, on either side of the action.
	Before, After *Cluster
	// Preempted has the pods that the scheduler preempted after the action.
	Preempted map[types.UID]bool
	// Refused has the status code with which an eviction was last refused, even if a later one worked.
	Refused map[types.UID]int32
	// BlockedAt is the node at which an upgrade stopped, as its case names it.
	BlockedAt string

	site   scenario.Site
	shared []runtime.Object
}

type run struct {
	*Stage
	*Run
	kubelets kubelets
	// backwards is the order in which a drain tries pods.
	backwards bool
	// lastNodes are those of the latest step that had any, and nodesChanged is its time.
	lastNodes    []string
	nodesChanged time.Time
}

// Play runs a scenario at a site of its own. Runs of different timings differ in what
// Kubernetes does not fix: how long pods take to start and stop, and the order of evictions.
func (s *Stage) Play(ctx context.Context, plan *scenario.Scenario, timing int) (*Run, error) {
	r := &run{
		Stage: s,
		Run: &Run{
			Scenario: plan.Clone(), Preempted: map[types.UID]bool{}, Refused: map[types.UID]int32{},
			site: scenario.Site(fmt.Sprintf("site%06d", s.sites.Add(1))), shared: s.shared,
		},
		kubelets: kubelets{
			client: s.client, pace: paces[0],
			off: map[string]bool{}, admitted: map[types.UID]bool{}, begun: map[chore]time.Time{},
		},
		backwards: timing%2 == 1,
	}
	return r.Run, errors.Join(r.play(ctx, paces[timing%len(paces)]), r.clear(ctx))
}

func (r *run) play(ctx context.Context, p pace) (err error) {
	if r.Before, err = r.build(ctx); err != nil {
		return fmt.Errorf("build the cluster: %w", err)
	}
	for _, step := range r.Scenario.SetUp {
		if r.Before, err = r.take(ctx, r.Before, step); err != nil {
			return fmt.Errorf("set up, %s: %w", step.Verb, err)
		}
	}
	clear(r.Preempted)
	r.kubelets.pace = p
	if r.After, err = r.take(ctx, r.Before, r.Scenario.Action); err != nil {
		return fmt.Errorf("%s: %w", r.Scenario.Action.Verb, err)
	}
	return nil
}

// build makes the nodes and volumes, and the workloads once the scheduler knows those.
func (r *run) build(ctx context.Context) (*Cluster, error) {
	objects := []runtime.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(r.site)}}}
	for _, node := range r.Scenario.Nodes {
		if !node.Late {
			objects = append(objects, r.site.Node(node))
		}
	}
	for _, w := range r.Scenario.Workloads {
		for _, name := range r.Scenario.Claims(w) {
			volume, claim := r.site.Volume(w, name)
			objects = append(objects, volume, claim)
		}
	}
	for i, budget := range r.Scenario.Budgets {
		objects = append(objects, r.site.Budget(i, budget))
	}
	if err := r.create(ctx, objects...); err != nil {
		return nil, err
	}
	if _, err := r.settle(ctx); err != nil {
		return nil, err
	}
	for _, w := range r.Scenario.Workloads {
		if w.Late {
			continue
		}
		if err := r.createWorkload(ctx, w); err != nil {
			return nil, err
		}
	}
	return r.settle(ctx)
}

func (r *run) createWorkload(ctx context.Context, w *scenario.Workload) error {
	for _, object := range r.site.Objects(w) {
		if err := r.create(ctx, object); err != nil {
			return err
		}
	}
	if !w.Managed {
		return nil
	}
	job, err := r.client.BatchV1().Jobs(string(r.site)).Get(ctx, w.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, pod := range r.site.Pods(w) {
		pod.Labels = job.Spec.Template.Labels
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
		if err := r.create(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// clear deletes all but the namespace, which costs more to delete than to leave. Owners
// come before what they own, and what those make meanwhile is the garbage collector's.
func (r *run) clear(ctx context.Context) error {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, o := range r.look(r.site).all {
		if err := r.resourceOf(untyped(o)).Delete(ctx, o.GetName(), now); !stale(err) {
			return fmt.Errorf("clear up: %w", err)
		}
	}
	return nil
}
