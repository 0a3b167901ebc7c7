package workload

import (
	"cmp"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

func (c *controller) job(job *batchv1.Job) ([]Pod, error) {
	live := job
	if before, ok := c.before.(*batchv1.Job); ok {
		live = before
	}
	wanted := concurrency(&job.Spec, live.Status.Succeeded)
	finished := slices.ContainsFunc(live.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if suspended := job.Spec.Suspend != nil && *job.Spec.Suspend; c.replicas == nil && (suspended || finished) {
		c.note(job, "is suspended or finished and makes no pods; give a number of replicas to ask anyway")
		return nil, nil
	}
	return c.jobPods(job.Name, cmp.Or(string(live.UID), digest(job)), &job.Spec, wanted)
}

// cronJob makes the pods of the next run.
func (c *controller) cronJob(cron *batchv1.CronJob) ([]Pod, error) {
	spec := &cron.Spec.JobTemplate.Spec
	return c.jobPods(cron.Name+"-next", digest(cron), spec, concurrency(spec, 0))
}

// concurrency returns how many pods a Job runs at once.
func concurrency(spec *batchv1.JobSpec, succeeded int32) int32 {
	parallelism := int32(1)
	if spec.Parallelism != nil {
		parallelism = *spec.Parallelism
	}
	if spec.Completions != nil {
		parallelism = min(parallelism, *spec.Completions-succeeded)
	}
	return max(parallelism, 0)
}

func (c *controller) jobPods(name, uid string, spec *batchv1.JobSpec, wanted int32) ([]Pod, error) {
	owner := cluster.Controller{APIVersion: "batch/v1", Kind: "Job", Name: name}
	labels := map[string]string{}
	if spec.ManualSelector == nil || !*spec.ManualSelector {
		labels = map[string]string{batchv1.JobNameLabel: name, "job-name": name, batchv1.ControllerUidLabel: uid, "controller-uid": uid}
	}
	m := c.members(func(pod *cluster.Shape) bool { return pod.Controller == owner })
	template := c.newPod(owner, labels)
	// A Job's template cannot change, and its stored form has more labels.
	pods, err := c.fill(c.wanted(wanted), m, false, template)
	for i := range pods {
		if indexed := spec.CompletionMode != nil && *spec.CompletionMode == batchv1.IndexedCompletion; indexed && pods[i].Template == template {
			labels[batchv1.JobCompletionIndexAnnotation] = strconv.Itoa(m.running + i)
			pods[i].Template = c.newPod(owner, labels)
		}
	}
	return pods, err
}
