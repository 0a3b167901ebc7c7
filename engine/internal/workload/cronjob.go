package workload

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/manifest"
)

var cronJobKind = kind{Traits{Ends: true, Once: true, Through: "Job"}, func(o manifest.Object) Controller { return cronJob{templated{o}, o.(*batchv1.CronJob)} }}

type cronJob struct {
	templated
	cron *batchv1.CronJob
}

func (c cronJob) Sample() *corev1.Pod { return sampleOfJob(c.cron) }

func (c cronJob) faults() field.ErrorList {
	return jobFaults(&c.cron.Spec.JobTemplate.Spec, field.NewPath("spec", "jobTemplate", "spec"))
}

func (c cronJob) Gaps() []verdict.Gap { return managedElsewhere(&c.cron.Spec.JobTemplate.Spec) }

// Differs is also true once it is resumed, as its pods are then new to the cluster.
func (c cronJob) Differs(before manifest.Object) bool {
	return c.templated.Differs(before) || ptr.Deref(before.(*batchv1.CronJob).Spec.Suspend, false) && !ptr.Deref(c.cron.Spec.Suspend, false)
}

// lacking makes the pods of the next run.
func (c cronJob) lacking(e *expansion) ([]Pod, error) {
	return e.jobPods(c.cron.Name+"-next", digest(c.cron), &c.cron.Spec.JobTemplate.Spec, &batchv1.JobStatus{})
}
