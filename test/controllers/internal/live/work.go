package live

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
)

// work names an object that a controller is known to have work on, or returns "". It only
// ever prolongs a wait: if it is wrong about a controller, the run times out.
func (r *run) work(ctx context.Context, c *Cluster) string {
	for _, o := range c.all {
		done := true
		switch o := o.(type) {
		case *corev1.Node:
			done = r.nodeDone(c, o)
		case *corev1.Pod:
			done = podDone(c, o)
		case *appsv1.Deployment:
			done = deploymentDone(c, o)
		case *appsv1.ReplicaSet:
			active := Where(c.ownedBy(o), IsActive)
			done = o.Status.ObservedGeneration == o.Generation && o.Status.Replicas == count(active) && o.Status.AvailableReplicas == count(Where(active, isReady))
		case *appsv1.StatefulSet:
			pods := c.ownedBy(o)
			done = o.Status.ObservedGeneration == o.Generation && o.Status.Replicas == count(pods) && o.Status.ReadyReplicas == count(Where(pods, isReady))
		case *appsv1.DaemonSet:
			done = o.Status.ObservedGeneration == o.Generation && o.Status.NumberReady <= count(Where(c.ownedBy(o), isReady))
		case *batchv1.Job:
			done = r.jobDone(ctx, c, o)
		case *policyv1.PodDisruptionBudget:
			done = CannotCount(o) || o.Status.ObservedGeneration == o.Generation && len(o.Status.DisruptedPods) == 0 && o.Status.CurrentHealthy == c.Healthy(o)
		case *corev1.ResourceQuota:
			done = quotaDone(c, o)
		case *corev1.PersistentVolumeClaim:
			done = o.Status.Phase == corev1.ClaimBound
		case *storagev1.VolumeAttachment:
			done = slices.Contains(holders(c, *o.Spec.Source.PersistentVolumeName), o.Spec.NodeName)
		}
		if !done || orphaned(c, o) {
			return o.GetName()
		}
	}
	return ""
}

func count[T any](items []T) int32 { return int32(len(items)) }

// orphaned reports whether the garbage collector has yet to delete an object.
func orphaned(c *Cluster, o object) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return owner != nil && o.GetDeletionTimestamp() == nil && !slices.ContainsFunc(c.all, func(o object) bool { return o.GetUID() == owner.UID })
}

// evictionInterval is how often the node controller taints a node of one zone, and a little more.
const evictionInterval = 13 * time.Second

func (r *run) nodeDone(c *Cluster, node *corev1.Node) bool {
	if !tainted(node) || r.kubelets.off[node.Name] != IsDead(node) {
		return false
	}
	if !IsDead(node) || HasTaint(node, corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute) {
		return true
	}
	// The controller may be holding back. If it were not, it would have tainted a node by now.
	zone := Where(c.Nodes, func(n *corev1.Node) bool {
		return n.Labels[corev1.LabelTopologyZone] == node.Labels[corev1.LabelTopologyZone]
	})
	dead := len(Where(zone, IsDead))
	return dead > 2 && dead < len(zone) && time.Since(r.nodesChanged) > evictionInterval
}

// tainted reports whether a node has the taints that mirror its cordon and its condition.
func tainted(node *corev1.Node) bool {
	return node.Spec.Unschedulable == HasTaint(node, corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule) &&
		IsDead(node) == HasTaint(node, corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)
}

func podDone(c *Cluster, pod *corev1.Pod) bool {
	node := Named(c.Nodes, pod.Spec.NodeName)
	switch {
	case isFinished(pod) && len(pod.Finalizers) > 0:
		// A Job with limits by index keeps a failed pod until it has made the next.
		job := Named(c.Jobs, metav1.GetControllerOfNoCopy(pod).Name)
		return job != nil && job.Spec.BackoffLimitPerIndex != nil
	case pod.Spec.NodeName == "":
		return isFinished(pod) || pod.DeletionTimestamp == nil && condition(pod, corev1.PodScheduled) != nil
	case node == nil:
		return false // the pod garbage collector takes a minute
	case pod.DeletionTimestamp != nil:
		return !HasTaint(node, corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute)
	case slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return evicts(taint, pod) }):
		return false
	case isFinished(pod) || mountable(c, node, pod):
		return true
	}
	// Only an attachment to another node excuses a missing one.
	volume := Named(c.Volumes, volumeOf(c, pod))
	return volume.Spec.AccessModes[0] == corev1.ReadWriteOnce && slices.ContainsFunc(c.Attachments, func(a *storagev1.VolumeAttachment) bool {
		return *a.Spec.Source.PersistentVolumeName == volume.Name && a.Spec.NodeName != node.Name
	})
}

// evicts reports whether a taint evicts a pod, sooner or later.
func evicts(taint corev1.Taint, pod *corev1.Pod) bool {
	i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, false) })
	return taint.Effect == corev1.TaintEffectNoExecute && (i < 0 || pod.Spec.Tolerations[i].TolerationSeconds != nil)
}

// holders returns the nodes on which a pod may be using a volume.
func holders(c *Cluster, volume string) (nodes []string) {
	for _, pod := range c.Pods {
		if !isFinished(pod) && volumeOf(c, pod) == volume {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return nodes
}

func deploymentDone(c *Cluster, d *appsv1.Deployment) bool {
	var replicas, available int32
	for _, set := range c.ReplicaSets {
		if metav1.IsControlledBy(set, d) {
			replicas, available = replicas+set.Status.Replicas, available+set.Status.AvailableReplicas
		}
	}
	return d.Status.ObservedGeneration == d.Generation && d.Status.Replicas == replicas && d.Status.AvailableReplicas == available
}

// jobDone takes a Job that is short of pods to be backing off, unless one would be refused.
func (r *run) jobDone(ctx context.Context, c *Cluster, job *batchv1.Job) bool {
	if job.Spec.ManagedBy != nil {
		return true
	}
	status, active := job.Status, Where(c.ownedBy(job), IsActive)
	uncounted := cmp.Or(status.UncountedTerminatedPods, new(batchv1.UncountedTerminatedPods))
	if status.Ready == nil || status.Active != count(active) || len(uncounted.Failed)+len(uncounted.Succeeded) > 0 {
		return false
	}
	held := status.Active
	if *job.Spec.PodReplacementPolicy == batchv1.Failed && status.Terminating != nil {
		held += *status.Terminating
	}
	if held >= Wants(job) {
		return status.Active <= Wants(job)
	}
	if len(c.Quotas) == 0 {
		return false
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "dry-run"}, Spec: job.Spec.Template.Spec}
	_, err := r.client.CoreV1().Pods(job.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return apierrors.IsForbidden(err)
}

// Wants returns how many pods a Job wants to have active, by its own status.
func Wants(job *batchv1.Job) int32 {
	switch {
	case *job.Spec.Suspend || Ending(job) != "":
		return 0
	case job.Spec.Completions != nil:
		return min(*job.Spec.Parallelism, *job.Spec.Completions-job.Status.Succeeded-FailedIndexes(job))
	case job.Status.Succeeded > 0:
		return job.Status.Active
	}
	return *job.Spec.Parallelism
}

// Ending returns the reason for which a Job has ended or is about to, or "".
func Ending(job *batchv1.Job) string {
	for _, c := range job.Status.Conditions {
		if c.Type == batchv1.JobFailureTarget || c.Type == batchv1.JobSuccessCriteriaMet {
			return c.Reason
		}
	}
	return ""
}

// FailedIndexes counts a list such as "0,2-4", in which no index has two digits.
func FailedIndexes(job *batchv1.Job) (n int32) {
	for interval := range strings.FieldsFuncSeq(*cmp.Or(job.Status.FailedIndexes, new(string)), func(r rune) bool { return r == ',' }) {
		n += int32(interval[len(interval)-1]-interval[0]) + 1
	}
	return n
}

// CannotCount reports whether the disruption controller has given up on a budget.
func CannotCount(budget *policyv1.PodDisruptionBudget) bool {
	allowed := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return allowed != nil && allowed.Reason == policyv1.SyncFailedReason
}

// Covers reports whether a budget selects a pod.
func Covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

// Healthy counts a budget's healthy pods, as its status does unless it CannotCount.
func (c *Cluster) Healthy(budget *policyv1.PodDisruptionBudget) int32 {
	return count(Where(c.Pods, func(pod *corev1.Pod) bool { return Covers(budget, pod) && IsActive(pod) && isReady(pod) }))
}

// quotaDone waits for a pod on a dead node to stop counting, as it does after its grace period.
func quotaDone(c *Cluster, quota *corev1.ResourceQuota) bool {
	for name := range quota.Spec.Hard {
		used, known := quota.Status.Used[name]
		if !known || used.Value() != int64(c.usage(name)) {
			return false
		}
	}
	return true
}

func (c *Cluster) usage(limited corev1.ResourceName) (used int) {
	active := Where(c.Pods, IsActive)
	if limited == corev1.ResourcePods {
		return len(active)
	}
	for _, pod := range active {
		request := pod.Spec.Containers[0].Resources.Requests[corev1.ResourceName(strings.TrimPrefix(string(limited), corev1.DefaultResourceRequestsPrefix))]
		used += int(request.Value())
	}
	return used
}
