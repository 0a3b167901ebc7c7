package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/internal/recorded"
)

// act does what kubectl would.
func (r *run) act(ctx context.Context, c *Cluster, a recorded.Action) error {
	key := manifest.ParseKey(a.Key)
	switch a.Verb {
	case recorded.Apply, recorded.Roll, recorded.Add:
		return r.apply(ctx, a)
	case recorded.Upgrade:
		return r.upgrade(ctx, c, a)
	case recorded.Scale:
		patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, a.Replicas)
		_, err := r.dynamic.Resource(key.Kind.Resource()).Namespace(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	case recorded.Delete:
		options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		return r.dynamic.Resource(key.Kind.Resource()).Namespace(key.Namespace).Delete(ctx, key.Name, options)
	}

	// All at once, lest the node controller see only some of them fail.
	errs := make([]error, len(a.Nodes))
	var group sync.WaitGroup
	for i, name := range a.Nodes {
		if a.Verb == recorded.Fail || a.Verb == recorded.Remove {
			r.kubelets.off[name] = true
		}
		group.Go(func() { errs[i] = r.changeNode(ctx, name, a) })
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	switch a.Verb {
	case recorded.Fail:
		return r.losePods(ctx, c, a.Nodes)
	case recorded.Drain:
		return r.drain(ctx, c, a.Nodes)
	}
	return nil
}

func (r *run) apply(ctx context.Context, a recorded.Action) error {
	for _, data := range a.Objects {
		u := new(unstructured.Unstructured)
		if err := u.UnmarshalJSON(data); err != nil {
			return err
		}
		_, err := r.resourceOf(u).Patch(ctx, u.GetName(), types.MergePatchType, data, metav1.PatchOptions{})
		if apierrors.IsNotFound(err) {
			_, err = r.resourceOf(u).Create(ctx, u, metav1.CreateOptions{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) changeNode(ctx context.Context, name string, a recorded.Action) error {
	nodes := r.client.CoreV1().Nodes()
	switch a.Verb {
	case recorded.Remove:
		return nodes.Delete(ctx, name, metav1.DeleteOptions{})
	case recorded.Fail: // as the node controller does when heartbeats stop
		_, err := nodes.PatchStatus(ctx, name, fmt.Appendf(nil,
			`{"status": {"conditions": [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown", "lastHeartbeatTime": %q}]}}`,
			time.Now().UTC().Format(time.RFC3339)))
		return err
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(node, a)
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func edit(node *corev1.Node, a recorded.Action) {
	if len(a.Edits) == 0 {
		node.Spec.Unschedulable = a.Verb != recorded.Uncordon
	}
	for _, text := range a.Edits {
		removed, removes := strings.CutSuffix(text, "-")
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		switch {
		case a.Verb == recorded.Label:
			node.Labels[key] = value
		case removes:
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == removed })
		case !HasTaint(node, key, corev1.TaintEffect(effect)):
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
}

// awaitTaints returns when the scheduler knows that some nodes are closed.
func (r *run) awaitTaints(ctx context.Context, names []string, key string) error {
	open := func(n *corev1.Node) bool {
		return slices.Contains(names, n.Name) && !HasTaint(n, key, corev1.TaintEffectNoSchedule)
	}
	for deadline := time.Now().Add(patience); slices.ContainsFunc(r.look(r.site).Nodes, open); {
		if time.Now().After(deadline) {
			return fmt.Errorf("no taint %s came to %v", key, names)
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return r.awaitBeats(ctx)
}

// losePods marks the pods of failed nodes as the node controller does when it notices for itself.
func (r *run) losePods(ctx context.Context, c *Cluster, nodes []string) error {
	if err := r.awaitTaints(ctx, nodes, corev1.TaintNodeUnreachable); err != nil {
		return err
	}
	for _, pod := range c.Pods {
		if !slices.Contains(nodes, pod.Spec.NodeName) || !isReady(pod) {
			continue
		}
		if err := r.editStatus(ctx, pod, func(pod *corev1.Pod) *corev1.Pod { return withReadiness(pod, false) }); err != nil {
			return err
		}
	}
	return nil
}

// drain is `kubectl drain --force --ignore-daemonsets` on each of some cordoned nodes at once.
// It tries again whenever the cluster is at rest, and gives up when that frees no pod.
func (r *run) drain(ctx context.Context, c *Cluster, nodes []string) error {
	if err := r.awaitTaints(ctx, nodes, corev1.TaintNodeUnschedulable); err != nil {
		return err
	}
	pods := Where(c.Pods, func(pod *corev1.Pod) bool {
		return slices.Contains(nodes, pod.Spec.NodeName) && !recorded.IsDaemon(pod)
	})
	if r.backwards {
		slices.Reverse(pods)
	}
	for {
		var refused []*corev1.Pod
		for _, pod := range pods {
			err := r.evict(ctx, pod)
			status, answered := errors.AsType[*apierrors.StatusError](err)
			switch {
			case stale(err): // it is going, or a namesake has taken its place
			case answered && slices.Contains([]int32{http.StatusTooManyRequests, http.StatusInternalServerError}, status.Status().Code):
				refused, r.Refused[pod.UID] = append(refused, pod), status.Status().Code
			default:
				return err
			}
		}
		if len(refused) == 0 || len(refused) == len(pods) {
			return nil
		}
		pods = refused
		if _, err := r.settle(ctx); err != nil {
			return err
		}
	}
}

func (r *run) evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	return r.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
}
