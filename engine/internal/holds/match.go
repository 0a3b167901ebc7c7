// Package holds keeps reservations: it pairs pods with the holds that they claim,
// and keeps those pairs right as pods and nodes come and go. That a hold counts
// in decisions needs no code, since it is a pod.
package holds

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Annotation names the reservation that a pod draws on.
const Annotation = "berth/reservation"

// Pod is a pod that may claim a hold.
type Pod struct {
	Path        string // "namespace/name"
	Shape       *cluster.Shape
	Reservation string // the value of its Annotation
	// On, if not nil, says which nodes it may end up on.
	On func(node string) bool
}

// Match returns the hold that a pod has claimed or would claim, or nil.
func Match(s *cluster.Snapshot, pod Pod) *cluster.Pod {
	if !s.HasHolds() {
		return nil
	}
	hold := cmp.Or(s.HoldClaimedBy(pod.Path), pod.named(s))
	if pod.Reservation != "" && (hold == nil || hold.Hold.Claimant == "" && !pod.drawsOn(hold)) {
		hold = cmp.Or(pod.likest(s), hold)
	}
	return hold
}

func (p Pod) drawsOn(hold *cluster.Pod) bool {
	reservation, _ := hold.HeldBy()
	return reservation == p.Reservation
}

// named returns a free hold that was made for a pod of this name.
func (p Pod) named(s *cluster.Snapshot) (best *cluster.Pod) {
	rank := func(hold *cluster.Pod) int { return 2*oneIf(p.drawsOn(hold)) + oneIf(p.On != nil && p.On(hold.Node)) }
	for _, hold := range s.HoldsFor(p.Path) {
		if p.mayTake(hold) && (best == nil || rank(hold) > rank(best)) {
			best = hold
		}
	}
	return best
}

// likest returns the free hold of the pod's reservation that shares most labels
// with it, and of those the smallest: a reservation may be for several workloads.
func (p Pod) likest(s *cluster.Snapshot) (best *cluster.Pod) {
	var judged *cluster.Shape
	most := -1
	for _, hold := range s.HoldsOf(p.Shape.Namespace, p.Reservation) {
		if hold.Shape == judged || !p.mayTake(hold) {
			continue
		}
		shared := 0
		for key, value := range hold.Labels {
			shared += oneIf(p.Shape.Labels[key] == value)
		}
		judged = hold.Shape
		if shared > most || shared == most &&
			cmp.Or(cmp.Compare(hold.Assumed.CPU, best.Assumed.CPU), cmp.Compare(hold.Assumed.Memory, best.Assumed.Memory)) < 0 {
			best, most = hold, shared
		}
	}
	return best
}

// mayTake allows half as much CPU and memory again, for what webhooks add.
func (p Pod) mayTake(hold *cluster.Pod) bool {
	within := func(asked, held int64) bool { return asked-held <= held/2 }
	return hold.Hold.Claimant == "" && slices.Equal(p.Shape.DeviceClaims, hold.DeviceClaims) &&
		within(p.Shape.Assumed.CPU, hold.Assumed.CPU) && within(p.Shape.Assumed.Memory, hold.Assumed.Memory) &&
		!slices.ContainsFunc(p.Shape.Requests, func(a cluster.Amount) bool {
			ordinary := a.Name == corev1.ResourceCPU || a.Name == corev1.ResourceMemory || a.Name == corev1.ResourceEphemeralStorage
			return !ordinary && a.Value > hold.Requests.Of(a.Name)
		})
}

// Exchange returns the pod's hold if that is on one of its nodes, and otherwise
// one there that is as good, if any. Replicas are paired with holds before anyone
// knows where each will be bound.
func Exchange(s *cluster.Snapshot, pod Pod, hold *cluster.Pod) *cluster.Pod {
	if pod.On == nil || pod.On(hold.Node) || !pod.drawsOn(hold) || len(hold.Claims) > 0 {
		return hold
	}
	for _, twin := range s.HoldsOf(hold.Namespace, pod.Reservation) {
		if pod.On(twin.Node) && len(twin.Claims) == 0 && maps.Equal(twin.Labels, hold.Labels) && slices.Equal(twin.Requests, hold.Requests) &&
			slices.Equal(twin.DeviceClaims, hold.DeviceClaims) {
			return twin
		}
	}
	return hold
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
