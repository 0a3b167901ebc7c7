package whatif

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// swap is one pod of a StatefulSet or DaemonSet, and the one to take its place.
type swap struct {
	old *cluster.Pod // nil if there is none yet
	new workload.Pod
}

// tempo is how a StatefulSet or DaemonSet goes through its pods.
type tempo struct {
	width     int  // how many at a time
	partition int  // how many of the first stay as they are
	surges    bool // an old pod stays until its successor is ready
	manual    bool // the controller deletes none
	ordered   bool // a pod is created only when those before it are ready
}

func tempoOf(object manifest.Object, pods int) (p tempo) {
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		limits := ptr.Deref(o.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
		p.width, p.partition = scaled(limits.MaxUnavailable, "1", pods, false), min(int(ptr.Deref(limits.Partition, 0)), pods)
		p.manual = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
		p.ordered = o.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	case *appsv1.DaemonSet:
		limits := ptr.Deref(o.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		if p.manual = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType; !p.manual {
			surge := scaled(limits.MaxSurge, "0", pods, true)
			p.width, p.surges = cmp.Or(surge, scaled(limits.MaxUnavailable, "1", pods, true)), surge > 0
		}
	}
	p.width = max(p.width, 1)
	return p
}

// rollInPlace replaces pods that have an identity, an ordinal or a node, a few at
// a time. A new pod without a node keeps its place among those few.
func (r *roller) rollInPlace(object manifest.Object) error {
	r.old = workload.Members(r.s, object)
	if len(r.old) > 0 && !workload.Changed(r.s, object) && r.s.Record(r.Workload).Data != nil {
		r.warn(unchanged)
		object = restarted(object)
	}
	swaps, surplus, err := r.pair(object)
	if err != nil {
		return err
	}
	r.fork.PutObject(object)
	r.start()
	for _, pod := range surplus {
		r.retire(pod)
	}
	p := tempoOf(object, len(swaps))
	if p.manual {
		r.warn("its strategy is OnDelete, so this is what deleting its pods in turn would do")
	}
	if p.partition > 0 {
		r.warn("its partition leaves %d of its %d pods as they are", p.partition, len(swaps))
	}
	if r.inOrder = p.ordered; p.ordered && !p.manual {
		if r.warnOfUnready(r.old); r.heldUp(swaps) {
			return nil
		}
	}
	r.swapAll(r.fillGaps(swaps, p), p)
	return pace.Yield(r.ctx)
}

// heldUp reports whether an old pod is pending for good. A StatefulSet that goes in
// order waits for it, even if the new template is the cure.
func (r *roller) heldUp(swaps []swap) bool {
	for _, s := range swaps {
		if s.old == nil || s.old.Node != "" {
			continue
		}
		pod := workload.Pod{Name: s.old.Name(), Template: r.object(s.old), Source: r.Workload}
		if attempt := r.batch.Decide(&pod); !gotNode(&attempt.Decision) {
			r.stall = &Failure{attempt.Decision, pod.Object()}
			r.warn("the old pod %s is pending, and the controller replaces no pod until it is ready: delete it after applying the new template", s.old.Path)
			return true
		}
	}
	return false
}

// fillGaps asks at once for the pods that are missing or down. It returns the other
// swaps in the order that they are due.
func (r *roller) fillGaps(swaps []swap, p tempo) (due []swap) {
	for i, s := range swaps {
		switch {
		case s.old == nil:
			r.waiting = append(r.waiting, s.new)
		case i < p.partition:
		case s.old.Node == "" || s.old.Unready && !p.ordered:
			r.retire(s.old)
			r.waiting = append(r.waiting, s.new)
		default:
			due = append(due, s)
		}
	}
	if r.Workload.Kind == "StatefulSet" {
		slices.Reverse(due)
	}
	return due
}

func (r *roller) swapAll(due []swap, p tempo) {
	begun := map[string]*cluster.Pod{} // old pods that stay until their successors are ready
	for pace.Yield(r.ctx) == nil {
		placed := len(r.updated)
		r.schedule()
		room := p.width - (len(r.updated) - placed + len(r.waiting))
		if p.ordered && room < p.width {
			room = 0
		}
		if room = min(room, len(due)); room > 0 {
			for _, s := range due[:room] {
				if r.waiting = append(r.waiting, s.new); p.surges {
					begun[s.new.Path()] = s.old
				} else {
					r.retire(s.old)
				}
			}
			if due = due[room:]; p.ordered { // deleted from the top, and created from the bottom
				slices.Reverse(r.waiting)
			}
			r.schedule()
		}
		if !r.endStep() {
			return
		}
		for _, pod := range r.updated[placed:] {
			if old := begun[pod.Path]; old != nil {
				r.retire(old)
			}
		}
	}
}

// pair returns in order the pods that the controller wants, each with the one that
// it has, and the pods that it no longer wants at all.
func (r *roller) pair(object manifest.Object) (swaps []swap, surplus []*cluster.Pod, err error) {
	emptied, places := r.fork.Freeze().Fork(), map[string]*cluster.Pod{}
	for _, pod := range r.old {
		place := pod.Path
		if r.Workload.Kind == "DaemonSet" {
			place = cmp.Or(pod.Node, strings.Join(rules.PinnedNodes(r.object(pod)), " "))
		}
		if places[place] != nil {
			surplus = append(surplus, places[place])
		}
		places[place] = pod
		emptied.DeletePod(pod.Path)
	}
	wanted, _, err := workload.Expand(emptied, []workload.Subject{{Object: object}}, nil)
	for _, pod := range wanted {
		place := pod.Path()
		if r.Workload.Kind == "DaemonSet" {
			place = strings.Join(rules.PinnedNodes(pod.Template), " ")
			if place == "" { // the template is not valid, so no old pod goes
				return []swap{{new: pod}}, nil, nil
			}
			for r.s.Pod(pod.Path()) != nil {
				pod.Name += "-new"
			}
		}
		swaps = append(swaps, swap{places[place], pod})
		delete(places, place)
	}
	for _, place := range slices.Sorted(maps.Keys(places)) {
		surplus = append(surplus, places[place])
	}
	return swaps, surplus, err
}
