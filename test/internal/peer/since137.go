//go:build !kube1.34 && !kube1.35 && !kube1.36

package peer

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

func (p *Peer) dequeue(pod *corev1.Pod) { p.scheduler.SchedulingQueue.Delete(p.log, pod) }

func spare(context.Context, preemption.Candidate, preemption.ExecutorPreemptor, *corev1.Pod, string) (bool, error) {
	return false, nil
}

func (c *candidates) SelectVictimsOnNode(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo,
	possible []*preemption.DomainVictim, budgets []*policyv1.PodDisruptionBudget,
) ([]*corev1.Pod, int, *fwk.Status) {
	return c.note(node, budgets, func(budgets []*policyv1.PodDisruptionBudget) ([]*corev1.Pod, int, *fwk.Status) {
		return c.Interface.SelectVictimsOnNode(ctx, state, pod, node, possible, budgets)
	})
}

// Time lets the scheduler place a pod that has no volumes, and returns how long it
// took to update its snapshot, filter, score and assume. No other pod may be
// pending, and the Peer is good for nothing but Time afterwards.
//
// The pod passes through the queue, which signs it and counts the cycle: without
// those the scheduler does not batch.
func (p *Peer) Time(pod *corev1.Pod) (time.Duration, error) {
	pod, profile, err := p.enqueue(pod)
	if err != nil {
		return 0, err
	}
	if profile == nil || p.gated(profile, pod) {
		return 0, fmt.Errorf("pod %s would never leave the queue", pod.Name)
	}
	next, err := p.scheduler.NextEntity(p.log)
	if err != nil {
		return 0, err
	}
	defer p.scheduler.SchedulingQueue.Done(pod.UID)

	start := time.Now()
	if err := p.Refresh(); err != nil {
		return 0, err
	}
	state := framework.NewCycleState()
	result, err := p.scheduler.SchedulePod(p.ctx, profile, state, next.(*framework.QueuedPodInfo))
	if unfit := new(framework.FitError); errors.As(err, &unfit) {
		return time.Since(start), nil
	} else if err != nil {
		return 0, err
	}
	assumed := pod.DeepCopy()
	assumed.Spec.NodeName = result.SuggestedHost
	err = p.scheduler.Cache.AssumePod(p.log, assumed)
	took := time.Since(start)
	if err == nil && len(pod.Spec.ResourceClaims) > 0 { // making and writing claims is not on the clock
		err = p.bindClaims(state, pod, result.SuggestedHost)
	}
	return took, err
}
