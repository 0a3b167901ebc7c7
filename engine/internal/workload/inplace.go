package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// swap is one pod of a StatefulSet or DaemonSet, and the one to take its place.
type swap struct {
	old *cluster.Pod // nil if there is none yet
	new Pod
}

// tempo is how a StatefulSet or DaemonSet goes through its pods.
type tempo struct {
	width     int  // how many at a time
	partition int  // how many of the first stay as they are
	surges    bool // an old pod stays until its successor is ready
	manual    bool // the controller deletes none
	ordered   bool // a pod is created only when those before it are ready
	fromTop   bool // the last pod is replaced first
}

// rollInPlace replaces pods that have an identity, an ordinal or a node, a few at
// a time. A new pod without a node keeps its place among those few.
func (r *Rollout) rollInPlace(object manifest.Object, tempoFor func(pods int) tempo) error {
	key := manifest.KeyOf(object)
	r.Old = Members(r.Fork.View(), object)
	if len(r.Old) > 0 && !Changed(r.Fork.View(), object) && r.Fork.View().Record(key).Data != nil {
		r.Warn(unchanged)
		object = Restarted(object)
	}
	swaps, surplus, err := r.pair(object)
	if err != nil {
		return err
	}
	r.Fork.PutObject(object)
	r.Start()
	for _, pod := range surplus {
		r.Retire(pod)
	}
	p := tempoFor(len(swaps))
	p.width = max(p.width, 1)
	if p.manual {
		r.Warn(words.Say("its strategy is OnDelete, so this is what deleting its pods in turn would do"))
	}
	if p.partition > 0 {
		r.Warn(words.Say("its partition leaves %d of its %d pods as they are", p.partition, len(swaps)))
	}
	r.InOrder = p.ordered
	if p.ordered && !p.manual {
		r.warnOfUnready(r.Old)
		if r.heldUp(key, swaps) {
			return nil
		}
	}
	r.swapAll(r.fillGaps(swaps, p), p)
	return r.Yield()
}

// heldUp reports whether an old pod is pending for good. A StatefulSet that goes in
// order waits for it, even if the new template is the cure.
func (r *Rollout) heldUp(key manifest.Key, swaps []swap) bool {
	for _, s := range swaps {
		if s.old == nil || s.old.Node != "" {
			continue
		}
		if r.Stalls(Pod{Name: s.old.Name(), Template: r.object(s.old), Source: key}) {
			r.Warn(words.Say("the old pod %s is pending, and the controller replaces no pod until it is ready: delete it after applying the new template", words.Pod(s.old.Path)))
			return true
		}
	}
	return false
}

// fillGaps asks at once for the pods that are missing or down. It returns the other
// swaps in the order that they are due.
func (r *Rollout) fillGaps(swaps []swap, p tempo) (due []swap) {
	for i, s := range swaps {
		switch {
		case s.old == nil:
			r.Waiting = append(r.Waiting, s.new)
		case i < p.partition:
		case s.old.Node == "" || s.old.Unready && !p.ordered:
			r.Retire(s.old)
			r.Waiting = append(r.Waiting, s.new)
		default:
			due = append(due, s)
		}
	}
	if p.fromTop {
		slices.Reverse(due)
	}
	return due
}

func (r *Rollout) swapAll(due []swap, p tempo) {
	begun := map[string]*cluster.Pod{} // old pods that stay until their successors are ready
	for r.Yield() == nil {
		placed := len(r.Updated)
		r.Schedule()
		room := p.width - (len(r.Updated) - placed + len(r.Waiting))
		if p.ordered && room < p.width {
			room = 0
		}
		room = min(room, len(due))
		if room > 0 {
			for _, s := range due[:room] {
				r.Waiting = append(r.Waiting, s.new)
				if p.surges {
					begun[s.new.Path()] = s.old
				} else {
					r.Retire(s.old)
				}
			}
			due = due[room:]
			if p.ordered { // deleted from the top, and created from the bottom
				slices.Reverse(r.Waiting)
			}
			r.Schedule()
		}
		if !r.EndStep() {
			return
		}
		for _, pod := range r.Updated[placed:] {
			if old := begun[pod.Path]; old != nil {
				r.Retire(old)
			}
		}
	}
}

// pair returns in order the pods that the controller wants, each with the one that
// it has, and the pods that it no longer wants at all.
func (r *Rollout) pair(object manifest.Object) (swaps []swap, surplus []*cluster.Pod, err error) {
	emptied, places := r.Fork.Freeze().Fork(), map[string]*cluster.Pod{}
	for _, pod := range r.Old {
		place := pod.Path
		if TraitsOf(manifest.KindOf(object)).PerNode {
			place = cmp.Or(pod.Node, strings.Join(rules.PinnedNodes(r.object(pod)), " "))
		}
		if places[place] != nil {
			surplus = append(surplus, places[place])
		}
		places[place] = pod
		emptied.DeletePod(pod.Path)
	}
	wanted, _, err := Expand(emptied, []Subject{{Object: object}}, nil)
	for _, pod := range wanted {
		place := pod.Path()
		if TraitsOf(manifest.KindOf(object)).PerNode {
			place = strings.Join(rules.PinnedNodes(pod.Template), " ")
			if place == "" { // the template is not valid, so no old pod goes
				return []swap{{new: pod}}, nil, nil
			}
			for r.Fork.View().Pod(pod.Path()) != nil {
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
