package supply

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
)

// mostVariants bounds the combinations of a pool's own labels, and of an offering's.
const mostVariants = 256

// machinesOf returns the catalogue's instance types, which may be nil, and the nodes'. A
// node knows better what is allocatable, and one of the same pool has the same kubelet.
func machinesOf(s *cluster.Snapshot, catalog *Catalog, pool string) []*machine {
	machines := map[string]*machine{}
	if catalog != nil {
		machines = maps.Clone(catalog.machines)
	}
	for _, from := range []*cluster.Snapshot{s, s.Observed()} { // a question may have removed the last of a type
		workers, own, types := Workers(from), from.NewSet(), from.Topology(corev1.LabelInstanceTypeStable)
		labelled(from, NodePoolLabel, pool).AddTo(own)
		for name, d := range types.Domains() {
			twin := cmp.Or(firstOf(from, types.Members(d), own), firstOf(from, types.Members(d), workers))
			if known := machines[name]; twin == nil || known != nil && known.twin != "" {
				continue
			}
			if node := cluster.Get[*corev1.Node](from, "", twin.Name); len(node.Status.Allocatable) > 0 {
				machines[name] = machineLike(node, machines[name])
			}
		}
	}
	return slices.SortedFunc(maps.Values(machines), func(a, b *machine) int { return strings.Compare(a.name, b.name) })
}

// machineLike takes a listing that may be nil.
func machineLike(node *corev1.Node, listed *machine) *machine {
	m := &machine{name: node.Labels[corev1.LabelInstanceTypeStable], twin: node.Name, capacity: capacityOf(node), allocatable: cluster.AmountsOf(node.Status.Allocatable)}
	m.labels = awsLabels(m.name, m.capacity)
	if system := node.Labels[corev1.LabelOSStable]; system != "" {
		m.systems = []string{system}
	}
	if listed != nil {
		maps.Copy(m.labels, listed.labels)
		m.offerings, m.systems = listed.offerings, union(slices.Clone(listed.systems), m.systems)
	}
	for key, value := range node.Labels {
		if isOfMachine(key) {
			m.labels[key] = value
		}
	}
	return m
}

// offersOf returns all that a NodePool may start.
func (m *Market) offersOf(p *Pool) (offers []*Offer, err error) {
	machines := machinesOf(m.s, m.catalog, p.Name)
	decided := m.decidedKeys(machines)
	variants, anywhere := m.variantsOf(p, decided), m.anywhere(p)
	var checked []string
	for key := range p.requirements {
		if decided[key] {
			checked = append(checked, key)
		}
	}
	systems := map[string]map[string]string{}
	for _, machine := range machines {
		if slices.ContainsFunc(checked, func(key string) bool { return isOfMachine(key) && !p.takes(machine, key) }) {
			continue
		}
		offerings := machine.offerings
		if offerings == nil {
			offerings = anywhere
		}
		for _, system := range m.systemsOf(p, machine) {
			if systems[system] == nil {
				systems[system] = map[string]string{corev1.LabelOSStable: system}
			}
			for _, sold := range offerings {
				o := Offer{Pool: p, Price: sold.price, Priced: sold.priced, Most: limit.NewNodes, capacity: machine.capacity, allocatable: machine.allocatable, machine: machine}
				o.layers = [...]map[string]string{sold.labels, m.zoneLabels(sold.labels[corev1.LabelTopologyZone]), machine.labels, systems[system], nil}
				if !o.Priced {
					o.Price = o.Size()
				}
				if slices.ContainsFunc(checked, func(key string) bool { return !isOfMachine(key) && !p.takesOffer(&o, key) }) {
					continue
				}
				for _, own := range variants {
					o.layers[len(o.layers)-1] = own
					offers = append(offers, new(o))
				}
			}
		}
		if err := limit.Check(len(offers), limit.Offerings, "kinds of node that one NodePool allows"); err != nil {
			return nil, err
		}
	}
	return offers, nil
}

func (p *Pool) takes(m *machine, key string) bool {
	value, labelled := m.labels[key]
	return p.requirements.allow(key, value, labelled)
}

func (p *Pool) takesOffer(o *Offer, key string) bool {
	value, labelled := o.Label(key)
	return p.requirements.allow(key, value, labelled)
}

// decidedKeys returns the labels that come with a machine or an offering. The rest are a pool's own to choose.
func (m *Market) decidedKeys(machines []*machine) map[string]bool {
	decided := map[string]bool{corev1.LabelOSStable: true, corev1.LabelTopologyZone: true, capacityTypeLabel: true, corev1.LabelInstanceTypeStable: true}
	note := func(labels map[string]string) {
		for key := range labels {
			decided[key] = true
		}
	}
	for _, machine := range machines {
		if note(machine.labels); len(machine.offerings) > 0 {
			note(machine.offerings[0].labels)
		}
	}
	for _, labels := range m.zones {
		note(labels)
	}
	return decided
}

// systemsOf returns the operating systems that a pool may put on a machine, and that pods can tell apart.
func (m *Market) systemsOf(p *Pool, machine *machine) (systems []string) {
	seen := map[string]bool{}
	all := machine.systems
	if len(all) == 0 {
		all = []string{"linux"}
	}
	for _, system := range all {
		if class := m.interests.classOf(corev1.LabelOSStable, system, true); p.requirements.allow(corev1.LabelOSStable, system, true) && !seen[class] {
			seen[class], systems = true, append(systems, system)
		}
	}
	return systems
}

// variantsOf returns a pool's own labels. Where a requirement leaves the value open, Karpenter
// gives each node the one that its pods ask for.
func (m *Market) variantsOf(p *Pool, decided map[string]bool) []map[string]string {
	variants := []map[string]string{p.labels}
	for _, key := range slices.Sorted(maps.Keys(p.requirements)) {
		_, fixed := p.labels[key]
		if decided[key] || isOfMachine(key) && p.requirements.allow(key, "", false) {
			continue
		}
		if isOfMachine(key) {
			if strings.Contains(key, "gpu") || strings.Contains(key, "accelerator") {
				return nil // no machine that is known has any
			}
			m.assume(words.Say("%s asks for %s, which Berth does not know of any instance type and takes to be met", p, words.Key(key)))
		}
		var values []string
		seen := map[string]bool{}
		for _, value := range slices.Concat(p.requirements.candidates(key), m.interests.asked.candidates(key), []string{"other"}) {
			class := m.interests.classOf(key, value, true)
			if p.requirements.allow(key, value, true) && !seen[class] && len(variants)*(len(values)+1) <= mostVariants {
				seen[class], values = true, append(values, value)
			}
		}
		if values == nil && (fixed || !p.requirements.allow(key, "", false)) {
			return nil
		} else if values != nil {
			variants = vary(variants, key, values)
		}
	}
	return variants
}
