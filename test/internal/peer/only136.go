//go:build kube1.36

package peer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

func spare(context.Context, preemption.Candidate, preemption.ExecutorPreemptor, *corev1.Pod, string) error {
	return nil
}
