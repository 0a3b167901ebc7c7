package supply

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// unknownTypes returns the instance types that a pool allows and Berth does not know. If
// the pool names none, there is one with no name.
func (m *Market) unknownTypes(p *Pool) []string {
	names, confined := p.requirements.listed(corev1.LabelInstanceTypeStable)
	if !confined {
		return []string{""}
	}
	known := m.s.Observed().Topology(corev1.LabelInstanceTypeStable)
	return slices.DeleteFunc(names, func(name string) bool { return known.Named(name) != cluster.NoDomain })
}

// Guess returns a node that a pool may be able to start for a pod, of a type that Berth knows
// nothing of, or nil. It is no node to buy: it only shows that a no would be unfounded.
func (m *Market) Guess(w Want, p *Pool, allowance Allowance) *Offer {
	wantsDevice := slices.ContainsFunc(w.Shape.Requests, func(a cluster.Amount) bool { return cluster.IsExtended(a.Name) })
	if !p.Halted.Empty() || m.catalog != nil && (!m.catalog.rough || !wantsDevice) {
		return nil
	}
	selector, alternatives := nodeTerms(&w.Pod.Spec)
	if alternatives == nil {
		alternatives = []corev1.NodeSelectorTerm{{}}
	}
	for _, name := range m.unknownTypes(p) {
		for _, term := range alternatives {
			both := requirements{}
			for _, own := range p.requirements {
				both.add(own...)
			}
			both.addTerm(selector)
			both.addTerm(term)
			if machine := m.imagine(name, both, w.Shape.Requests); machine != nil {
				if o := m.guessAt(w, p, machine, allowance); o != nil {
					return o
				}
			}
		}
	}
	return nil
}

// imagine returns a machine whose labels meet some requirements, or nil if they rule out
// every one that Berth does not know, or that is large enough.
func (m *Market) imagine(name string, all requirements, requests cluster.Amounts) *machine {
	imagined := &machine{name: name, labels: awsLabels(name, nil)}
	maps.DeleteFunc(imagined.labels, func(_, value string) bool { return value == "0" }) // its size is not known
	if name != "" {
		imagined.labels[corev1.LabelInstanceTypeStable] = name
	}
	types := m.s.Observed().Topology(corev1.LabelInstanceTypeStable)
	for key := range all {
		if value, labelled := imagined.labels[key]; !isOfMachine(key) || all.allow(key, value, labelled) {
			continue
		} else if labelled {
			return nil
		}
		least := int64(0)
		if strings.HasSuffix(key, "-cpu") {
			least = requests.Of(corev1.ResourceCPU)/1000 + 1
		} else if strings.HasSuffix(key, "/instance-memory") {
			least = requests.Of(corev1.ResourceMemory)>>20 + 1
		}
		values := append(all.candidates(key), strconv.FormatInt(least, 10), "amd64")
		i := slices.IndexFunc(values, func(value string) bool {
			size, err := strconv.ParseInt(value, 10, 64)
			return all.allow(key, value, true) && (err != nil || size >= least) && (key != corev1.LabelInstanceTypeStable || types.Named(value) == cluster.NoDomain)
		})
		if i < 0 {
			return nil
		}
		imagined.labels[key] = values[i]
	}
	return imagined
}

// guessAt looks for a zone and a capacity type in which the pod could run on a machine.
func (m *Market) guessAt(w Want, p *Pool, imagined *machine, allowance Allowance) *Offer {
	decided := m.decidedKeys(nil)
	for key := range p.requirements {
		decided[key] = decided[key] || isOfMachine(key)
	}
	imagined.systems = []string{"linux", "windows"}
	var shelves []*Shelf
	for _, system := range m.systemsOf(p, imagined) {
		for _, sold := range m.anywhere(p) {
			for _, own := range m.variantsOf(p, decided) {
				o := &Offer{Pool: p, Most: 1, Guess: true, machine: imagined}
				o.layers = [...]map[string]string{sold.labels, m.zoneLabels(sold.labels[corev1.LabelTopologyZone]), imagined.labels, {corev1.LabelOSStable: system}, own}
				if p.takesOffer(o, corev1.LabelTopologyZone) && p.takesOffer(o, capacityTypeLabel) && !m.isDown(o) && len(shelves) < mostVariants {
					shelf := m.newShelf(o)
					o.allocatable = shelf.daemons.With(m.s, w.Shape.Requests)
					o.capacity, o.Price, shelves = o.allocatable, SizeOf(o.allocatable), append(shelves, shelf)
					m.put(o, shelf)
				}
			}
		}
	}
	probes := m.probe(shelves)
	plan := probes.plan(w, AsItIs)
	defer plan.Release()
	for i, n := range probes.ids {
		if o := shelves[i].Offers[0]; plan.Feasible().Has(n) && allowance.Affords(o) > 0 {
			return o
		}
	}
	return nil
}
