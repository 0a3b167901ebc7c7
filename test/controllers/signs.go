package controllers

import (
	"net/http"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/live"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// What follows are the signs by which a behaviour is known.

func (f *fate) has(state recorded.State) bool { return len(in(f.after, state)) > 0 }

func (f *fate) replaced() bool { return len(f.lost) > 0 && len(f.came) >= len(f.lost) }

// unmade reports whether the workload has fewer active pods than replicas.
func (f *fate) unmade() bool { return len(live.Where(f.after, live.IsActive)) < int(f.Replicas) }

func (f *fate) completed() bool { return f.rolled() && f.rolledOut() }

func (f *fate) stalled() bool { return f.rolled() && !f.rolledOut() }

func (f *fate) onActedNode(pod *corev1.Pod) bool {
	return slices.Contains(f.Action.Nodes, pod.Spec.NodeName)
}

// stay returns the active pods that are left on the action's nodes.
func (f *fate) stay() []*corev1.Pod {
	return live.Where(live.Where(f.after, live.IsActive), f.onActedNode)
}

// freed reports whether a pod that was stuck terminating has made way for one that runs.
func (f *fate) freed() bool {
	return len(in(f.before, recorded.Terminating)) > 0 && !f.has(recorded.Terminating) && len(f.came) > 0
}

// cannotStart reports whether a new pod has a node, and waits there.
func (f *fate) cannotStart() bool {
	return slices.ContainsFunc(in(f.after, recorded.Unready), func(pod *corev1.Pod) bool { return find(f.before, pod) == nil })
}

func (f *fate) kubeletRefused(reason string) bool {
	return slices.ContainsFunc(f.after, func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Status.Reason, reason) })
}

func (f *fate) isOld(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != f.Image() }

// mixed reports whether some pods are of several versions.
func mixed(pods []*corev1.Pod) bool {
	pods = live.Where(pods, live.IsActive)
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != pods[0].Spec.Containers[0].Image })
}

func isZero(limit *intstr.IntOrString) bool { return limit != nil && limit.String() == "0" }

func (f *fate) zoneIsDown() bool {
	zone := live.Named(f.After.Nodes, f.Action.Nodes[0]).Labels[corev1.LabelTopologyZone]
	return !slices.ContainsFunc(f.After.Nodes, func(n *corev1.Node) bool { return n.Labels[corev1.LabelTopologyZone] == zone && !live.IsDead(n) })
}

// budget returns one that covers the workload, as it was before the action, or nil.
func (f *fate) budget() *policyv1.PodDisruptionBudget {
	for _, budget := range f.Before.Budgets {
		if len(f.before) > 0 && live.Covers(budget, f.before[0]) {
			return budget
		}
	}
	return nil
}

func (f *fate) minAvailable(form intstr.Type) bool {
	limit := f.budget().Spec.MinAvailable
	return limit != nil && limit.Type == form
}

func (f *fate) refused(code int32) bool {
	return slices.ContainsFunc(f.before, func(pod *corev1.Pod) bool { return f.Refused[pod.UID] == code })
}

func (f *fate) blocked() bool { return f.refused(http.StatusTooManyRequests) && len(f.stay()) > 0 }

// unreadyWent reports whether a pod that had started and was unready went, though its budget had none to spare.
func (f *fate) unreadyWent() bool {
	return f.budget().Status.DisruptionsAllowed == 0 &&
		slices.ContainsFunc(in(f.lost, recorded.Unready), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

// quota returns one that limits the workload, or nil.
func (f *fate) quota() *corev1.ResourceQuota {
	for _, quota := range f.Before.Quotas {
		for name := range quota.Spec.Hard {
			if name == corev1.ResourcePods || name == corev1.DefaultResourceRequestsPrefix+f.Slots() {
				return quota
			}
		}
	}
	return nil
}

// overQuota is the sign of what was used before the action, less what is allowed.
func (f *fate) overQuota() int {
	status := f.quota().Status
	for name, used := range status.Used {
		return used.Cmp(status.Hard[name])
	}
	return -1
}

func (f *fate) refusedByQuota() bool {
	return slices.ContainsFunc(f.After.ReplicaSets, func(set *appsv1.ReplicaSet) bool {
		return set.Labels[scenario.WorkloadLabel] == f.Name && len(set.Status.Conditions) > 0 // its only one is ReplicaFailure
	})
}

func (f *fate) job(c *live.Cluster) *batchv1.Job { return live.Named(c.Jobs, f.Name) }

func (f *fate) failures() int32 { return f.job(f.After).Status.Failed - f.job(f.Before).Status.Failed }

func (f *fate) ends(reason string) bool {
	return live.Ending(f.job(f.Before)) == "" && live.Ending(f.job(f.After)) == reason
}
