//go:build kube1.34 || kube1.35 || kube1.36

package peer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

func (p *Peer) dequeue(pod *corev1.Pod) { p.scheduler.SchedulingQueue.Delete(pod) }

func (c *candidates) SelectVictimsOnNode(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo,
	budgets []*policyv1.PodDisruptionBudget,
) ([]*corev1.Pod, int, *fwk.Status) {
	return c.note(node, budgets, func(budgets []*policyv1.PodDisruptionBudget) ([]*corev1.Pod, int, *fwk.Status) {
		return c.Interface.SelectVictimsOnNode(ctx, state, pod, node, budgets)
	})
}
