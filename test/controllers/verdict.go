package controllers

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/live"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// outcomeOf works the verdict out from the real cluster alone. What was already broken, and
// is no worse, does not count.
func outcomeOf(r *live.Run) recorded.Outcome {
	o := recorded.Count(r.Action, r.After.Pods)
	if o.Unfinished {
		o.Why = append(o.Why, "the drain does not finish")
	}
	if len(r.Preempted) > 0 && r.Action.Verb != recorded.Roll {
		o.Why = append(o.Why, "a pod is preempted")
	}
	for _, f := range fatesOf(r) {
		if f.rolled() && !f.rolledOut() {
			o.Unfinished, o.Why = true, append(o.Why, "the rollout does not finish")
		}
		if harm := f.harm(); harm != "" {
			o.Why = append(o.Why, f.Name+" "+harm)
		}
	}
	o.Verdict = recorded.Yes
	if len(o.Why) > 0 {
		o.Verdict = recorded.No
	}
	return o
}

// fate is what an action did to one workload.
type fate struct {
	*scenario.Workload
	*live.Run
	// verb is that of the scenario's action, and target says that it is aimed at this workload.
	verb   recorded.Verb
	target bool

	before, after []*corev1.Pod
	// lost were active and no longer are, or the action failed their node. One that was
	// pending counts only if the action deleted it.
	lost []*corev1.Pod
	// came run now, and did not before.
	came []*corev1.Pod
}

func fatesOf(r *live.Run) (fates []*fate) {
	for _, w := range r.Scenario.Workloads {
		action := r.Scenario.Action
		f := &fate{Workload: w, Run: r, verb: action.Verb, target: action.Workload == w.Name, before: r.Before.PodsOf(w.Name), after: r.After.PodsOf(w.Name)}
		f.lost = live.Where(f.before, func(pod *corev1.Pod) bool {
			now := find(f.after, pod)
			failed := f.verb == recorded.Fail && slices.Contains(r.Action.Nodes, pod.Spec.NodeName)
			return live.IsActive(pod) && (pod.Spec.NodeName != "" || deletes(r.Action, pod)) && (now == nil || !live.IsActive(now) || failed)
		})
		f.came = live.Where(in(f.after, recorded.Running), func(pod *corev1.Pod) bool { return find(in(f.before, recorded.Running), pod) == nil })
		fates = append(fates, f)
	}
	return fates
}

// deletes reports whether an action deletes a pod, or its ReplicaSet.
func deletes(a recorded.Action, pod *corev1.Pod) bool {
	key, owner := manifest.ParseKey(a.Key), metav1.GetControllerOfNoCopy(pod)
	return a.Verb == recorded.Delete && (key.Name == pod.Name || owner != nil && key.Name == owner.Name)
}

// find returns a pod as it is at another time, or nil.
func find(pods []*corev1.Pod, pod *corev1.Pod) *corev1.Pod {
	if i := slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.UID == pod.UID }); i >= 0 {
		return pods[i]
	}
	return nil
}

func in(pods []*corev1.Pod, states ...recorded.State) []*corev1.Pod {
	return live.Where(pods, func(pod *corev1.Pod) bool { return slices.Contains(states, recorded.StateOf(pod)) })
}

// did reports whether the action is aimed at the workload, with one of some verbs.
func (f *fate) did(verbs ...recorded.Verb) bool { return f.target && slices.Contains(verbs, f.verb) }

func (f *fate) rolled() bool { return f.did(recorded.Roll) }

// harm says how the workload has suffered, if it has.
func (f *fate) harm() string {
	switch {
	case f.did(recorded.Delete), f.Kind == scenario.Pod && f.did(scenario.DeletePod):
		return ""
	case f.Kind == scenario.DaemonSet && !f.did(scenario.DeletePod):
		if f.verb != recorded.Fail && f.daemonsMissing(f.After) > f.daemonsMissing(f.Before) {
			return "does not run on a node that it wants"
		}
		return ""
	case f.did(recorded.Roll, recorded.Scale, recorded.Apply, scenario.Suspend):
		if f.lacksWanted() {
			return "wants a pod that does not run"
		}
		return ""
	case f.Kind == scenario.Pod && len(f.lost) > 0:
		return "loses a bare pod"
	case f.Kind == scenario.Job && live.FailedIndexes(f.job(f.After)) > live.FailedIndexes(f.job(f.Before)):
		return "gives up an index" // the pod that comes is another's
	case f.verb == recorded.Fail && len(f.stay()) > 0:
		return "keeps a pod on a failed node"
	case f.Kind == scenario.Deployment && !f.lacksWanted():
		return "" // if it has fewer pods, a rollout has moved on and needs no surge
	case len(f.lost) > len(f.came):
		return fmt.Sprintf("loses %d and gains %d", len(f.lost), len(f.came))
	case len(in(f.after, recorded.Running, recorded.Unready)) < len(in(f.before, recorded.Running, recorded.Unready)):
		return "has fewer pods on nodes" // what came was there already, and waited for a volume
	}
	for _, budget := range f.After.Budgets {
		covered := slices.ContainsFunc(f.lost, func(pod *corev1.Pod) bool { return live.Covers(budget, pod) })
		if covered && f.After.Healthy(budget) < min(budget.Status.DesiredHealthy, f.Before.Healthy(budget)) {
			return "ends below its budget"
		}
	}
	return ""
}

func (f *fate) daemonsMissing(c *live.Cluster) int32 {
	set := live.Named(c.DaemonSets, f.Name)
	if set == nil {
		return 0
	}
	return set.Status.DesiredNumberScheduled - set.Status.NumberReady
}

// lacksWanted excuses a pod that was on a node and not ready before.
func (f *fate) lacksWanted() bool {
	wanted, pods := int(f.Replicas), live.Where(f.after, live.IsActive)
	switch f.Kind {
	case scenario.StatefulSet:
		pods = live.Where(pods, func(pod *corev1.Pod) bool {
			ordinal, _ := strconv.Atoi(pod.Labels[appsv1.PodIndexLabel])
			return ordinal < wanted
		})
	case scenario.Job:
		if job := live.Named(f.Before.Jobs, f.Name); job != nil {
			job = job.DeepCopy()
			job.Spec.Suspend = &f.Suspended
			wanted = int(live.Wants(job))
		}
	}
	excused := in(f.before, recorded.Unready)
	return len(pods) < wanted || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return recorded.StateOf(pod) != recorded.Running && find(excused, pod) == nil
	})
}

// rolledOut reads the status as `kubectl rollout status` does.
func (f *fate) rolledOut() bool {
	switch f.Kind {
	case scenario.Deployment:
		s := live.Named(f.After.Deployments, f.Name).Status
		return s.UpdatedReplicas >= f.Replicas && s.Replicas == s.UpdatedReplicas && s.AvailableReplicas >= s.UpdatedReplicas
	case scenario.StatefulSet:
		s := live.Named(f.After.StatefulSets, f.Name).Status
		return s.ReadyReplicas >= f.Replicas && s.UpdatedReplicas >= f.Replicas-f.Partition
	}
	s := live.Named(f.After.DaemonSets, f.Name).Status
	return min(s.UpdatedNumberScheduled, s.NumberAvailable) >= s.DesiredNumberScheduled
}
