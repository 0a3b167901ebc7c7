package supply

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// Succession judges the nodes that take others' places, one after another.
type Succession struct {
	pools     Pools
	catalog   *Catalog
	allowance Allowance
	down      []label
}

// NewSuccession takes a catalogue that may be nil.
func NewSuccession(s *cluster.Snapshot, catalog *Catalog) *Succession {
	pools := PoolsOf(s)
	return &Succession{pools, catalog, allowanceOf(s, pools), downPlaces(s)}
}

// Renew gives a node the labels and taints that its NodePool now has.
func (n *Succession) Renew(node *corev1.Node) {
	if p := n.pools.Of(node.Labels); p != nil {
		maps.Copy(node.Labels, p.labels)
		node.Spec.Taints = slices.Clone(p.claim.Taints)
	}
}

// Outgrown returns a node's NodePool and a label, if the pool no longer allows the node's value of it.
func (n *Succession) Outgrown(node *corev1.Node) (p *Pool, key string) {
	if p = n.pools.Of(node.Labels); p != nil {
		for _, key := range slices.Sorted(maps.Keys(p.requirements)) {
			if value, labelled := node.Labels[key]; labelled && !p.requirements.allow(key, value, true) {
				return p, key
			}
		}
	}
	return nil, ""
}

// Down reports whether a node is in a place that has failed.
func (n *Succession) Down(node *corev1.Node) bool {
	return slices.ContainsFunc(n.down, func(place label) bool { return node.Labels[place.key] == place.value })
}

// Replace charges the next node for the old, or says why it cannot be started.
func (n *Succession) Replace(old, next *corev1.Node) (whyNot words.Text) {
	zone, m := next.Labels[corev1.LabelTopologyZone], n.catalog.machine(next.Labels[corev1.LabelInstanceTypeStable])
	inZone := func(o offering) bool { return o.labels[corev1.LabelTopologyZone] == zone }
	retyped := m != nil && m.name != old.Labels[corev1.LabelInstanceTypeStable]
	o := &Offer{Pool: n.pools.Of(old.Labels), capacity: capacityOf(next)}
	switch {
	case n.Down(next):
		return words.Say("its zone has failed")
	case retyped && zone != "" && !slices.ContainsFunc(m.offerings, inZone):
		return words.Say("%s is not on sale in %s", words.Value(m.name), words.Value(zone))
	case o.Pool == nil:
		return words.Text{}
	case !o.Pool.Halted.Empty() && !o.Pool.Static:
		return words.Say("%s: %s", o.Pool, o.Pool.Halted)
	}
	rest := n.allowance.Without(n.pools, old)
	if rest.Affords(o) == 0 {
		return words.Say("%s: without the old node, %s", o.Pool, rest.Stops(o))
	}
	rest.Take(o, 1)
	n.allowance = rest
	return words.Text{}
}

// Leaving returns the nodes that an autoscaler has begun to remove.
func Leaving(s *cluster.Snapshot) (names []string) {
	for n := range s.AllNodes().All() {
		if node := s.Node(n); slices.ContainsFunc(node.Taints, cluster.IsLeaving) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}
