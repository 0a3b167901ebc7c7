package workload

import (
	"cmp"

	"github.com/berthproject/berth/engine/manifest"
)

// standIn is the loop of a controller that the inventory lacks. It is taken to replace
// each pod with a copy.
type standIn struct {
	*flock
	traits Traits
	held   []*Member // they get no successor
	// ends returns nil unless the loss of a pod is the end of its workload.
	ends func(*Member) *Obstacle
}

// StandIn returns the loop for an owner of pods that is not in the inventory.
func StandIn(stage Stage, owner manifest.Key) Loop { return newStandIn(stage, owner) }

func newStandIn(stage Stage, owner manifest.Key) *standIn {
	return &standIn{flock: newFlock(stage, owner, new(deletionOrder)), traits: TraitsOf(owner.Kind), ends: func(*Member) *Obstacle { return nil }}
}

func (l *standIn) successor(m *Member) Pod { return l.stage.Memo().like(l.stage.View(), m.Pod, nil) }

func (l *standIn) Sync() bool {
	vacant := l.vacant
	l.vacant = nil
	for _, m := range vacant {
		switch {
		case l.traits.PerNode:
		case l.traits.Named && m.State == Terminating, l.ends(m) != nil:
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
		pods = append(pods, withhold(1, []*Member{m}, l.successor(m), cmp.Or(l.ends(m), Lingering(m.Pod)))...)
	}
	return pods
}

func (*standIn) Update(manifest.Object, bool) (bool, error) { return false, nil }
func (*standIn) Finish()                                    {}
