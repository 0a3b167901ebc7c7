package controllers

import (
	"maps"
	"net/http"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/live"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// Behaviours returns all that a run must see the real cluster do. Agreement on what never
// happened would prove nothing.
func Behaviours() []string { return slices.Sorted(maps.Keys(shownBy(nil))) }

// behavioursOf returns those that a run showed.
func behavioursOf(r *live.Run) []string {
	shown := shownBy(fatesOf(r))
	maps.DeleteFunc(shown, func(_ string, seen bool) bool { return !seen })
	return slices.Sorted(maps.Keys(shown))
}

// topic is some behaviours, and the workloads that can show them.
type topic struct {
	name  string
	about func(*fate) bool
	tests tests
}

type tests map[string]func(f *fate) bool

func shownBy(fates []*fate) map[string]bool {
	shown := map[string]bool{}
	for _, t := range topics {
		for name, test := range t.tests {
			shown[t.name+": "+name] = slices.ContainsFunc(fates, func(f *fate) bool { return t.about(f) && test(f) })
		}
	}
	return shown
}

func ofKind(kind string) func(*fate) bool { return func(f *fate) bool { return f.Kind == kind } }

var topics = []topic{
	{"budget", func(f *fate) bool { return f.verb == recorded.Drain && f.budget() != nil }, tests{
		"paces a drain":                    func(f *fate) bool { return f.refused(http.StatusTooManyRequests) && !f.blocked() },
		"maxUnavailable blocks":            func(f *fate) bool { return f.blocked() && f.budget().Spec.MaxUnavailable != nil && len(f.lost) > 0 },
		"minAvailable blocks, as a number": func(f *fate) bool { return f.blocked() && f.minAvailable(intstr.Int) },
		"minAvailable blocks, as a share":  func(f *fate) bool { return f.blocked() && f.minAvailable(intstr.String) },
		"an owner is short of its scale":   func(f *fate) bool { return f.blocked() && int(f.budget().Status.ExpectedPods) > len(f.before) },
		"an owner has no scale":            func(f *fate) bool { return f.blocked() && f.Kind == scenario.Job && live.CannotCount(f.budget()) },
		"a finished pod blocks others": func(f *fate) bool {
			return f.blocked() && f.Kind != scenario.Job && live.CannotCount(f.budget()) && len(in(f.Before.Pods, recorded.Finished)) > 0
		},
		"of bare pods":                     func(f *fate) bool { return f.Kind == scenario.Pod && (f.blocked() || len(f.lost) > 0) },
		"two on a pod":                     func(f *fate) bool { return f.refused(http.StatusInternalServerError) },
		"keeps an unready pod while unmet": func(f *fate) bool { return f.blocked() && len(in(f.stay(), recorded.Unready)) > 0 },
		"lets an unready pod go while met": func(f *fate) bool { return f.unreadyWent() && f.budget().Spec.UnhealthyPodEvictionPolicy == nil },
		"AlwaysAllow lets an unready pod go": func(f *fate) bool {
			return f.unreadyWent() && f.Before.Healthy(f.budget()) < f.budget().Status.DesiredHealthy
		},
	}},
	{"quota", func(f *fate) bool { return f.quota() != nil }, tests{
		"at its limit, admits a replacement":   func(f *fate) bool { return f.overQuota() == 0 && f.replaced() },
		"already short, refuses a replacement": func(f *fate) bool { return f.overQuota() > 0 && len(f.lost) > 0 && f.unmade() },
		"gives up a pod on a dead node":        func(f *fate) bool { return f.overQuota() == 0 && f.replaced() && f.has(recorded.Terminating) },
		"refuses a surge":                      func(f *fate) bool { return f.stalled() && f.refusedByQuota() },
	}},
	{"Job", func(f *fate) bool { return f.Kind == scenario.Job && f.job(f.Before) != nil && f.job(f.After) != nil }, tests{
		"replaces a pod within its back-off limit": func(f *fate) bool { return f.replaced() && f.failures() > 0 },
		"uses up its back-off limit": func(f *fate) bool {
			return f.ends(batchv1.JobReasonBackoffLimitExceeded) && f.job(f.Before).Status.Failed > 0
		},
		"gives up an index":           func(f *fate) bool { return live.FailedIndexes(f.job(f.After)) > live.FailedIndexes(f.job(f.Before)) },
		"ignores a disruption":        func(f *fate) bool { return f.replaced() && f.failures() == 0 },
		"fails by its failure policy": func(f *fate) bool { return f.ends(batchv1.JobReasonPodFailurePolicy) },
		"replaces a terminating pod":  func(f *fate) bool { return f.replaced() && f.has(recorded.Terminating) },
		"awaits the end of a terminating pod": func(f *fate) bool {
			return f.AwaitsFailure && f.has(recorded.Terminating) && len(f.lost) > 0 && f.unmade()
		},
		"is suspended":                  func(f *fate) bool { return f.did(scenario.Suspend) && len(f.lost) > 0 },
		"is resumed":                    func(f *fate) bool { return f.did(scenario.Suspend) && len(f.came) > 0 },
		"is left to another controller": func(f *fate) bool { return f.Managed && len(f.lost) > 0 && f.unmade() },
		"replaces an index":             func(f *fate) bool { return f.Indexed && f.replaced() },
		"of a work queue makes no more pods": func(f *fate) bool {
			return f.Completions == nil && f.job(f.Before).Status.Succeeded > 0 && len(f.lost) > 0 && f.unmade()
		},
	}},
	{"StatefulSet", ofKind(scenario.StatefulSet), tests{
		"waits behind an unready pod":            func(f *fate) bool { return !f.Parallel && f.has(recorded.Unready) && len(f.lost) > 0 && f.unmade() },
		"waits behind a pending pod":             func(f *fate) bool { return !f.Parallel && f.has(recorded.Pending) && f.unmade() },
		"in parallel, goes past an unready pod":  func(f *fate) bool { return f.Parallel && f.has(recorded.Unready) && f.replaced() },
		"scales up":                              func(f *fate) bool { return f.did(recorded.Scale) && len(f.after) > len(f.before) },
		"scales down":                            func(f *fate) bool { return f.did(recorded.Scale) && len(f.after) < len(f.before) },
		"rolls as far as its partition":          func(f *fate) bool { return f.completed() && f.Partition > 0 && mixed(f.after) },
		"makes a pod of its old revision":        func(f *fate) bool { return f.Partition > 0 && slices.ContainsFunc(f.came, f.isOld) },
		"does not replace a pod on a dead node":  func(f *fate) bool { return f.verb == recorded.Fail && len(f.lost) > 0 && f.has(recorded.Terminating) },
		"is freed by the removal of a dead node": func(f *fate) bool { return f.verb == recorded.Remove && f.freed() },
		"is freed by the out-of-service taint":   func(f *fate) bool { return f.verb == recorded.Taint && f.freed() },
	}},
	{"Deployment", ofKind(scenario.Deployment), tests{
		"rolls by surging":                 func(f *fate) bool { return f.completed() && isZero(f.MaxUnavailable) },
		"rolls by making pods unavailable": func(f *fate) bool { return f.completed() && f.MaxUnavailable != nil && !isZero(f.MaxUnavailable) },
		"stalls for want of room":          func(f *fate) bool { return f.stalled() && f.has(recorded.Pending) },
		"recreates":                        func(f *fate) bool { return f.completed() && f.Recreate },
		"cannot recreate past a dead node": func(f *fate) bool { return f.stalled() && f.Recreate && f.has(recorded.Terminating) && f.unmade() },
		"rolls on from a stalled rollout":  func(f *fate) bool { return f.completed() && mixed(f.before) && f.Version > 0 },
		"rolls back":                       func(f *fate) bool { return f.completed() && mixed(f.before) && f.Version == 0 },
		"is scaled in mid-rollout":         func(f *fate) bool { return f.did(recorded.Scale) && mixed(f.before) && len(f.after) != len(f.before) },
		"is scaled while paused":           func(f *fate) bool { return f.did(recorded.Scale) && f.Paused && slices.ContainsFunc(f.came, f.isOld) },
		"makes a deleted ReplicaSet again": func(f *fate) bool { return f.did(scenario.DeleteReplicaSet) && f.replaced() },
	}},
	{"scaling down", func(f *fate) bool { return f.did(recorded.Scale) && f.Kind != scenario.StatefulSet && len(f.lost) > 0 }, tests{
		"takes an unready pod first": func(f *fate) bool { return len(in(f.lost, recorded.Unready)) > 0 && f.has(recorded.Running) },
		"goes by deletion cost": func(f *fate) bool {
			return f.has(recorded.Running) && slices.ContainsFunc(in(f.lost, recorded.Running), func(pod *corev1.Pod) bool { return pod.Annotations[corev1.PodDeletionCost] != "" })
		},
	}},
	{"DaemonSet", ofKind(scenario.DaemonSet), tests{
		"rolls by maxUnavailable":         func(f *fate) bool { return f.completed() && f.MaxSurge == nil },
		"rolls by maxSurge":               func(f *fate) bool { return f.rolled() && f.MaxSurge != nil && len(f.came) > 0 },
		"rolls on from a stalled rollout": func(f *fate) bool { return f.completed() && mixed(f.before) },
		"rolls with a dead node":          func(f *fate) bool { return f.rolled() && slices.ContainsFunc(f.Before.Nodes, live.IsDead) },
		"leaves a tainted node":           func(f *fate) bool { return f.verb == recorded.Taint && len(f.lost) > 0 },
		"finds no room on a new node":     func(f *fate) bool { return f.verb == recorded.Add && f.harm() != "" },
	}},
	{"node failure", func(f *fate) bool { return f.verb == recorded.Fail && f.Kind != scenario.DaemonSet && len(f.lost) > 0 }, tests{
		"of one node":                       func(f *fate) bool { return len(f.Action.Nodes) == 1 && f.replaced() },
		"of a whole zone":                   func(f *fate) bool { return len(f.Action.Nodes) > 1 && f.zoneIsDown() && f.replaced() },
		"of most of a zone stops evictions": func(f *fate) bool { return len(f.stay()) > 0 && f.Tolerates != scenario.Unreachable },
		"is tolerated for ever":             func(f *fate) bool { return len(f.stay()) > 0 && f.Tolerates == scenario.Unreachable },
	}},
	{"ReadWriteOnce", func(f *fate) bool { return f.Volume == string(corev1.ReadWriteOnce) }, tests{
		"stalls a rollout":         func(f *fate) bool { return f.stalled() && f.cannotStart() },
		"lets a rollout through":   (*fate).completed,
		"stops a further replica":  func(f *fate) bool { return f.did(recorded.Scale) && f.cannotStart() },
		"follows a drained pod":    func(f *fate) bool { return f.verb == recorded.Drain && f.replaced() },
		"stays with a failed node": func(f *fate) bool { return f.verb == recorded.Fail && f.cannotStart() },
	}},
	{"ReadWriteMany", func(f *fate) bool { return f.Volume == string(corev1.ReadWriteMany) }, tests{
		"lets a rollout through":   (*fate).completed,
		"serves a further replica": func(f *fate) bool { return f.did(recorded.Scale) && len(f.came) > 0 },
		"follows a drained pod":    func(f *fate) bool { return f.verb == recorded.Drain && f.replaced() },
		"leaves a failed node":     func(f *fate) bool { return f.verb == recorded.Fail && f.replaced() },
	}},
	{"any workload", func(*fate) bool { return true }, tests{
		"a NoExecute taint evicts past a budget": func(f *fate) bool { return f.verb == recorded.Taint && f.budget() != nil && f.replaced() },
		"the kubelet refuses another OS":         func(f *fate) bool { return f.kubeletRefused("PodOSNotSupported") },
		"the kubelet refuses for want of room":   func(f *fate) bool { return f.kubeletRefused("OutOf") },
		"a deleted pod is replaced":              func(f *fate) bool { return f.did(scenario.DeletePod) && f.replaced() },
		"it is deleted with its pods":            func(f *fate) bool { return f.did(recorded.Delete) && len(f.lost) > 0 },
		"a pod is preempted": func(f *fate) bool {
			return slices.ContainsFunc(f.lost, func(pod *corev1.Pod) bool { return f.Preempted[pod.UID] })
		},
		"a pending pod gets a node": func(f *fate) bool {
			return slices.ContainsFunc(f.came, func(pod *corev1.Pod) bool { return find(f.before, pod) != nil })
		},
		"a drain waits for a dead node": func(f *fate) bool {
			return f.verb == recorded.Drain && slices.ContainsFunc(in(f.after, recorded.Terminating), f.onActedNode)
		},
	}},
}
