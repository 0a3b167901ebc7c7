package supply

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/words"
)

// Offer is a kind of node that can be added.
type Offer struct {
	Pool *Pool
	// Price is for comparing the offers of one market. If Priced it is for an hour, and
	// otherwise it follows from the size.
	Price  float64
	Priced bool
	// Most is how many there may be, limits aside.
	Most int
	// Room is what is left for pods once the daemons are there, by the market's Dimensions.
	Room []int64
	// Guess says that the instance type is not known, and is only taken to be large enough.
	Guess bool
	Shelf *Shelf

	capacity, allocatable cluster.Amounts
	// An offer copies a node, or else is made of a machine and some layers of labels, of which the first wins.
	node     *corev1.Node
	machine  *machine
	layers   [5]map[string]string
	template *nodetemplate.Template
}

// Label returns the value that a new node would have.
func (o *Offer) Label(key string) (value string, labelled bool) {
	if o.node != nil {
		value, labelled = o.node.Labels[key]
		return value, labelled
	}
	key = canonical(key)
	for _, layer := range o.layers {
		if value, labelled = layer[key]; labelled {
			break
		}
	}
	return value, labelled
}

// Holds reports whether an empty node has room for so much, by the market's Dimensions.
func (o *Offer) Holds(size []int64) bool {
	for d, amount := range size {
		if amount > 0 && amount > o.Room[d] {
			return false
		}
	}
	return true
}

// Copies reports whether it is of a template or a node group, and not of a NodePool's making.
func (o *Offer) Copies() bool { return o.node != nil }

// Familiar reports whether the cluster has such a machine already.
func (o *Offer) Familiar() bool { return o.node != nil || o.machine.twin != "" }

func (o *Offer) labels() map[string]string {
	if o.node != nil {
		return o.node.Labels
	}
	labels := map[string]string{}
	for _, layer := range slices.Backward(o.layers[:]) {
		maps.Copy(labels, layer)
	}
	for alias, key := range aliases {
		if value, labelled := labels[key]; labelled {
			labels[alias] = value
		}
	}
	return labels
}

// Template returns what makes an offer's nodes.
func (m *Market) Template(o *Offer) *nodetemplate.Template {
	if o.template == nil {
		node, model := m.describe(o)
		for i := 2; m.named[node.Name]; i++ {
			node.Name = strings.TrimSuffix(node.Name, "-"+strconv.Itoa(i-1)) + "-" + strconv.Itoa(i)
		}
		m.named[node.Name] = true
		o.template = o.Shelf.daemons.For(m.s, node, model)
	}
	return o.template
}

// describe returns a node of an offer, and what else to copy for it. One of a NodePool has
// the name of a node that is just like it, if there is one.
func (m *Market) describe(o *Offer) (*corev1.Node, nodetemplate.Model) {
	if o.node != nil {
		return new(*o.node), nodetemplate.Model{Twin: o.node.Name, Peer: o.node.Name}
	}
	labels := o.labels()
	zone := labels[corev1.LabelTopologyZone]
	for _, key := range storageZones {
		if _, asked := m.interests.aliased[key]; asked && zone != "" {
			labels[key] = zone
		}
	}
	parts := []string{o.Pool.Name, o.machine.name, zone, labels[capacityTypeLabel]}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: strings.ToLower(strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" || p == onDemand }), "-")), Labels: labels},
		Spec:       corev1.NodeSpec{Taints: o.Pool.claim.Taints},
		Status:     corev1.NodeStatus{Capacity: listOf(o.capacity), Allocatable: listOf(o.allocatable)},
	}
	model, alike := nodetemplate.Model{Twin: o.machine.twin}, m.s.AllNodes()
	if peer := firstOf(m.s, labelled(m.s, NodePoolLabel, o.Pool.Name), alike); peer != nil {
		model.Peer = peer.Name
	}
	for _, key := range []string{NodePoolLabel, corev1.LabelTopologyZone, capacityTypeLabel} {
		having := m.s.NewSet()
		labelled(m.s, key, labels[key]).AddTo(having)
		alike.Intersect(having)
	}
	if twin := firstOf(m.s, labelled(m.s, corev1.LabelInstanceTypeStable, o.machine.name), alike); twin != nil {
		node.Name, model = twin.Name, nodetemplate.Model{Twin: twin.Name, Peer: twin.Name}
	}
	model.Peer = cmp.Or(model.Peer, model.Twin)
	return node, model
}

func listOf(amounts cluster.Amounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, amount := range amounts {
		list[amount.Name] = *amount.Quantity()
	}
	return list
}

// Words describes a node of an offer, as in "of NodePool general: m6i.xlarge, spot, in eu-1a".
func (o *Offer) Words() words.Text {
	var parts []words.Text
	labels := o.labels()
	if name := labels[corev1.LabelInstanceTypeStable]; name != "" {
		parts = append(parts, words.Say("%s", words.Value(name)))
	}
	if capacityTypeOf(labels) == spot {
		parts = append(parts, words.Say(spot))
	}
	for _, amount := range o.allocatable {
		if amount.Name == corev1.ResourceCPU || amount.Name == corev1.ResourceMemory {
			parts = append(parts, words.Say("%s %s", amount, words.Resource(amount.Name)))
		}
	}
	if zone := labels[corev1.LabelTopologyZone]; zone != "" {
		parts = append(parts, words.Say("in %s", words.Value(zone)))
	}
	if o.Priced {
		parts = append(parts, words.Say("%.4g an hour", o.Price))
	}
	if o.node == nil {
		return words.Say("of %s (%s)", o.Pool, words.Join(parts, ", "))
	}
	return words.Say("like %s (%s)", words.Node(o.node.Name), words.Join(parts, ", "))
}

// Addition is some nodes of one template, called TEMPLATE-new-0 and so on.
type Addition struct {
	Template string
	Count    int
	Price    float64 // of one, by which it was chosen

	Pool, InstanceType, Zone, CapacityType string
	HourlyPrice                            float64 // of one; zero if it is not known
	// Manifest is the template as a Node, in JSON.
	Manifest string
}

// Addition describes some nodes of an offer.
func (m *Market) Addition(o *Offer, count int) Addition {
	node := *m.Template(o).Node
	node.APIVersion, node.Kind = "v1", "Node"
	text, _ := json.Marshal(&node) // a Node always encodes
	a := Addition{
		Template: node.Name, Count: count, Price: o.Price, Pool: o.Pool.Name, Manifest: string(text),
		InstanceType: node.Labels[corev1.LabelInstanceTypeStable], Zone: node.Labels[corev1.LabelTopologyZone], CapacityType: capacityTypeOf(node.Labels),
	}
	if o.Priced {
		a.HourlyPrice = o.Price
	}
	return a
}
