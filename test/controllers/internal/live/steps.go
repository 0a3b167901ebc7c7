package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// take takes a step in a cluster at rest, and returns the cluster when it is at rest again.
func (r *run) take(ctx context.Context, c *Cluster, step *scenario.Step) (_ *Cluster, err error) {
	r.kubelets.sick = step.Sick
	w := r.Scenario.Workload(step.Workload)
	switch step.Verb {
	case scenario.Sicken, scenario.Crash, scenario.Succeed:
		err = r.afflict(ctx, r.podAt(c, w, step.Pod), step.Verb)
	case scenario.Price:
		err = r.price(ctx, r.candidates(c, w), step.Pod)
	case scenario.Limit, scenario.Cap:
		limited := corev1.DefaultResourceRequestsPrefix + w.Slots()
		if step.Verb == scenario.Cap {
			limited = corev1.ResourcePods
		}
		err = r.create(ctx, r.site.Quota(fmt.Sprint("quota-", len(c.Quotas)), limited, max(c.usage(limited)+step.Spare, 0)))
	default:
		if r.Action, err = r.action(c, step, w); err == nil {
			err = r.act(ctx, c, r.Action)
		}
	}
	if err != nil {
		return nil, err
	}
	return r.settle(ctx)
}

// action spells a step out, for the real cluster and for Berth alike.
func (r *run) action(c *Cluster, step *scenario.Step, w *scenario.Workload) (recorded.Action, error) {
	a := recorded.Action{Verb: step.Verb, Edits: step.Edits}
	key := func(kind, name string) string { return kind + "/" + string(r.site) + "/" + name }
	if step.Verb == recorded.Upgrade {
		a.Replicas = *step.Replicas
	} else if step.Replicas != nil {
		w.Replicas = *step.Replicas
	}
	switch step.Verb {
	case recorded.Scale:
		a.Key, a.Replicas = key(w.Kind, w.Name), w.Replicas
	case recorded.Delete:
		a.Key = key(w.Kind, w.Name)
	case scenario.DeletePod, scenario.DeleteReplicaSet:
		pod := r.podAt(c, w, step.Pod)
		if pod == nil { // all have finished, or none was made
			return recorded.Action{Verb: recorded.Cordon, Nodes: []string{c.Nodes[0].Name}}, nil
		}
		a.Verb, a.Key = recorded.Delete, key("Pod", pod.Name)
		if step.Verb == scenario.DeleteReplicaSet {
			a.Key = key("ReplicaSet", metav1.GetControllerOf(pod).Name)
		}
	case recorded.Roll:
		w.Template = step.Template
	case scenario.Pause:
		a.Verb, w.Paused = recorded.Apply, true
	case scenario.Suspend:
		a.Verb, w.Suspended = recorded.Apply, !w.Suspended
	case recorded.Apply:
	case scenario.Release:
		a.Verb = recorded.Apply
		for _, part := range step.Parts {
			own, err := r.action(c, part, r.Scenario.Workload(part.Workload))
			if err != nil {
				return a, err
			}
			a.Objects = append(a.Objects, own.Objects...)
		}
		return a, nil
	case recorded.Add:
		node := r.Scenario.Node(step.Nodes[0])
		if node == nil {
			return a, fmt.Errorf("there is no node %s", step.Nodes[0])
		}
		a.Objects = []json.RawMessage{encode(r.site.Node(node))}
	default:
		if a.Nodes = r.nodes(c, step); len(a.Nodes) == 0 {
			return a, fmt.Errorf("there is no node %v", step.Nodes)
		}
		r.lastNodes, r.nodesChanged = a.Nodes, time.Now()
	}
	if a.Verb == recorded.Apply || a.Verb == recorded.Roll {
		for _, object := range r.site.Objects(w) {
			a.Objects = append(a.Objects, encode(object))
		}
	}
	return a, nil
}

func encode(object runtime.Object) json.RawMessage {
	data, err := json.Marshal(untyped(object).Object)
	if err != nil {
		panic(err)
	}
	return data
}

// nodes returns those that a step names. If there is none to take it, the first that is alive does.
func (r *run) nodes(c *Cluster, step *scenario.Step) (names []string) {
	for _, node := range c.Nodes {
		named := slices.ContainsFunc(step.Nodes, func(name string) bool {
			first, second, _ := strings.Cut(name, "/")
			if w := r.Scenario.Workload(first); w != nil {
				i, _ := strconv.Atoi(second)
				pod := r.podAt(c, w, i)
				return pod != nil && pod.Spec.NodeName == node.Name
			}
			return node.Name == r.site.Name(name) || name == "last" && slices.Contains(r.lastNodes, node.Name) ||
				first == "zone" && node.Labels[corev1.LabelTopologyZone] == r.site.Name(second)
		})
		if named && (step.Verb != recorded.Fail || !IsDead(node)) {
			names = append(names, node.Name)
		}
	}
	if alive := slices.IndexFunc(c.Nodes, func(n *corev1.Node) bool { return !IsDead(n) }); names == nil && alive >= 0 {
		return []string{c.Nodes[alive].Name}
	}
	return names
}

// candidates returns a workload's active pods, in an order that is the same in every run.
func (r *run) candidates(c *Cluster, w *scenario.Workload) []*corev1.Pod {
	pods := Where(c.PodsOf(w.Name), IsActive)
	if w.Kind != scenario.StatefulSet {
		slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
			return cmp.Or(
				cmp.Compare(cmp.Or(a.Spec.NodeName, "~"), cmp.Or(b.Spec.NodeName, "~")),
				cmp.Compare(a.Spec.Containers[0].Image, b.Spec.Containers[0].Image),
				cmp.Compare(recorded.StateOf(a), recorded.StateOf(b)),
			)
		})
	}
	return pods
}

func (r *run) podAt(c *Cluster, w *scenario.Workload, i int) *corev1.Pod {
	pods := r.candidates(c, w)
	if len(pods) == 0 {
		return nil
	}
	return pods[i%len(pods)]
}

// afflict leaves alone a pod whose container does not run. One that ends did so an hour ago,
// so that its Job does not wait.
func (r *run) afflict(ctx context.Context, pod *corev1.Pod, verb recorded.Verb) error {
	if pod == nil || pod.Status.Phase != corev1.PodRunning || r.kubelets.off[pod.Spec.NodeName] {
		return nil
	}
	return r.editStatus(ctx, pod, func(pod *corev1.Pod) *corev1.Pod {
		switch verb {
		case scenario.Crash:
			return exited(pod, 1, time.Now().Add(-time.Hour))
		case scenario.Succeed:
			return exited(pod, 0, time.Now().Add(-time.Hour))
		}
		return withState(pod, corev1.PodRunning, pod.Status.ContainerStatuses[0].State, false)
	})
}

func (r *run) editStatus(ctx context.Context, pod *corev1.Pod, edit func(*corev1.Pod) *corev1.Pod) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		fresh, err := r.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return r.kubelets.report(ctx, edit(fresh))
	})
}

func (r *run) price(ctx context.Context, pods []*corev1.Pod, cheapest int) error {
	for i := range pods {
		pod := pods[(cheapest+i)%len(pods)]
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "%d"}}}`, corev1.PodDeletionCost, i+1)
		if _, err := r.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}
