package scenario

import (
	"slices"

	"github.com/berthproject/berth/internal/recorded"
)

// story steers a draft to behaviours that chance would seldom reach. Whether the cluster
// then shows them is for the tally to say.
type story struct {
	name string
	tell func(d *draft)
}

var stories = slices.Concat(budgetStories, quotaStories, jobStories, statefulSetStories, deploymentStories, daemonSetStories, nodeStories, volumeStories)

const (
	drain = recorded.Drain
	fail  = recorded.Fail
)

var budgetStories = []story{
	{"budget-paces-drain", func(d *draft) {
		w := d.each(d.add(Deployment, 4), 4)
		d.budget(w).MaxUnavailable = amount(1)
		d.at(drain, w.Prefers[:2]...)
	}},
	{"budget-awaits-pending-replacement", func(d *draft) {
		w := d.tight(d.add(pick(d, Deployment, StatefulSet), 2*len(d.Nodes)), 0)
		d.budget(w).MaxUnavailable = amount(1)
		d.under(drain, w, 0)
	}},
	{"budget-wants-all", func(d *draft) {
		w := d.some(pick(d, Deployment, StatefulSet))
		d.budget(w).MinAvailable = amount(w.Replicas)
		d.under(drain, w, 1)
	}},
	{"budget-percentage-rounds-up", func(d *draft) {
		w := d.add(Deployment, d.between(2, 3))
		d.budget(w).MinAvailable = amount("70%")
		d.under(drain, w, 0)
	}},
	{"budget-owner-short-of-scale", func(d *draft) {
		w := d.add(Deployment, d.between(2, 3))
		d.budget(w).MaxUnavailable = amount(1)
		d.to(Limit, w, 0)
		d.scale(w, w.Replicas+1)
		d.under(drain, w, 0)
	}},
	{"budget-owner-without-scale", func(d *draft) {
		w := d.add(Job, 2)
		d.budget(w).MaxUnavailable = amount(1)
		d.under(drain, w, 0)
	}},
	{"budget-covers-finished-pod", func(d *draft) {
		w, job := d.some(Deployment), d.add(Job, 1)
		job.Completions = new(int32(1))
		b := d.budget(w)
		b.Covers, b.MaxUnavailable = append(b.Covers, job.Name), amount(1)
		// Elsewhere than the drain, which would delete it and so free the budget.
		d.each(job, 0)
		d.node("c").Slots[job.Name] = 1
		d.to(Succeed, job, 0)
		d.under(drain, w, 0)
	}},
	{"budget-of-bare-pods", func(d *draft) {
		w := d.each(d.add(Pod, 2), 1)
		if b := d.budget(w); d.percent(50) {
			b.MinAvailable = amount(d.between(1, 2))
		} else {
			b.MaxUnavailable = amount(1)
		}
		d.under(drain, w, 0)
	}},
	{"two-budgets-on-a-pod", func(d *draft) {
		w := d.some(Deployment)
		d.budget(w).MaxUnavailable, d.budget(w).MinAvailable = amount(2), amount(0)
		d.under(drain, w, 0)
	}},
	{"unready-pod-of-unmet-budget", func(d *draft) { d.drainUnready(3, false) }},
	{"unready-pod-of-met-budget", func(d *draft) { d.drainUnready(2, false) }},
	{"unready-pod-always-allowed", func(d *draft) { d.drainUnready(3, true) }},
}

func (d *draft) drainUnready(minAvailable int, alwaysAllow bool) {
	d.zones("aabb")
	w := d.each(d.add(Deployment, 3), 1)
	b := d.budget(w)
	b.MinAvailable, b.AlwaysAllow = amount(minAvailable), alwaysAllow
	d.to(Sicken, w, 1)
	d.under(drain, w, 1)
}

var quotaStories = []story{
	{"quota-at-its-limit", func(d *draft) {
		w := d.some(pick(d, Deployment, StatefulSet))
		d.to(Limit, w, 0)
		d.under(drain, w, 0)
	}},
	{"quota-already-short", func(d *draft) {
		w := d.some(pick(d, Deployment, StatefulSet))
		d.to(Limit, w, 0).Spare = -1
		d.under(drain, w, 0)
	}},
	{"quota-and-dead-node", func(d *draft) {
		w := d.some(Deployment)
		d.to(Cap, w, 0)
		d.under(fail, w, 0)
	}},
	{"quota-refuses-surge", func(d *draft) {
		w := d.some(Deployment)
		w.MaxSurge, w.MaxUnavailable = amount(1), amount(0)
		d.to(pick(d, Limit, Cap), w, 0)
		d.roll(w)
	}},
}

var jobStories = []story{
	{"job-replaces-pod", func(d *draft) {
		w := d.add(Job, d.between(1, 3))
		w.Indexed = true
		d.under(drain, w, 0)
	}},
	{"job-uses-up-back-off", func(d *draft) {
		w := d.add(Job, 2)
		w.BackoffLimit = new(int32(1))
		d.to(Crash, w, 0)
		d.under(drain, w, 0)
	}},
	{"job-index-fails", func(d *draft) {
		w := d.each(d.add(Job, 2), 1)
		w.Indexed, w.PerIndexLimit, w.Completions = true, new(int32(0)), new(int32(d.between(2, 3)))
		d.under(drain, w, 0)
	}},
	{"job-ignores-disruption", func(d *draft) {
		w := d.add(Job, 2)
		w.BackoffLimit, w.FailurePolicy = new(int32(0)), IgnoreDisruption
		d.under(drain, w, 0)
	}},
	{"job-fails-on-exit-code", func(d *draft) {
		w := d.add(Job, 2)
		w.FailurePolicy = FailJob
		d.to(DeletePod, w, 0)
	}},
	{"job-replaces-terminating-pod", func(d *draft) { d.under(fail, d.add(Job, 2), 0) }},
	{"job-awaits-failure", func(d *draft) {
		w := d.add(Job, 2)
		w.AwaitsFailure = true
		d.under(fail, w, 0)
	}},
	{"job-is-suspended", func(d *draft) { d.to(Suspend, d.add(Job, 2), 0) }},
	{"job-is-resumed", func(d *draft) {
		w := d.tight(d.add(Job, 3), d.between(-1, 1))
		w.Suspended = true
		d.to(Suspend, w, 0)
	}},
	{"job-managed-by-another", func(d *draft) {
		w := d.add(Job, 2)
		w.Managed = true
		d.under(drain, w, 0)
	}},
	{"job-work-queue-is-done", func(d *draft) {
		w := d.add(Job, 3)
		w.Completions = nil
		d.to(Succeed, w, 0)
		d.under(drain, w, 0)
	}},
}

var statefulSetStories = []story{
	{"ordered-behind-unready-pod", func(d *draft) { d.behindUnready(false) }},
	{"parallel-past-unready-pod", func(d *draft) { d.behindUnready(true) }},
	{"ordered-behind-pending-pod", func(d *draft) {
		w := d.tight(d.some(StatefulSet), d.IntN(2))
		d.scale(w, w.Replicas+3)
	}},
	{"statefulset-scales-down", func(d *draft) {
		w := d.add(StatefulSet, 4)
		w.Parallel = d.percent(30)
		d.to(Sicken, w, 3)
		d.scale(w, int32(d.between(1, 2)))
	}},
	{"statefulset-rolls-to-partition", func(d *draft) {
		w := d.add(StatefulSet, 4)
		w.Partition = int32(d.between(1, 3))
		d.roll(w)
	}},
	{"statefulset-keeps-old-revision", func(d *draft) {
		w := d.add(StatefulSet, 3)
		w.Partition = int32(d.between(2, 3))
		d.roll(w).Extra = tooLarge
		d.to(DeletePod, w, d.IntN(2))
	}},
	{"statefulset-on-dead-node", func(d *draft) { d.under(fail, d.some(StatefulSet), d.IntN(2)) }},
	{"statefulset-freed-by-removal", func(d *draft) {
		w := d.some(StatefulSet)
		w.Volume = once
		d.under(fail, w, 0)
		d.at(recorded.Remove, "last")
	}},
	{"statefulset-freed-by-out-of-service", func(d *draft) {
		w := d.some(StatefulSet)
		w.Volume = pick(d, "", once)
		d.under(fail, w, 1)
		d.mend()
	}},
}

func (d *draft) behindUnready(parallel bool) {
	w := d.add(StatefulSet, 3)
	w.Parallel = parallel
	d.to(Sicken, w, 0)
	d.to(DeletePod, w, d.between(1, 2))
}

var deploymentStories = []story{
	{"rollout-surges", func(d *draft) {
		w := d.tight(d.add(Deployment, d.between(3, 6)), 1)
		w.MaxSurge, w.MaxUnavailable = amount(pick[any](d, 1, 2, "50%")), amount(0)
		d.roll(w)
	}},
	{"rollout-lacks-room-to-surge", func(d *draft) { d.roll(d.tight(d.add(Deployment, d.between(1, 3)), 0)) }},
	{"rollout-in-place", func(d *draft) {
		w := d.tight(d.add(Deployment, d.between(3, 6)), 0)
		w.MaxSurge, w.MaxUnavailable = amount(d.IntN(2)), amount(pick[any](d, 1, 2, "50%"))
		d.roll(w)
	}},
	{"recreate-with-pod-on-dead-node", func(d *draft) {
		w := d.some(Deployment)
		w.Recreate = true
		d.under(fail, w, 0)
		d.roll(w)
	}},
	{"rollout-from-half-rolled", func(d *draft) { d.roll(d.halfRolled()) }},
	{"rollout-goes-back", func(d *draft) { d.roll(d.halfRolled()).Template = Template{} }},
	{"scaled-in-mid-rollout", func(d *draft) {
		w := d.halfRolled()
		d.scale(w, w.Replicas+pick[int32](d, -2, 2, 4))
	}},
	{"paused-and-scaled", func(d *draft) {
		w := d.some(Deployment)
		d.to(Pause, w, 0)
		d.roll(w).Extra = tooLarge
		d.scale(w, w.Replicas+1)
	}},
	{"scale-down-order", func(d *draft) {
		w := d.add(pick(d, Deployment, ReplicaSet), d.between(4, 5))
		d.to(Sicken, w, d.IntN(4))
		d.to(Price, w, d.IntN(4))
		d.scale(w, w.Replicas-2)
	}},
	{"replica-set-is-deleted", func(d *draft) { d.to(DeleteReplicaSet, d.some(Deployment), 0) }},
	{"workload-is-deleted", func(d *draft) {
		low := d.tight(d.add(Deployment, 3), 0)
		high := d.outrank(low, 1)
		d.apply(high)
		d.to(recorded.Delete, high, 0)
	}},
	{"scale-up-preempts", func(d *draft) {
		d.scale(d.outrank(d.tight(d.add(Deployment, 3), 1), 1), int32(d.between(2, 3)))
	}},
}

func (d *draft) halfRolled() *Workload {
	w := d.add(Deployment, d.between(4, 5))
	w.MaxSurge, w.MaxUnavailable = amount(d.between(1, 2)), amount(d.IntN(2))
	d.stall(w)
	return w
}

var daemonSetStories = []story{
	{"daemonset-rolls-from-half-rolled", func(d *draft) {
		w := d.each(d.add(DaemonSet, 0), 1)
		w.MaxUnavailable = amount(d.between(1, 2))
		d.stall(w)
		d.roll(w)
	}},
	{"daemonset-surges", func(d *draft) {
		w := d.add(DaemonSet, 0)
		w.MaxSurge, w.MaxUnavailable = amount(d.between(1, 2)), amount(0)
		d.Nodes[0].Slots[w.Name] = d.between(1, 2)
		d.roll(w)
	}},
	{"daemonset-rolls-with-dead-node", func(d *draft) {
		w := d.add(DaemonSet, 0)
		w.Tolerates = pick(d, "", Everything)
		d.under(fail, w, d.IntN(3))
		d.roll(w)
	}},
	{"daemonset-lacks-room-on-new-node", func(d *draft) {
		d.add(DaemonSet, 0)
		d.addNode(0)
	}},
}

var nodeStories = []story{
	{"zone-fails", func(d *draft) {
		d.zones(pick(d, "aabb", "aaabb"))
		d.add(Deployment, 4)
		d.at(fail, "zone/a")
	}},
	{"zone-partly-fails", func(d *draft) {
		d.zones("aaaab")
		d.each(d.add(Deployment, 4), 2).Prefers = []string{"n1", "n2", "n3", "n4", "n5"}
		d.at(fail, "n1", "n2", "n3")
	}},
	{"pod-tolerates-dead-node", func(d *draft) {
		w := d.some(Deployment)
		w.Tolerates = Unreachable
		d.under(fail, w, 0)
	}},
	{"no-execute-taint", func(d *draft) {
		w := d.some(Deployment)
		w.Tolerates = pick(d, "", RepairBriefly)
		d.budget(w).MaxUnavailable = amount(0)
		d.add(DaemonSet, 0)
		d.under(recorded.Taint, w, 0).Edits = []string{RepairTaint + ":NoExecute"}
	}},
	{"dead-node-is-drained", func(d *draft) {
		d.under(fail, d.some(Deployment), 0)
		d.at(drain, "last")
	}},
	{"kubelet-refuses-os", func(d *draft) {
		w := d.add(pick(d, Pod, Job), 1)
		w.Windows = true
		if w.Kind == Job {
			w.BackoffLimit = new(int32(0))
		}
		d.apply(w)
	}},
	{"kubelet-refuses-for-room", func(d *draft) {
		w := d.each(d.add(Pod, d.between(2, 3)), 1)
		w.NodeName = "n1"
		d.apply(w)
	}},
}

var volumeStories = []story{
	{"disk-stalls-rollout", func(d *draft) { d.roll(d.withVolume(once)) }},
	{"disk-with-recreate", func(d *draft) {
		w := d.withVolume(once)
		w.Recreate = true
		d.roll(w)
	}},
	{"disk-stops-scaling", func(d *draft) { d.scale(d.withVolume(once), int32(d.between(2, 3))) }},
	{"disk-follows-drain", func(d *draft) { d.under(drain, d.withVolume(once), 0) }},
	{"disk-stays-on-dead-node", func(d *draft) { d.under(fail, d.withVolume(once), 0) }},
	{"share-rolls", func(d *draft) { d.roll(d.withVolume(many)) }},
	{"share-scales", func(d *draft) { d.scale(d.withVolume(many), int32(d.between(2, 3))) }},
	{"share-follows-drain", func(d *draft) { d.under(drain, d.withVolume(many), 0) }},
	{"share-leaves-dead-node", func(d *draft) { d.under(fail, d.withVolume(many), 0) }},
}

// withVolume adds one replica, which fills its node.
func (d *draft) withVolume(mode string) *Workload {
	w := d.each(d.add(Deployment, 1), 1)
	w.Volume = mode
	return w
}
