package rules

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
	"github.com/berthproject/berth/engine/internal/versions"
)

// demand is a pod's request for one scored resource, beside the nodes' columns.
type demand struct {
	kernels.Demand
	name   corev1.ResourceName
	weight int64
	// assumed counts what pods that request none are assumed to use.
	assumed bool

	has, uses cow.Column[int64]
}

func (d *demand) locate(s *cluster.Snapshot) {
	r := s.Resource(d.name)
	d.has, d.uses = r.Allocatable, r.Requested
	if d.assumed {
		d.uses = r.Assumed
	}
}

func (d *demand) lookAt(w int) { d.Allocatable, d.Requested = chunk(&d.has, w), chunk(&d.uses, w) }

// scored reports whether a resource counts in a pod's score. Extended resources
// and huge pages count only for pods that ask for them.
func scored(name corev1.ResourceName, amount int64) bool {
	return amount > 0 || name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

// scoreAllocation is NodeResourcesFit's score.
func scoreAllocation(p *Plan) *scorer {
	shape := p.shape
	if p.pod.Spec.Resources != nil { // this score alone overlooks pod-level requests
		bare := *p.pod
		bare.Spec.Resources = nil
		shape = p.s.ShapeOf(&bare)
	}
	sc := &scorer{load: p.profile.allocation, demands: make([]demand, 0, len(p.profile.ScoredResources))}
	for _, r := range p.profile.ScoredResources {
		d := demand{Demand: kernels.Demand{Amount: shape.Requests.Of(r.Name)}, name: r.Name, weight: r.Weight}
		switch r.Name {
		case corev1.ResourceCPU:
			d.Amount, d.assumed = shape.Assumed.CPU, true
		case corev1.ResourceMemory:
			d.Amount, d.assumed = shape.Assumed.Memory, true
		}
		if scored(d.name, d.Amount) {
			sc.demands = append(sc.demands, d)
		}
	}
	if d := sc.demands; len(d) == 2 && d[0].weight == d[1].weight && p.profile.Strategy == LeastAllocated {
		sc.load = tuned(kernels.LeastOfTwo, sc.load)
		if d[0].weight > 0 && areCPUAndMemory(d) {
			sc.byRoom = roomLeast
		}
	}
	return sc
}

func areCPUAndMemory(d []demand) bool {
	return len(d) == 2 && d[0].name == corev1.ResourceCPU && d[1].name == corev1.ResourceMemory
}

type loadScore = func(demands []demand, lanes uint64, weight int64, out *kernels.Lane)

// tuned runs a kernel for two resources, and the general loop on what it leaves.
func tuned(kernel func(x, y *kernels.Demand, lanes uint64, weight int64, out *kernels.Lane) uint64, general loadScore) loadScore {
	return func(demands []demand, lanes uint64, weight int64, out *kernels.Lane) {
		if rest := kernel(&demands[0].Demand, &demands[1].Demand, lanes, weight, out); rest != 0 {
			general(demands, rest, weight, out)
		}
	}
}

// allocation is the weighted mean, over resources, of the share that would be
// left, or used, or of a curve of that.
func (p *Profile) allocation(demands []demand, lanes uint64, weight int64, out *kernels.Lane) {
	for ; lanes != 0; lanes &= lanes - 1 {
		i := kernels.Lowest(lanes)
		var sum, weights int64
		for j := range demands {
			d := &demands[j]
			capacity, used := d.Allocatable[i], d.Requested[i]+d.Amount
			var score int64
			switch {
			case capacity == 0:
				continue
			case p.Strategy == LeastAllocated:
				score = max(capacity-used, 0) * maxScore / capacity
			case p.Strategy == MostAllocated:
				score = percent(used, capacity)
			default:
				score = p.Curve.at(percent(used, capacity))
				if score == 0 {
					continue // a zero does not drag down this strategy's mean
				}
			}
			sum, weights = sum+d.weight*score, weights+d.weight
		}
		if p.Strategy == RequestedToCapacityRatio { // and this one rounds to nearest
			sum, weights = 2*sum+weights, 2*weights
		}
		if weights > 0 {
			out[i] += weight * (sum / weights)
		}
	}
}

// scoreBalance has nothing to say about a pod that requests nothing.
func scoreBalance(p *Plan) *scorer {
	general, kernel := balanceByChange, kernels.BalanceOfTwo
	if !p.version.Has(versions.BalanceByChange) {
		general, kernel = balanceByResult, kernels.EvennessOfTwo
	}
	sc := &scorer{load: general, demands: make([]demand, 0, len(p.profile.BalancedResources))}
	var total int64
	for _, name := range p.profile.BalancedResources {
		if amount := p.shape.Requests.Of(name); scored(name, amount) {
			sc.demands = append(sc.demands, demand{Demand: kernels.Demand{Amount: amount}, name: name})
			total += amount
		}
	}
	if total == 0 {
		return nil
	}
	if len(sc.demands) == 2 {
		sc.load = tuned(kernel, general)
	}
	if areCPUAndMemory(sc.demands) && p.version.Has(versions.BalanceByChange) {
		sc.byRoom = roomBalance
	}
	return sc
}

// balanceByChange favours the node whose resources the pod would even out the most: 75
// if it makes no difference, and from 50 to 100 otherwise.
func balanceByChange(demands []demand, lanes uint64, weight int64, out *kernels.Lane) {
	shares := make([]float64, 0, 8)
	for ; lanes != 0; lanes &= lanes - 1 {
		i := kernels.Lowest(lanes)
		change := evenness(appendShares(shares, demands, i, 1)) - evenness(appendShares(shares, demands, i, 0))
		out[i] += weight * (maxScore/2 + (maxScore/2+change)/2)
	}
}

// balanceByResult favours the node whose resources would be the most even with the pod.
func balanceByResult(demands []demand, lanes uint64, weight int64, out *kernels.Lane) {
	shares := make([]float64, 0, 8)
	for ; lanes != 0; lanes &= lanes - 1 {
		i := kernels.Lowest(lanes)
		out[i] += weight * evenness(appendShares(shares, demands, i, 1))
	}
}

// appendShares appends how much of each resource one lane would use with some more pods.
func appendShares(shares []float64, demands []demand, i int, pods int64) []float64 {
	for j := range demands {
		d := &demands[j]
		if capacity := float64(d.Allocatable[i]); capacity > 0 {
			shares = append(shares, min(float64(d.Requested[i]+pods*d.Amount)/capacity, 1))
		}
	}
	return shares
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
