package supply

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/words"
)

// CheckTemplate refuses a node that could hold nothing.
func CheckTemplate(node *corev1.Node) error {
	if len(node.Status.Allocatable) == 0 {
		return words.Errorf("Node/%s has no status.allocatable, and so no room for any pod", node.Name)
	}
	return nil
}

// copyOf returns the offer of nodes like one, which is a template or is in the inventory.
func (m *Market) copyOf(node *corev1.Node) (o *Offer, err error) {
	if err := CheckTemplate(node); err != nil {
		return nil, err
	}
	o = &Offer{Pool: m.Pools.Of(node.Labels), Most: limit.NewNodes, node: nodetemplate.Afresh(m.s, node), machine: new(machine)}
	o.capacity, o.allocatable = capacityOf(o.node), cluster.AmountsOf(o.node.Status.Allocatable)
	if name := GroupOf(node.Labels); o.Pool == nil {
		if m.groups[name] == nil {
			m.groups[name] = &Pool{Name: name}
		}
		o.Pool = m.groups[name]
	}
	if o.Price, o.Priced, err = m.catalog.PriceOf(node); err != nil {
		return nil, err
	}
	if text, stated := node.Annotations[maxCountAnnotation]; stated {
		if o.Most, err = strconv.Atoi(text); err != nil || o.Most < 0 {
			return nil, words.Errorf("Node/%s: annotation %s is %q, not a whole number", node.Name, maxCountAnnotation, text)
		}
	}
	return o, nil
}

// kinds returns the first node, by name, of each kind that no NodePool accounts for. Nodes
// are of a kind if they share a group, a type, their taints, their size to about a percent,
// and all that the pods can tell of their labels. The control plane counts only if there is
// nothing else.
func (m *Market) kinds(but cluster.NodeSet) (nodes []*corev1.Node) {
	s, among := m.s, Workers(m.s)
	if among.Empty() {
		among = s.AllNodes()
		removeVirtual(s, among)
	}
	among.Subtract(but)
	for _, p := range m.Pools {
		for n := range labelled(s, NodePoolLabel, p.Name).Within(among) {
			if s.Node(n).Labels[corev1.LabelInstanceTypeStable] != "" || !p.Halted.Empty() { // one of no type can only be copied
				among.Remove(n)
			}
		}
	}
	marks := make(marks, 64*len(among))
	identity := slices.Concat(groupLabels, slices.Sorted(maps.Keys(spotLabels)), []string{corev1.LabelInstanceTypeStable, capacityTypeLabel})
	for _, key := range slices.Concat(identity, m.interests.keys, slices.Sorted(maps.Keys(m.interests.aliased))) {
		if key != corev1.LabelHostname {
			m.markByLabel(marks, among, key, slices.Contains(identity, key))
		}
	}
	number := uint64(0)
	for _, tainted := range s.Taints() {
		if number++; !nodetemplate.IsPassing(tainted.Taint) {
			for n := range tainted.Nodes.Within(among) {
				marks.mix(n, number<<32)
			}
		}
	}
	for _, r := range s.Resources() {
		last, size := int64(0), uint64(0)
		for n := range among.All() {
			if amount := r.Allocatable.Get(int(n)); amount != last {
				last, size = amount, uint64(math.Round(100*math.Log1p(float64(amount))))
			}
			marks.mix(n, size)
		}
	}
	first := map[uint64]string{}
	for n := range among.All() {
		if name, seen := first[marks[n]]; !seen || s.Node(n).Name < name {
			first[marks[n]] = s.Node(n).Name
		}
	}
	for _, name := range slices.SortedFunc(maps.Values(first), strings.Compare) {
		if node := cluster.Get[*corev1.Node](s, "", name); len(node.Status.Allocatable) > 0 { // it has no size until its kubelet reports
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// marks are hashes, by node, of all that has told nodes apart so far.
type marks []uint64

func (m marks) mix(n cluster.NodeID, value uint64) {
	mixed := (m[n] + value + 1) * 0x9e3779b97f4a7c15
	m[n] = mixed ^ mixed>>29
}

func (m *Market) markByLabel(marks marks, among cluster.NodeSet, key string, exact bool) {
	topology := m.s.Topology(key)
	if topology.Nodes.Empty() {
		return
	}
	numbers, classes := make([]uint64, topology.Limit()), map[string]uint64{m.interests.classOf(canonical(key), "", false): 0}
	for value, d := range topology.Domains() {
		class := "=" + value
		if !exact {
			class = m.interests.classOf(canonical(key), value, true)
		}
		if _, seen := classes[class]; !seen {
			classes[class] = uint64(len(classes))
		}
		numbers[d] = classes[class]
	}
	for n := range among.All() {
		marks.mix(n, numbers[topology.Of(n)])
	}
}
