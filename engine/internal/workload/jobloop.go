package workload

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// jobLoop takes a Job's pods to run for as long as the question looks. What ends one from
// outside counts as its failure.
type jobLoop struct {
	*flock
	job *batchv1.Job

	failed        int32
	failedIndexes []string
	failures      map[string]int // by index, where they are known
	ended         *Obstacle      // nil unless it fails in the simulation
	lost          []Pod          // whose indexes have failed
	held          []*Member      // they are replaced only once they are gone
	template      *Pod
	nextIndex     func() int
}

func (j batchJob) start(stage Stage) Loop {
	l := &jobLoop{flock: newFlock(stage, manifest.KeyOf(j.job), new(deletionOrder)), job: j.job, failed: j.job.Status.Failed, failures: map[string]int{}}
	if !l.waitsForEnd() {
		return l
	}
	s := stage.View()
	for _, pod := range s.PodsOf(l.owner) { // its status has yet to count these
		if pod.Terminating && StateOf(s, pod) == Gone {
			_, listed := s.NodeNamed(pod.Node)
			disrupted := !listed || s.Unreachable(pod.Node) ||
				slices.ContainsFunc(pod.Object().Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
			if l.fail(pod, disrupted); l.ended != nil && Lingers(s.Observed(), pod.Node) { // it has been let go only now
				l.held = append(l.held, stage.Displaced(pod))
			}
		}
	}
	return l
}

// waitsForEnd reports whether a pod that is terminating keeps its place until it has ended.
func (l *jobLoop) waitsForEnd() bool {
	return l.job.Spec.PodFailurePolicy != nil || ptr.Deref(l.job.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

func (l *jobLoop) Changed(m *Member, from State) {
	l.flock.Changed(m, from)
	if !m.vacates() {
		return
	}
	waits := m.State == Terminating && l.waitsForEnd()
	if waits {
		l.held = append(l.held, m)
	}
	if waits || !m.Again && !l.fail(m.Pod, m.Cause == Disrupted) {
		l.vacant = l.vacant[:len(l.vacant)-1]
	}
}

// fail counts a pod's failure, and reports whether its index, if it has one, may go on.
func (l *jobLoop) fail(pod *cluster.Pod, disrupted bool) bool {
	spec, index := &l.job.Spec, pod.Labels[indexLabel]
	failures, known := l.failures[index]
	if !known {
		failures, _ = strconv.Atoi(pod.Annotation(batchv1.JobIndexFailureCountAnnotation)) // none counts as 0
	}
	action := l.actionFor(pod, disrupted)
	if action != batchv1.PodFailurePolicyActionIgnore {
		l.failed, failures = l.failed+1, failures+1
	}
	l.failures[index] = failures
	limit := int32(6)
	if spec.BackoffLimitPerIndex != nil {
		limit = math.MaxInt32
	}
	switch limit = ptr.Deref(spec.BackoffLimit, limit); {
	case action == batchv1.PodFailurePolicyActionFailJob:
		l.end(words.Say("its podFailurePolicy says so for the end of %s", words.Pod(pod.Path)))
	case l.failed > limit:
		l.end(words.Say("the end of %s is its failure number %d, and its backoffLimit is %d", words.Pod(pod.Path), l.failed, limit))
	case spec.BackoffLimitPerIndex != nil && (action == batchv1.PodFailurePolicyActionFailIndex || failures > int(*spec.BackoffLimitPerIndex)):
		l.failedIndexes = append(l.failedIndexes, index)
		why := words.Say("its index has no retry left, so %s fails in the end", l.owner)
		l.lost = append(l.lost, Pod{Name: pod.Name(), Template: Of(l.job).Sample(), Obstacle: &Obstacle{Why: why}})
		if l.countFailedIndexes() > ptr.Deref(spec.MaxFailedIndexes, math.MaxInt32) {
			l.end(words.Say("more of its indexes fail than its maxFailedIndexes, %d", *spec.MaxFailedIndexes))
		}
		return false
	}
	return true
}

func (l *jobLoop) end(why words.Text) {
	l.ended = cmp.Or(l.ended, &Obstacle{Why: words.Say("%s fails, as %s", l.owner, why)})
}

func (l *jobLoop) countFailedIndexes() int32 {
	return countIndexes(ptr.Deref(l.job.Status.FailedIndexes, "")) + int32(len(l.failedIndexes))
}

// actionFor asks the Job's failure policy. A container may heed the signal to stop or
// have to be killed, and the worse of the two holds.
func (l *jobLoop) actionFor(pod *cluster.Pod, disrupted bool) batchv1.PodFailurePolicyAction {
	const terminated, killed = 143, 137
	signalled := pod.Node != "" && !l.stage.View().Unreachable(pod.Node)
	_, listed := l.stage.View().NodeNamed(pod.Node)
	first := func(code int32) batchv1.PodFailurePolicyAction {
		for _, rule := range ptr.Deref(l.job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
			codes := rule.OnExitCodes
			if codes != nil && signalled && listed && slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
				return rule.Action
			}
			if disrupted && slices.ContainsFunc(rule.OnPodConditions, func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
				return c.Type == corev1.DisruptionTarget && cmp.Or(c.Status, corev1.ConditionTrue) == corev1.ConditionTrue
			}) {
				return rule.Action
			}
		}
		return batchv1.PodFailurePolicyActionCount
	}
	severity := []batchv1.PodFailurePolicyAction{
		batchv1.PodFailurePolicyActionIgnore, batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailIndex, batchv1.PodFailurePolicyActionFailJob,
	}
	return severity[max(slices.Index(severity, first(terminated)), slices.Index(severity, first(killed)), 0)]
}

// Update keeps the template, which the API server lets nobody change.
func (l *jobLoop) Update(object manifest.Object, _ bool) (bool, error) {
	job := object.(*batchv1.Job).DeepCopy()
	job.UID, job.Status = l.job.UID, l.job.Status
	if l.live > 0 {
		job.Spec.Template = l.job.Spec.Template
	}
	l.job, l.template = job, nil
	l.stage.Put(job)
	return false, nil
}

func (l *jobLoop) want() int {
	if ptr.Deref(l.job.Spec.Suspend, false) || hasEnded(&l.job.Status) {
		return 0
	}
	return int(concurrency(&l.job.Spec, l.job.Status.Succeeded+l.countFailedIndexes(), int32(l.live)))
}

func (l *jobLoop) Sync() bool {
	want := l.want()
	switch {
	case managedElsewhere(&l.job.Spec) != nil || hasEnded(&l.job.Status):
		return false
	case l.ended != nil:
		want = 0
	case l.waitsForEnd() && want > l.live:
		want = max(want-l.lingering, l.live)
	}
	l.resize(want, l.next)
	return false
}

func (l *jobLoop) next(inPlaceOf *Member) Pod {
	if l.template == nil {
		pod, known := l.like(l.job)
		if !known {
			pod.Template = newPod(l.job, refTo(l.job), jobLabels(l.job.Name, cmp.Or(string(l.job.UID), digest(l.job)), &l.job.Spec))
		}
		l.template = &pod
	}
	switch {
	case !isIndexed(&l.job.Spec):
		return *l.template
	case inPlaceOf != nil:
		return relabelled(*l.template, map[string]string{indexLabel: inPlaceOf.label(indexLabel)})
	case l.nextIndex == nil:
		taken := append([]string{l.job.Status.CompletedIndexes, ptr.Deref(l.job.Status.FailedIndexes, "")}, l.failedIndexes...)
		for _, m := range l.Members() {
			if m.State.Live() || l.waitsForEnd() {
				taken = append(taken, m.label(indexLabel))
			}
		}
		l.nextIndex = freeIndexes(taken)
	}
	return relabelled(*l.template, map[string]string{indexLabel: strconv.Itoa(l.nextIndex())})
}

func (l *jobLoop) Withheld() []Pod {
	pods := l.lost
	if len(l.vacant)+len(l.held)+l.lingering == 0 {
		return pods
	}
	sample := Pod{Template: Of(l.job).Sample()}
	vacant := slices.Concat(l.vacant, l.held)
	switch {
	case managedElsewhere(&l.job.Spec) != nil:
		why := words.Say("Kubernetes does not replace the pods of %s, which is left to %s", l.owner, words.Name(*l.job.Spec.ManagedBy))
		return withhold(len(vacant), vacant, sample, &Obstacle{Why: why})
	case l.ended != nil:
		return append(pods, withhold(len(vacant), vacant, sample, l.ended)...)
	case l.job.Spec.Completions == nil && l.job.Status.Succeeded > 0 && l.want() == l.live && !ptr.Deref(l.job.Spec.Suspend, false):
		why := words.Say("%s works off a queue, and makes no more pods once one has succeeded", l.owner)
		return append(pods, withhold(len(vacant), vacant, sample, &Obstacle{Why: why})...)
	case l.lingering > 0 && l.waitsForEnd():
		return append(pods, withhold(l.want()-l.live, slices.Concat(l.held, l.vacant), sample, Lingering(l.lingerer()))...)
	}
	return pods
}

func (l *jobLoop) Finish() {
	if l.failed == l.job.Status.Failed && l.ended == nil {
		return
	}
	job := l.job.DeepCopy()
	job.Status.Failed = l.failed
	if l.failedIndexes != nil {
		job.Status.FailedIndexes = new(strings.Trim(ptr.Deref(job.Status.FailedIndexes, "")+","+strings.Join(l.failedIndexes, ","), ","))
	}
	if l.ended != nil {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: batchv1.JobFailed, Status: corev1.ConditionTrue})
	}
	l.stage.Put(job)
}
