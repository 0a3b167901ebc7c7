package live

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/internal/recorded"
)

// upgrade replaces nodes one at a time, zone by zone, as GKE does, and stops at a drain that
// does not end. With a surge, each new node comes before its old one is drained.
func (r *run) upgrade(ctx context.Context, c *Cluster, a recorded.Action) (err error) {
	nodes := Where(c.Nodes, func(node *corev1.Node) bool { return slices.Contains(a.Nodes, node.Name) })
	slices.SortFunc(nodes, func(a, b *corev1.Node) int {
		return cmp.Or(cmp.Compare(a.Labels[corev1.LabelTopologyZone], b.Labels[corev1.LabelTopologyZone]), cmp.Compare(a.Name, b.Name))
	})
	then := func(do func() error) {
		if err == nil && r.BlockedAt == "" {
			if err = do(); err == nil {
				c, err = r.settle(ctx)
			}
		}
	}
	for _, node := range nodes {
		add := func() error { return r.create(ctx, successorOf(node)) }
		if a.Replicas > 0 {
			then(add)
		}
		then(func() error { return r.act(ctx, c, recorded.Action{Verb: recorded.Drain, Nodes: []string{node.Name}}) })
		then(func() error { return r.retire(ctx, c, node.Name) })
		if a.Replicas == 0 {
			then(add)
		}
	}
	return err
}

func successorOf(old *corev1.Node) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: old.Name + "-new-0", Labels: maps.Clone(old.Labels), Annotations: old.Annotations}}
	node.Labels[corev1.LabelHostname] = node.Name
	node.Status = corev1.NodeStatus{Capacity: old.Status.Capacity, Allocatable: old.Status.Allocatable, Conditions: old.Status.Conditions}
	return node
}

// retire deletes a drained node, and its daemons without waiting for the garbage collector.
func (r *run) retire(ctx context.Context, c *Cluster, node string) error {
	left := Where(c.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
	if slices.ContainsFunc(left, func(pod *corev1.Pod) bool { return !recorded.IsDaemon(pod) }) {
		r.BlockedAt = r.plain(node)
		return nil
	}
	err := r.act(ctx, c, recorded.Action{Verb: recorded.Remove, Nodes: []string{node}})
	for _, pod := range left {
		if gone := r.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); !stale(gone) {
			err = cmp.Or(err, gone)
		}
	}
	return err
}
