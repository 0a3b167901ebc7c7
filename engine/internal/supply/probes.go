package supply

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/rules"
)

// probes are one node of each shelf, in a copy of the cluster, for the scheduler's own rules to judge.
type probes struct {
	s        *cluster.Snapshot
	ids      []cluster.NodeID // by shelf
	all      cluster.NodeSet
	profiles map[probeProfile]*rules.Profile
}

type probeProfile struct {
	*rules.Profile
	Outlook
}

// Outlook is which of a pod's rules count.
type Outlook int

// The outlooks. In none does a node's size count.
const (
	AsItIs   Outlook = iota
	Alone            // spread and pod affinity are set aside, as other new pods will change what they allow
	Tolerant         // and taints too
)

func (m *Market) probe(shelves []*Shelf) *probes {
	fork, p := m.s.Fork(), &probes{profiles: map[probeProfile]*rules.Profile{}}
	for _, shelf := range shelves {
		node, model := m.describe(shelf.Offers[0])
		name := shelf.daemons.For(m.s, node, model).AddProbe(fork)
		n, _ := fork.View().NodeNamed(name)
		p.ids = append(p.ids, n)
	}
	p.s = fork.Freeze()
	p.all = p.s.NewSet()
	for _, n := range p.ids {
		p.all.Add(n)
	}
	return p
}

// plan must be released.
func (p *probes) plan(w Want, how Outlook) *rules.Plan {
	key := probeProfile{w.Profile, how}
	if p.profiles[key] == nil {
		aside := []rules.Rule{rules.NodeResourcesFit, rules.PodTopologySpread, rules.InterPodAffinity, rules.TaintToleration}
		p.profiles[key] = w.Profile.Without(aside[:[...]int{AsItIs: 1, Alone: 3, Tolerant: 4}[how]]...)
	}
	plan := rules.Compile(p.s, p.profiles[key], w.Pod, w.Shape)
	plan.Filter("", p.all)
	return plan
}

// Welcoming returns the shelves whose nodes a pod could run on, were they large enough.
func (m *Market) Welcoming(w Want, how Outlook) (shelves []*Shelf) {
	if m.probes == nil {
		m.probes = m.probe(m.Shelves)
	}
	plan := m.probes.plan(w, how)
	defer plan.Release()
	for i, n := range m.probes.ids {
		if plan.Feasible().Has(n) {
			shelves = append(shelves, m.Shelves[i])
		}
	}
	return shelves
}

// Holding yields the offers of some shelves, and of one pool, that have room for so much.
func Holding(shelves []*Shelf, pool *Pool, size []int64) func(yield func(*Offer) bool) {
	return func(yield func(*Offer) bool) {
		for _, shelf := range shelves {
			for i := 0; shelf.Pool == pool && i < len(shelf.Offers); i++ {
				if shelf.Offers[i].Holds(size) && !yield(shelf.Offers[i]) {
					return
				}
			}
		}
	}
}

// Choices returns the cheapest offer of each shelf that holds a pod by itself, and that an
// allowance, which may be nil, affords. Heavier pools come first, and then lower prices.
func (m *Market) Choices(w Want, how Outlook, allowance Allowance) (offers []*Offer) {
	size, shelves, flexible := m.SizeOf(w), m.Welcoming(w, how), map[*Pool]bool{}
	for d, name := range m.Dimensions {
		if devices.ClassFor(m.s, name) != nil { // slices may provide it, and no offer counts those
			size[d] = 0
		}
	}
	for _, shelf := range shelves {
		if _, known := flexible[shelf.Pool]; !known {
			flexible[shelf.Pool] = shelf.Offers[0].node != nil || shelf.Pool.Flexible(Holding(shelves, shelf.Pool, size))
		}
		i := slices.IndexFunc(shelf.Offers, func(o *Offer) bool { return o.Holds(size) && o.Most > 0 && allowance.Affords(o) > 0 })
		if i >= 0 && flexible[shelf.Pool] {
			offers = append(offers, shelf.Offers[i])
		}
	}
	slices.SortStableFunc(offers, func(a, b *Offer) int { return cmp.Or(b.Pool.Weight-a.Pool.Weight, cmp.Compare(a.Price, b.Price)) })
	return offers
}

// Retyped returns a node as it would be with another instance type.
func Retyped(s *cluster.Snapshot, catalog *Catalog, node *corev1.Node, instanceType string) (retyped *corev1.Node, twin string, known bool) {
	machines := machinesOf(s, catalog, node.Labels[NodePoolLabel])
	i := slices.IndexFunc(machines, func(m *machine) bool { return m.name == instanceType })
	if i < 0 {
		return nil, "", false
	}
	retyped = node.DeepCopy()
	delete(retyped.Annotations, PriceAnnotation)
	retyped.Status.Capacity, retyped.Status.Allocatable = listOf(machines[i].capacity), listOf(machines[i].allocatable)
	labels := map[string]string{corev1.LabelInstanceTypeStable: instanceType}
	for key, value := range node.Labels {
		if isOfMachine(canonical(key)) {
			value = machines[i].labels[canonical(key)]
		}
		if value != "" || node.Labels[key] == "" {
			labels[key] = value
		}
	}
	retyped.Labels = labels
	return retyped, machines[i].twin, true
}
