package supply

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// Refusals says of each NodePool why it makes no node for a pod, the nearest to doing so first.
func (m *Market) Refusals(w Want) []words.Text {
	type refusal struct {
		distance int
		words.Text
	}
	refusals := make([]refusal, len(m.Pools))
	for i, p := range m.Pools {
		distance, why := m.refusal(w, p)
		refusals[i] = refusal{distance, words.Say("%s: %s", p, why)}
	}
	slices.SortStableFunc(refusals, func(a, b refusal) int { return a.distance - b.distance })
	return words.Each(refusals, func(r refusal) words.Text { return r.Text })
}

func (m *Market) refusal(w Want, p *Pool) (distance int, why words.Text) {
	const near, middling, far = 0, 1, 100
	size, shelves := m.SizeOf(w), m.Welcoming(w, AsItIs)
	holding := slices.Collect(Holding(shelves, p, size))
	var largest *Offer
	for o := range Holding(shelves, p, nil) {
		if largest == nil || shortfall(o, size) < shortfall(largest, size) {
			largest = o
		}
	}
	switch {
	case !p.Halted.Empty():
		return far, p.Halted
	case len(holding) > 0 && !p.Flexible(slices.Values(holding)):
		return near, words.Say("too few instance types suit the pod for its minValues")
	case len(holding) > 0 && !slices.ContainsFunc(holding, func(o *Offer) bool { return m.Allowance.Affords(o) > 0 }):
		return near, m.Allowance.Stops(holding[0])
	case len(holding) > 0:
		return near, words.Say("a node of it would not get the pod placed")
	case m.Guess(w, p, m.Allowance) != nil:
		return near, m.Unknown(p)
	case largest != nil:
		d := tightest(largest, size)
		if largest.Room[d] <= 0 && cluster.IsExtended(m.Dimensions[d]) {
			return middling, words.Say("none of its instance types that suit the pod has %s", words.Resource(m.Dimensions[d]))
		}
		room := cluster.Amount{Name: m.Dimensions[d], Value: largest.Room[d], Binary: m.Dimensions[d] == corev1.ResourceMemory}
		return middling, words.Say("the nearest of its instance types, %s, leaves %s %s for pods", words.Value(largest.machine.name), room, words.Resource(room.Name))
	case len(m.byPool[p]) == 0:
		return far, words.Say("no instance type that Berth knows meets its requirements")
	}
	plan := m.probes.plan(w, AsItIs)
	defer plan.Release()
	distance, why = far, words.Say("all its zones are down")
	for i, n := range m.probes.ids {
		if unmet := rules.Unmet(plan.Conditions(), n); m.Shelves[i].Pool == p && len(unmet) > 0 && middling+len(unmet) < distance {
			distance, why = middling+len(unmet), words.Say(`a new node would not meet "%s": %s`, unmet[0].Text, unmet[0].Fact(n))
		}
	}
	return distance, why
}

// Unknown says that a pool has instance types that Berth lacks.
func (m *Market) Unknown(p *Pool) words.Text {
	const few = 3
	names := m.unknownTypes(p)
	if names[0] == "" {
		return words.Say("it may make a node for the pod, of an instance type whose size or devices Berth does not know")
	}
	return words.Say("it may make a node for the pod, but Berth does not know the size of %s", words.List(words.Each(names[:min(len(names), few)], words.Value)))
}

// tightest returns the dimension in which an offer has the least of what a pod needs.
func tightest(o *Offer, size []int64) (worst int) {
	for d := range size {
		if cmp.Less(float64(size[worst])/float64(o.Room[worst]+1), float64(size[d])/float64(o.Room[d]+1)) {
			worst = d
		}
	}
	return worst
}

func shortfall(o *Offer, size []int64) float64 {
	d := tightest(o, size)
	return float64(size[d]) / float64(o.Room[d]+1)
}
