package supply

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// nodeCount is the limit that counts nodes.
const nodeCount corev1.ResourceName = "nodes"

// disruptedTaint is on a node that Karpenter is taking away.
const disruptedTaint = "karpenter.sh/disrupted"

// Allowance is what is left of the limits of the pools that have any. Limits go by nodes'
// capacity, not by what is allocatable.
type Allowance map[*Pool]cluster.Amounts

func chargeOf(capacity cluster.Amounts, name corev1.ResourceName) int64 {
	if name == nodeCount {
		return 1
	}
	return capacity.Of(name)
}

// allowanceOf counts each pool's nodes, but for those that Karpenter is taking away. One
// node stands for all of its type.
func allowanceOf(s *cluster.Snapshot, pools Pools) Allowance {
	a, all := Allowance{}, s.AllNodes()
	for _, p := range pools {
		if len(p.limits) == 0 {
			continue
		}
		a[p] = slices.Clone(p.limits)
		counts, samples := map[string]int64{}, map[string]string{}
		for n := range labelled(s, NodePoolLabel, p.Name).Within(all) {
			node := s.Node(n)
			if node.Tainted(disruptedTaint) {
				continue
			}
			kind := node.Labels[corev1.LabelInstanceTypeStable]
			if kind == "" {
				kind = node.Name
			}
			counts[kind], samples[kind] = counts[kind]+1, max(samples[kind], node.Name)
		}
		for kind, count := range counts {
			a.charge(p, capacityOf(cluster.Get[*corev1.Node](s, "", samples[kind])), count)
		}
	}
	return a
}

// capacityOf takes what is allocatable for a node that was typed without a capacity.
func capacityOf(node *corev1.Node) cluster.Amounts {
	if len(node.Status.Capacity) == 0 {
		return cluster.AmountsOf(node.Status.Allocatable)
	}
	return cluster.AmountsOf(node.Status.Capacity)
}

func (a Allowance) charge(p *Pool, capacity cluster.Amounts, count int64) {
	for i, left := range a[p] {
		a[p][i].Value -= count * chargeOf(capacity, left.Name)
	}
}

// Clone returns a copy.
func (a Allowance) Clone() Allowance {
	clone := make(Allowance, len(a))
	for p, left := range a {
		clone[p] = slices.Clone(left)
	}
	return clone
}

// Without returns a copy in which a node no longer counts, as for Karpenter when it seeks that node's replacement.
func (a Allowance) Without(pools Pools, node *corev1.Node) Allowance {
	rest := a.Clone()
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == disruptedTaint }) {
		rest.charge(pools.Of(node.Labels), capacityOf(node), -1)
	}
	return rest
}

// Take charges some nodes.
func (a Allowance) Take(o *Offer, count int) { a.charge(o.Pool, o.capacity, int64(count)) }

// TakeLargest charges one node that may yet be any of some offers of one pool.
func (a Allowance) TakeLargest(p *Pool, offers func(yield func(*Offer) bool)) {
	for i, left := range a[p] {
		var most int64
		for o := range offers {
			most = max(most, chargeOf(o.capacity, left.Name))
		}
		a[p][i].Value -= most
	}
}

// Affords returns how many more nodes of an offer there may be.
func (a Allowance) Affords(o *Offer) int {
	most := int64(math.MaxInt32)
	for _, left := range a[o.Pool] {
		switch charge := chargeOf(o.capacity, left.Name); {
		case charge > left.Value:
			return 0
		case charge > 0:
			most = min(most, left.Value/charge)
		}
	}
	return int(most)
}

// Overdrawn reports whether more has been taken of some pool than another allowance had left.
func (a Allowance) Overdrawn(before Allowance) bool {
	for p, amounts := range a {
		for i, left := range amounts {
			if left.Value < min(before[p][i].Value, 0) {
				return true
			}
		}
	}
	return false
}

// Needed returns the limits that one more node of an offer would pass, at the values that would allow it.
func (a Allowance) Needed(o *Offer) (needed cluster.Amounts) {
	for i, left := range a[o.Pool] {
		if short := chargeOf(o.capacity, left.Name) - left.Value; short > 0 {
			needed = append(needed, left.With(o.Pool.limits[i].Value+short))
		}
	}
	return needed
}

// Stops says which limit keeps an offer from being bought.
func (a Allowance) Stops(o *Offer) words.Text {
	for i, left := range a[o.Pool] {
		if limit := o.Pool.limits[i]; chargeOf(o.capacity, left.Name) > left.Value {
			return words.Say("it has used %s of its limit of %s %s", left.With(limit.Value-left.Value), limit, words.Resource(left.Name))
		}
	}
	return words.Text{}
}
