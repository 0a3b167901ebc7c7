package devices

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Answer is what becomes of a demand on one node.
type Answer struct {
	Fate Fate
	// Doubtful says that the search is too long: for Berth if the claims are Met, which is then
	// only supposed, and otherwise perhaps for kube-scheduler, which gives up on the pod.
	Doubtful bool
	// Score adds up how early the chosen alternatives are.
	Score int32
}

// Fate says whether a node can meet some claims.
type Fate int8

// The fates.
const (
	Met Fate = iota
	Unmet
	// InvalidPool is Unmet on a node that has a pool which the allocator will not use.
	InvalidPool
	// Fault is an error, after which kube-scheduler tries no other node.
	Fault
)

// walk is a search of plain pools. It tries devices in the allocator's order, and so finds
// what that would.
type walk struct {
	stands []stand
	needs  []int // by option: how many devices it takes, or 0 if the node has too few
	picks  []pick
	steps  int
}

type pick struct {
	*Option
	stand, device int
}

const (
	// longestWalk is when the allocator takes over, whose answers are shared.
	longestWalk = 500
	// The allocator does not count: it tries every subset of too few devices. With more
	// than mostTried of them, that nears kube-scheduler's ten seconds.
	mostTried = 20
)

// On judges a node.
func (d *Demand) On(n cluster.NodeID) Answer {
	d.gather(n)
	if answer, settled := d.settle(d.counted); settled {
		return answer
	}
	return d.recall(n)
}

// settle judges the stands without the allocator, if it can.
func (d *Demand) settle(byCount bool) (answer Answer, settled bool) {
	if d.subtle {
		return answer, false
	}
	for i := range d.stands {
		if st := &d.stands[i]; st.Pool != cluster.Plain || st.tooDear || !st.broken.Empty() || !st.Shared.Empty() {
			return answer, false
		}
	}
	most, claim := 0, 0 // the devices that one claim may take
	for i := range d.Requests {
		r, largest, possible := &d.Requests[i], 0, false
		for _, o := range r.Options {
			need, free := d.count(o)
			if largest, d.needs[o.id] = max(largest, need), need; free < need {
				d.needs[o.id], answer.Doubtful = 0, answer.Doubtful || !possible && !o.All() && free > mostTried
			}
			if !possible && d.needs[o.id] > 0 {
				possible, answer.Score = true, o.score
			}
		}
		if r.Claim != claim {
			most, claim = 0, r.Claim
		}
		if most += largest; most > resourcev1.AllocationResultsMaxSize {
			return Answer{}, false
		}
		if !possible {
			answer.Fate = Unmet
		}
	}
	switch {
	case answer.Fate == Unmet:
		return Answer{Fate: Unmet, Doubtful: answer.Doubtful}, true
	case byCount:
		return answer, true
	}
	d.picks, d.steps, answer.Score = d.picks[:0], 0, 0
	if !d.fill(0) {
		return Answer{Fate: Unmet}, d.steps <= longestWalk
	}
	for i, p := range d.picks {
		if i == 0 || p.Option != d.picks[i-1].Option {
			answer.Score += p.score
		}
	}
	return answer, true
}

// count returns how many devices an option takes, and how many it could have.
func (d *Demand) count(o *Option) (need, free int) {
	all := o.All()
	for i := range d.stands {
		st := &d.stands[i]
		if free += st.usable[o.id].Without(st.Taken).Len(); all {
			need += st.selected[o.id].Len()
		}
	}
	if !all {
		need = int(o.Count)
	}
	return need, free
}

// fill meets the requests from one on.
func (d *Demand) fill(request int) bool {
	return request == len(d.Requests) || slices.ContainsFunc(d.Requests[request].Options, func(o *Option) bool {
		return d.needs[o.id] > 0 && d.take(request, o, d.needs[o.id], 0, 0)
	})
}

// take picks so many more devices for an option, from a place on, and then fills the rest.
func (d *Demand) take(request int, o *Option, more, at, from int) bool {
	if more == 0 {
		return d.fill(request + 1)
	}
	for ; at < len(d.stands); at, from = at+1, 0 {
		st := &d.stands[at]
		for left := st.usable[o.id].Without(st.Taken).Without(st.picked); !left.Empty(); {
			p := pick{o, at, left.First()}
			if left.Set(p.device, false); p.device < from || !d.agrees(p) {
				continue
			}
			if d.steps++; d.steps > longestWalk {
				return false
			}
			st.picked.Set(p.device, true)
			if d.picks = append(d.picks, p); d.take(request, o, more-1, at, p.device+1) {
				return true
			}
			st.picked.Set(p.device, false)
			d.picks = d.picks[:len(d.picks)-1]
		}
	}
	return false
}

// agrees reports whether a device has the attributes of those that it must match.
func (d *Demand) agrees(p pick) bool {
	for _, c := range p.constraints {
		value := d.stands[p.stand].values[c][p.device]
		first := slices.IndexFunc(d.picks, func(other pick) bool { return slices.Contains(other.constraints, c) })
		if value == 0 || first >= 0 && value != d.stands[d.picks[first].stand].values[c][d.picks[first].device] {
			return false
		}
	}
	return true
}

// Allocate returns what each claim gets on a node where they are Met, or nil if the search is too long.
func (d *Demand) Allocate(n cluster.NodeID) []resourcev1.AllocationResult {
	d.gather(n)
	answer, settled := d.settle(false)
	if !settled || answer.Fate != Met || slices.ContainsFunc(d.picks, func(p pick) bool { return d.stands[p.stand].roams }) {
		if !settled && d.recall(n).Doubtful {
			return nil
		}
		d.Renew()
		results, _ := d.ask(n, d.claims) // On has told of any error
		return results
	}
	results, here := make([]resourcev1.AllocationResult, len(d.claims)), &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{d.s.Node(n).Name}}},
	}}}
	for _, p := range d.picks {
		spec, result := &d.stands[p.stand].Spec, &results[p.claim]
		result.NodeSelector, result.Devices.Results = here, append(result.Devices.Results, resourcev1.DeviceRequestAllocationResult{
			Request: p.Name, Driver: spec.Driver, Pool: spec.Pool.Name, Device: spec.Devices[p.device].Name, Tolerations: p.Tolerations,
		})
	}
	return results
}
