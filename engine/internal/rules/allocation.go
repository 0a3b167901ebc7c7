package rules

import (
	"math"

	corev1 "k8s.io/api/core/v1"
)

// demand is a pod's request for one scored resource, beside one chunk of nodes.
type demand struct {
	name   corev1.ResourceName
	amount int64
	weight int64

	allocatable, requested *lane
}

// scored reports whether a resource counts in a pod's score. Extended resources
// and huge pages count only for pods that ask for them.
func scored(name corev1.ResourceName, amount int64) bool {
	return amount > 0 || name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

// lookAt points each demand at a chunk. With assumed set, CPU and memory include
// what pods that request none are assumed to use.
func (p *Plan) lookAt(demands []demand, w int, assumed bool) {
	for i := range demands {
		d := &demands[i]
		r := p.s.Resource(d.name)
		d.allocatable, d.requested = chunk(&r.Allocatable, w), chunk(&r.Requested, w)
		if assumed && (d.name == corev1.ResourceCPU || d.name == corev1.ResourceMemory) {
			d.requested = chunk(&r.Assumed, w)
		}
	}
}

// scoreAllocation is NodeResourcesFit's score: the weighted mean, over resources,
// of the share that would be left, or used, or of a curve of that.
func scoreAllocation(p *Plan) *scorer {
	var demands []demand
	for _, r := range p.profile.ScoredResources {
		amount := p.shape.Requests.Of(r.Name)
		switch r.Name {
		case corev1.ResourceCPU:
			amount = p.shape.Arriving.CPU
		case corev1.ResourceMemory:
			amount = p.shape.Arriving.Memory
		}
		if scored(r.Name, amount) {
			demands = append(demands, demand{name: r.Name, amount: amount, weight: r.Weight})
		}
	}
	strategy := p.profile.Strategy
	return &scorer{load: func(w int, lanes uint64, weight int64, out *lane) {
		p.lookAt(demands, w, true)
		for ; lanes != 0; lanes &= lanes - 1 {
			i := lowest(lanes)
			var sum, weights int64
			for j := range demands {
				d := &demands[j]
				capacity, used := d.allocatable[i], d.requested[i]+d.amount
				var score int64
				switch {
				case capacity == 0:
					continue
				case strategy == LeastAllocated:
					score = max(capacity-used, 0) * maxScore / capacity
				case strategy == MostAllocated:
					score = percent(used, capacity)
				default:
					if score = p.profile.Curve.at(percent(used, capacity)); score == 0 {
						continue // a zero does not drag down this strategy's mean
					}
				}
				sum, weights = sum+d.weight*score, weights+d.weight
			}
			if strategy == RequestedToCapacityRatio { // and this one rounds to nearest
				sum, weights = 2*sum+weights, 2*weights
			}
			if weights > 0 {
				out[i] += weight * (sum / weights)
			}
		}
	}}
}

// scoreBalance favours the node whose resources the pod would even out the most:
// 75 if it makes no difference, and from 50 to 100 otherwise.
func scoreBalance(p *Plan) *scorer {
	var demands []demand
	var total int64
	for _, name := range p.profile.BalancedResources {
		if amount := p.shape.Requests.Of(name); scored(name, amount) {
			demands = append(demands, demand{name: name, amount: amount})
			total += amount
		}
	}
	if total == 0 {
		return nil
	}
	shares := make([]float64, 2*len(demands))
	return &scorer{load: func(w int, lanes uint64, weight int64, out *lane) {
		p.lookAt(demands, w, false)
		for ; lanes != 0; lanes &= lanes - 1 {
			i := lowest(lanes)
			before, after := shares[:0], shares[len(demands):][:0]
			for j := range demands {
				d := &demands[j]
				if capacity := float64(d.allocatable[i]); capacity > 0 {
					before = append(before, min(float64(d.requested[i])/capacity, 1))
					after = append(after, min(float64(d.requested[i]+d.amount)/capacity, 1))
				}
			}
			out[i] += weight * (maxScore/2 + (maxScore/2+evenness(after)-evenness(before))/2)
		}
	}}
}

// evenness is 100 less the standard deviation of shares, in percent. The order
// of operations is kube-scheduler's, since the result is truncated.
func evenness(shares []float64) int64 {
	var deviation float64
	switch n := float64(len(shares)); {
	case n == 2:
		deviation = math.Abs(shares[0]-shares[1]) / 2
	case n > 2:
		var sum, squares float64
		for _, share := range shares {
			sum += share
		}
		for _, share := range shares {
			squares += float64((share - sum/n) * (share - sum/n)) // the conversion forbids fusing
		}
		deviation = math.Sqrt(squares / n)
	}
	return int64((1 - deviation) * maxScore)
}
