package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

var jobKind = kind{Traits{Ends: true, Frozen: true}, func(o manifest.Object) Controller { return batchJob{templated{o}, o.(*batchv1.Job)} }}

type batchJob struct {
	templated
	job *batchv1.Job
}

func (j batchJob) Sample() *corev1.Pod { return sampleOfJob(j.job) }

func sampleOfJob(object manifest.Object) *corev1.Pod {
	return newPod(object, refTo(object), map[string]string{batchv1.JobNameLabel: object.GetName(), "job-name": object.GetName()})
}

func (j batchJob) Replicas() *int32 { return j.job.Spec.Parallelism }

func (j batchJob) faults() field.ErrorList { return jobFaults(&j.job.Spec, field.NewPath("spec")) }

func jobFaults(spec *batchv1.JobSpec, path *field.Path) field.ErrorList {
	return append(validate.Count(spec.Parallelism, path.Child("parallelism")), validate.Count(spec.Completions, path.Child("completions"))...)
}

func (j batchJob) lacking(e *expansion) ([]Pod, error) {
	job, live := j.job, j.job
	if before, ok := e.before.(*batchv1.Job); ok {
		live = before
	}
	finished := slices.ContainsFunc(live.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if suspended := job.Spec.Suspend != nil && *job.Spec.Suspend; e.replicas == nil && (suspended || finished) {
		e.note(words.Say("is suspended or finished and makes no pods; give a number of replicas to ask anyway"))
		return nil, nil
	}
	return e.jobPods(job.Name, cmp.Or(string(live.UID), digest(job)), &job.Spec, &live.Status)
}

// concurrency returns how many pods a Job runs at once.
func concurrency(spec *batchv1.JobSpec, succeeded, active int32) int32 {
	if spec.Completions == nil && succeeded > 0 {
		return active // a work queue is empty once one pod succeeds
	}
	parallelism := int32(1)
	if spec.Parallelism != nil {
		parallelism = *spec.Parallelism
	}
	if spec.Completions != nil {
		parallelism = min(parallelism, *spec.Completions-succeeded)
	}
	return max(parallelism, 0)
}

func (e *expansion) jobPods(name, uid string, spec *batchv1.JobSpec, status *batchv1.JobStatus) ([]Pod, error) {
	owner := cluster.ControllerRef{APIVersion: "batch/v1", Kind: "Job", Name: name}
	labels := map[string]string{}
	if spec.ManualSelector == nil || !*spec.ManualSelector {
		labels = map[string]string{batchv1.JobNameLabel: name, "job-name": name, batchv1.ControllerUidLabel: uid, "controller-uid": uid}
	}
	m := e.members(func(pod *cluster.Shape) bool { return pod.Controller == owner })
	template := newPod(e.Object, owner, labels)
	wanted := concurrency(spec, status.Succeeded, int32(m.running+len(m.pending)))
	// A Job's template cannot change, and its stored form has more labels.
	pods, err := e.fill(e.wanted(wanted), m, e.Edited, template)
	if spec.CompletionMode == nil || *spec.CompletionMode != batchv1.IndexedCompletion {
		return pods, err
	}
	if err := cmp.Or(err, e.checkCopies(len(pods), spec.Template.Size())); err != nil {
		return nil, err
	}
	nextIndex := freeIndexes(status.CompletedIndexes, m)
	for i := range pods {
		if pods[i].Template == template {
			labels[batchv1.JobCompletionIndexAnnotation] = strconv.Itoa(nextIndex())
			pods[i].Template = newPod(e.Object, owner, labels)
		}
	}
	return pods, err
}

// freeIndexes counts up through the indexes that no live pod has and that are not
// among the completed ones, which a Job's status gives in order, as "1,3-5".
func freeIndexes(completed string, m members) (next func() int) {
	lastOf := map[int]int{} // the end of each run of taken indexes, by its start
	runs := strings.Split(completed, ",")
	for _, shape := range m.shapes {
		runs = append(runs, shape.Labels[batchv1.JobCompletionIndexAnnotation])
	}
	for _, run := range runs {
		from, to, _ := strings.Cut(run, "-")
		if first, err := strconv.ParseInt(from, 10, 32); err == nil {
			last, _ := strconv.ParseInt(to, 10, 32) // 0 for a single index
			lastOf[int(first)] = max(lastOf[int(first)], int(first), int(last))
		}
	}
	index := -1
	return func() int {
		for index++; ; index++ {
			last, taken := lastOf[index]
			if !taken {
				return index
			}
			index = last
		}
	}
}
