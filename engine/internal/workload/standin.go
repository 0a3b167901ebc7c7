package workload

import "github.com/berthproject/berth/engine/manifest"

// standIn is the loop of a controller that the inventory lacks. It is taken to replace
// each pod with a copy.
type standIn struct {
	*flock
	traits Traits
	held   []*Member // their names are still taken
}

// StandIn returns the loop for an owner of pods that is not in the inventory.
func StandIn(stage Stage, owner manifest.Key) Loop {
	return &standIn{flock: newFlock(stage, owner, new(deletionOrder)), traits: TraitsOf(owner.Kind)}
}

func (l *standIn) successor(m *Member) Pod { return l.stage.Memo().like(l.stage.View(), m.Pod, nil) }

func (l *standIn) Sync() bool {
	vacant := l.vacant
	l.vacant = nil
	for _, m := range vacant {
		switch {
		case l.traits.PerNode:
		case l.traits.Named && m.State == Terminating:
			l.held = append(l.held, m)
		default:
			l.vacant = append(l.vacant, m)
		}
	}
	l.resize(l.live+len(l.vacant), l.successor)
	return false
}

func (l *standIn) Withheld() (pods []Pod) {
	for _, m := range l.held {
		pods = append(pods, withhold(1, []*Member{m}, l.successor(m), Lingering(m.Pod))...)
	}
	return pods
}

func (*standIn) Update(manifest.Object, bool) (bool, error) { return false, nil }
func (*standIn) Finish()                                    {}
