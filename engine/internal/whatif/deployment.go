package whatif

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/workload"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// Fenceposts rounds as the controller does: the surge up, the unavailable down,
// and never both to nothing.
func Fenceposts(d *appsv1.Deployment) (surge, unavailable int) {
	limits, replicas := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), int(*d.Spec.Replicas)
	surge, unavailable = scaled(limits.MaxSurge, "25%", replicas, true), scaled(limits.MaxUnavailable, "25%", replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, replicas)
}

func (r *roller) rollDeployment(d *appsv1.Deployment) error {
	next, err := r.divide(d)
	if err != nil {
		return err
	}
	r.start()
	wanted := int(*d.Spec.Replicas)
	surge, unavailable := Fenceposts(d)
	if d.Spec.Paused {
		r.warn("it is paused, so this is what resuming it would do")
	}
	r.warnOfUnready(r.updated)
	r.trim(wanted)
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		surge, unavailable = 0, wanted
		for len(r.old) > 0 {
			r.retire(r.old[len(r.old)-1])
		}
	} else if len(r.old) > 0 {
		r.warnOfSkew(&d.Spec.Template.Spec)
	}

	ready := count(r.updated, healthy)
	for pace.Yield(r.ctx) == nil {
		for busy := true; busy; {
			asked := len(r.updated) + len(r.waiting)
			for more := min(wanted-asked, wanted+surge-asked-len(r.old)); more > 0; more-- {
				r.waiting = append(r.waiting, next())
			}
			r.schedule()

			// Old pods go while enough are available, and unhealthy ones while the
			// new pods that are not ready leave room for it.
			available := ready + count(r.old, healthy)
			spare := len(r.old) + ready - (wanted - unavailable)
			if busy = false; spare <= 0 {
				break
			}
			sortForDeletion(r.old, slices.Concat(r.old, r.updated))
			for _, pod := range slices.Clone(r.old) {
				if spare <= 0 || healthy(pod) && available <= wanted-unavailable {
					break
				}
				if spare, busy = spare-1, true; healthy(pod) {
					available--
				}
				r.retire(pod)
			}
		}
		if !r.endStep() && ready == len(r.updated) {
			break
		}
		ready = len(r.updated)
	}
	return pace.Yield(r.ctx)
}

// trim deletes the new pods that a rollout under way has beyond the replicas wanted.
func (r *roller) trim(wanted int) {
	sortForDeletion(r.updated, slices.Concat(r.old, r.updated))
	for len(r.updated) > wanted {
		pod := r.updated[0]
		r.old, r.updated = append(r.old, pod), r.updated[1:]
		r.retire(pod)
	}
}

// divide sorts a Deployment's pods into old and updated, and returns a supply of
// new ones. If all are of its template already, the rollout is a restart.
func (r *roller) divide(d *appsv1.Deployment) (next func() workload.Pod, err error) {
	members := workload.Members(r.s, d)
	probe, err := workload.Supply(r.fork.Freeze().Fork(), workload.Subject{Object: d})
	if err != nil {
		return nil, err
	}
	hash := probe().Template.Labels[hashLabel]
	for _, pod := range members {
		if pod.Labels[hashLabel] != hash {
			r.old = append(r.old, pod)
		} else if pod.Node != "" { // one that is pending is made again
			r.updated = append(r.updated, pod)
		}
	}
	subject, before := workload.Subject{Object: d}, cluster.Get[*appsv1.Deployment](r.s, d.Namespace, d.Name)
	if len(r.old) == 0 && len(members) > 0 {
		if before != nil {
			r.warn(unchanged)
		} else {
			r.warn("the inventory has its pods but not the Deployment, so all are taken to be old")
		}
		r.old, r.updated, subject = members, nil, workload.Subject{Object: restarted(d), Edited: true}
	}
	if before != nil && len(members) > 0 && *before.Spec.Replicas < *d.Spec.Replicas {
		r.warn("its replicas rise too: the controller first adds pods of the old template, which these steps leave out")
	}
	next, err = workload.Supply(r.fork, subject)
	// Supply takes pending pods away, but old ones use up surge and quota until their turn.
	for _, pod := range r.old {
		if pod.Node == "" {
			r.fork.PutPod(*pod)
		}
	}
	return next, err
}

func healthy(pod *cluster.Pod) bool { return pod.Node != "" && !pod.Unready }

func count(pods []*cluster.Pod, test func(*cluster.Pod) bool) (n int) {
	for _, pod := range pods {
		if test(pod) {
			n++
		}
	}
	return n
}

// warnOfSkew points out hard constraints that count old pods beside new ones. The
// end then depends on which old pods go first, which is partly chance.
func (r *roller) warnOfSkew(spec *corev1.PodSpec) {
	for _, c := range spec.TopologySpreadConstraints {
		selector := cluster.SelectorOf(c.LabelSelector)
		countsOld := slices.ContainsFunc(r.old, func(p *cluster.Pod) bool { return selector.Matches(p.Labels) })
		if c.WhenUnsatisfiable == corev1.DoNotSchedule && countsOld && !slices.Contains(c.MatchLabelKeys, hashLabel) {
			r.warn("the spread over %s counts old pods too, so a real rollout can end outside maxSkew; matchLabelKeys: [%s] prevents that", c.TopologyKey, hashLabel)
		}
	}
}
