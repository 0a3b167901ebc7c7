//go:build !kube1.34 && !kube1.35

package peer

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

type recorder = events.EventRecorderLogger

func (p *Peer) queue(pod *corev1.Pod) { p.scheduler.SchedulingQueue.Add(p.ctx, pod) }

func (p *Peer) schedulePod(profile framework.Framework, state fwk.CycleState, pod *corev1.Pod) (scheduler.ScheduleResult, error) {
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return scheduler.ScheduleResult{}, err
	}
	return p.scheduler.SchedulePod(p.ctx, profile, state, &framework.QueuedPodInfo{PodInfo: info})
}

// harmlessEvaluator evicts nobody. The plugin's own executor works in the background;
// with no features this one works in line.
func harmlessEvaluator(name string, profile framework.Framework, plugin preemption.Interface) *preemption.Evaluator {
	executor := preemption.NewExecutor(profile, feature.Features{})
	executor.PreemptPod = spare
	return preemption.NewEvaluator(name, profile, plugin, executor)
}
