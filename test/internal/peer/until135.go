//go:build kube1.34 || kube1.35

package peer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

type recorder = events.EventRecorder

func (p *Peer) queue(pod *corev1.Pod) { p.scheduler.SchedulingQueue.Add(p.log, pod) }

func (p *Peer) schedulePod(profile framework.Framework, state fwk.CycleState, pod *corev1.Pod) (scheduler.ScheduleResult, error) {
	return p.scheduler.SchedulePod(p.ctx, profile, state, pod)
}

func harmlessEvaluator(name string, profile framework.Framework, plugin preemption.Interface) *preemption.Evaluator {
	evaluator := preemption.NewEvaluator(name, profile, plugin, false)
	evaluator.PreemptPod = func(context.Context, preemption.Candidate, *corev1.Pod, *corev1.Pod, string) error { return nil }
	return evaluator
}
