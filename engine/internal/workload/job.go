package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/templates"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

const indexLabel = batchv1.JobCompletionIndexAnnotation

var jobKind = kind{Traits{Ends: true, Frozen: true}, func(o manifest.Object) Controller { return batchJob{templated{o}, o.(*batchv1.Job)} }}

type batchJob struct {
	templated
	job *batchv1.Job
}

func (j batchJob) Sample() *corev1.Pod { return sampleOfJob(j.job) }

func sampleOfJob(object manifest.Object) *corev1.Pod {
	return newPod(object, refTo(object), map[string]string{batchv1.JobNameLabel: object.GetName(), "job-name": object.GetName()})
}

func (j batchJob) Replicas() (int32, bool) { return ptr.Deref(j.job.Spec.Parallelism, 1), true }
func (j batchJob) Scale(replicas int32)    { j.job.Spec.Parallelism = &replicas }

func (j batchJob) faults() field.ErrorList { return jobFaults(&j.job.Spec, field.NewPath("spec")) }

func jobFaults(spec *batchv1.JobSpec, path *field.Path) field.ErrorList {
	return append(validate.Count(spec.Parallelism, path.Child("parallelism")), validate.Count(spec.Completions, path.Child("completions"))...)
}

func (j batchJob) lacking(e *expansion) ([]Pod, error) {
	job, live := j.job, j.job
	if before, ok := e.before.(*batchv1.Job); ok {
		live = before
	}
	if j.Gaps() != nil {
		e.note(words.Say("is managed by %s: another controller decides whether and where it makes pods", words.Name(*job.Spec.ManagedBy)))
		return nil, nil
	}
	finished := hasEnded(&live.Status)
	if suspended := job.Spec.Suspend != nil && *job.Spec.Suspend; e.replicas == nil && (suspended || finished) {
		e.noteIdle()
		return nil, nil
	}
	return e.jobPods(job.Name, cmp.Or(string(live.UID), digest(job)), &job.Spec, &live.Status)
}

func (j batchJob) Gaps() []verdict.Gap { return managedElsewhere(&j.job.Spec) }

func managedElsewhere(spec *batchv1.JobSpec) []verdict.Gap {
	manager := ptr.Deref(spec.ManagedBy, batchv1.JobControllerName)
	if manager == batchv1.JobControllerName {
		return nil
	}
	text := words.Say("the pods of a Job that is managed by %s, and not by Kubernetes' own controller", words.Name(manager))
	return []verdict.Gap{{Kind: verdict.Controller, Text: text, Names: []words.Word{words.Name(manager)}}}
}

// Differs passes over the labels, to which the API server adds.
func (j batchJob) Differs(before manifest.Object) bool {
	own, live := j.job.Spec.Template, before.(*batchv1.Job).Spec.Template
	own.Labels, live.Labels = nil, nil
	return templates.Digest(&own) != templates.Digest(&live)
}

// frozenField allows a suspended Job any change, though only those to its placement are.
func (j batchJob) frozenField(before manifest.Object) words.Plain {
	if !j.Differs(before) || ptr.Deref(before.(*batchv1.Job).Spec.Suspend, false) {
		return ""
	}
	return "spec.template"
}

// resume lifts a suspension.
func (j batchJob) resume() { j.job.Spec.Suspend = nil }

// hasEnded is true too of a Job that only waits for its pods to go.
func hasEnded(status *batchv1.JobStatus) bool {
	return slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type != batchv1.JobSuspended && c.Status == corev1.ConditionTrue
	})
}

func isIndexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

// jobLabels returns those that the API server adds to a Job's template.
func jobLabels(name, uid string, spec *batchv1.JobSpec) map[string]string {
	if ptr.Deref(spec.ManualSelector, false) {
		return map[string]string{}
	}
	return map[string]string{batchv1.JobNameLabel: name, "job-name": name, batchv1.ControllerUidLabel: uid, "controller-uid": uid}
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
	labels := jobLabels(name, uid, spec)
	m := e.members(func(pod *cluster.Shape) bool { return pod.Controller == owner })
	template := newPod(e.Object, owner, labels)
	wanted := concurrency(spec, status.Succeeded+countIndexes(ptr.Deref(status.FailedIndexes, "")), int32(m.running+len(m.pending)))
	// A Job's template cannot change, and its stored form has more labels.
	pods, err := e.fill(e.wanted(wanted), m, e.Edited, template)
	if !isIndexed(spec) {
		return pods, err
	}
	if err := cmp.Or(err, e.checkCopies(len(pods), spec.Template.Size())); err != nil {
		return nil, err
	}
	taken := []string{status.CompletedIndexes, ptr.Deref(status.FailedIndexes, "")}
	for _, shape := range m.shapes {
		taken = append(taken, shape.Labels[indexLabel])
	}
	nextIndex := freeIndexes(taken)
	for i := range pods {
		if err := e.s.Afford(0); err != nil {
			return nil, err
		}
		if pods[i].Template == template {
			pods[i] = relabelled(pods[i], map[string]string{indexLabel: strconv.Itoa(nextIndex())})
		}
	}
	return pods, err
}

// runsOf reads indexes as a Job's status lists them, "1,3-5", and returns the end of
// each run by its start.
func runsOf(lists ...string) map[int]int {
	lastOf := map[int]int{}
	for run := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		from, to, _ := strings.Cut(run, "-")
		if first, err := strconv.ParseInt(from, 10, 32); err == nil {
			last, _ := strconv.ParseInt(to, 10, 32) // 0 for a single index
			lastOf[int(first)] = max(lastOf[int(first)], int(first), int(last))
		}
	}
	return lastOf
}

func countIndexes(list string) (count int32) {
	for first, last := range runsOf(list) {
		count += int32(last - first + 1)
	}
	return count
}

// freeIndexes counts up through the indexes that are in none of some lists.
func freeIndexes(taken []string) (next func() int) {
	lastOf, index := runsOf(taken...), -1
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
