package workload

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// flock is the pods of one owner for which any pod is as good as another.
type flock struct {
	stage Stage
	owner manifest.Key
	order *deletionOrder // which its relatives share

	live, ready, lingering int

	made   []*Member
	vacant []*Member    // have gone, and have no successor yet
	model  *cluster.Pod // one that it has or had, once it is known
}

func newFlock(stage Stage, owner manifest.Key, order *deletionOrder) *flock {
	f, s := &flock{stage: stage, owner: owner, order: order}, stage.View()
	for _, shape := range s.ShapesOf(owner) {
		switch {
		case shape.Finished:
		case shape.Terminating:
			for n, pods := range s.NodesRunning(shape) {
				if Lingers(s, s.Node(n).Name) {
					f.lingering += int(pods)
				}
			}
		default:
			f.live, f.ready = f.live+int(s.Replicas(shape)), f.ready+s.Ready(shape)
		}
	}
	order.flocks = append(order.flocks, f)
	return f
}

// Changed implements Loop.
func (f *flock) Changed(m *Member, from State) {
	if from == Ready {
		f.ready--
	}
	switch m.State {
	case Ready:
		f.ready++
	case Terminating:
		f.live, f.lingering = f.live-1, f.lingering+1
	case Gone:
		f.live--
	}
	if m.vacates() {
		f.vacant = append(f.vacant, m)
	}
	if f.model == nil && m.Made == nil {
		f.model = m.Pod
	}
	f.order.changed(m)
}

// Members implements Loop.
func (f *flock) Members() (members []*Member) {
	for _, m := range f.made {
		if m.State == Asked {
			members = append(members, m)
		}
	}
	s := f.stage.View()
	for _, pod := range s.PodsOf(f.owner) {
		if StateOf(s, pod) != Gone {
			members = append(members, f.stage.Member(pod))
		}
	}
	return members
}

// like returns a pod for the owner, whose object may be nil, if it has had any.
func (f *flock) like(owner manifest.Object) (Pod, bool) {
	s := f.stage.View()
	if f.model == nil {
		pods := s.PodsOf(f.owner)
		if len(pods) == 0 {
			return Pod{}, false
		}
		f.model = pods[0]
	}
	return f.stage.Memo().like(s, f.model, owner), true
}

// resize makes or deletes pods until it has so many. next is given the pod to replace, or nil.
func (f *flock) resize(want int, next func(inPlaceOf *Member) Pod) {
	for want = min(want, f.live+2*MaxPods); f.live < want; { // the stage refuses long before
		var inPlaceOf *Member
		if len(f.vacant) > 0 {
			inPlaceOf, f.vacant = f.vacant[0], f.vacant[1:]
		}
		m := f.stage.Create(next(inPlaceOf), inPlaceOf)
		f.live, f.made = f.live+1, append(f.made, m)
		f.order.changed(m)
	}
	if f.live > want {
		for _, m := range f.order.first(f, f.live-want) {
			f.stage.Delete(m)
		}
	}
}

// lingerer returns a pod that cannot finish terminating, or nil.
func (f *flock) lingerer() *cluster.Pod {
	if f.lingering > 0 {
		for _, m := range f.Members() {
			if m.State == Terminating {
				return m.Pod
			}
		}
	}
	return nil
}

// withhold returns so many pods that an obstacle keeps from being made, the successors first.
func withhold(count int, vacant []*Member, like Pod, obstacle *Obstacle) []Pod {
	pods := make([]Pod, max(count, 0))
	for i := range pods {
		pods[i] = like
		pods[i].Obstacle = obstacle
		if i < len(vacant) {
			pods[i].Name = vacant[i].Name()
		}
	}
	return pods
}
