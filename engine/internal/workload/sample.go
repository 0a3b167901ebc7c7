package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Sample returns a pod like those that a controller makes, before admission and
// without a name. The sample of a pod is the pod.
func Sample(object manifest.Object) *corev1.Pod {
	c := &controller{object: object}
	switch o := object.(type) {
	case *corev1.Pod:
		return o
	case *appsv1.Deployment:
		return c.newPod(c.asOwner("apps/v1"), map[string]string{hashLabel: digest(o)})
	case *appsv1.StatefulSet:
		return c.statefulPod(o, 0, c.revision(o)).Template
	case *appsv1.DaemonSet:
		pod := c.newPod(c.asOwner("apps/v1"), map[string]string{appsv1.ControllerRevisionHashLabelKey: digest(o)})
		tolerateNodeConditions(&pod.Spec)
		return pod
	case *batchv1.Job, *batchv1.CronJob:
		return c.newPod(c.asOwner("batch/v1"), map[string]string{batchv1.JobNameLabel: o.GetName(), "job-name": o.GetName()})
	}
	return c.newPod(c.asOwner("v1"), nil)
}
