package whatif

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// swap is one pod of a StatefulSet or DaemonSet, and the one to take its place.
type swap struct {
	old *cluster.Pod // nil if there is none yet
	new workload.Pod
}

// rollInPlace replaces pods that have an identity, an ordinal or a node, a few at
// a time. A new pod without a node keeps its place among those few.
func (r *roller) rollInPlace(object manifest.Object) error {
	if !workload.Changed(r.s, object) && r.s.Record(r.Workload).Data != nil {
		r.warn("its template has not changed, so this is what `kubectl rollout restart` would do")
		object = restarted(object)
	}
	r.old = workload.Members(r.s, object)
	swaps, surplus, err := r.pair(object)
	if err != nil {
		return err
	}
	r.fork.PutObject(object)
	r.start()
	for _, pod := range surplus {
		r.retire(pod)
	}
	width, surges, manual := 1, false, false
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		limits := ptr.Deref(o.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
		width, manual = scaled(limits.MaxUnavailable, "1", len(swaps), false), o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
		kept := swaps[:min(max(int(ptr.Deref(limits.Partition, 0)), 0), len(swaps))]
		swaps = slices.Concat(slices.DeleteFunc(slices.Clone(kept), func(s swap) bool { return s.old != nil }), swaps[len(kept):])
		slices.Reverse(swaps)
	case *appsv1.DaemonSet:
		limits := ptr.Deref(o.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		width, manual = scaled(limits.MaxUnavailable, "1", len(swaps), true), o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		if surge := scaled(limits.MaxSurge, "0", len(swaps), true); surge > 0 {
			width, surges = surge, true
		}
	}
	if manual {
		r.warn("its strategy is OnDelete: this is what deleting its pods in turn would do")
	}

	// Missing pods come first, all at once.
	begun := map[string]*cluster.Pod{} // old pods that stay until their successors are ready
	swaps = slices.DeleteFunc(swaps, func(s swap) bool {
		if s.old == nil {
			r.waiting = append(r.waiting, s.new)
		}
		return s.old == nil
	})
	if r.Workload.Kind == "StatefulSet" {
		slices.Reverse(r.waiting)
	}
	for r.ctx.Err() == nil {
		placed := len(r.updated)
		r.schedule()
		for len(swaps) > 0 && len(r.updated)-placed+len(r.waiting) < max(width, 1) {
			if surges {
				begun[swaps[0].new.Path()] = swaps[0].old
			} else {
				r.retire(swaps[0].old)
			}
			r.waiting, swaps = append(r.waiting, swaps[0].new), swaps[1:]
			r.schedule()
		}
		if !r.endStep() {
			break
		}
		for _, pod := range r.updated[placed:] {
			if old := begun[pod.Path]; old != nil {
				r.retire(old)
			}
		}
	}
	return r.ctx.Err()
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
