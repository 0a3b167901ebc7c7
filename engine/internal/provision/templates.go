package provision

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/words"
)

// The annotations of a template.
const (
	priceAnnotation    = "berth/price"
	maxCountAnnotation = "berth/max-count"
)

// maxPrice keeps the sum of any plan finite.
const maxPrice = 1e15

// template is a kind of node that can be added.
type template struct {
	*nodetemplate.Template
	price  float64
	priced bool
	most   int
	free   map[corev1.ResourceName]int64 // net of daemons
}

func newTemplate(s *cluster.Snapshot, node *corev1.Node) (t *template, err error) {
	if len(node.Status.Allocatable) == 0 {
		return nil, words.Errorf("Node/%s has no status.allocatable, and so no room for any pod", node.Name)
	}
	t = &template{Template: nodetemplate.New(s, node), most: MaxNodes, free: map[corev1.ResourceName]int64{}}
	if t.price, t.priced, err = priceOf(node); err != nil {
		return nil, err
	}
	if text, ok := node.Annotations[maxCountAnnotation]; ok {
		if t.most, err = strconv.Atoi(text); err != nil || t.most < 0 {
			return nil, words.Errorf("Node/%s: annotation %s is %q, not a whole number", node.Name, maxCountAnnotation, text)
		}
	}
	for _, amount := range cluster.AmountsOf(t.Node.Status.Allocatable) {
		t.free[amount.Name] = amount.Value
	}
	for _, daemon := range t.Daemons {
		pod := daemon.Template.DeepCopy()
		if !admit.Admitted(pod) {
			admit.Assume(s, pod) // one that admission would refuse is counted all the same
		}
		t.free[corev1.ResourcePods]--
		for _, request := range s.ShapeOf(pod).Requests {
			t.free[request.Name] -= request.Value
		}
	}
	return t, nil
}

// priceOf returns a node's price and whether it states one. If not, its size stands in.
func priceOf(node *corev1.Node) (price float64, stated bool, err error) {
	if text, ok := node.Annotations[priceAnnotation]; ok {
		if price, err = strconv.ParseFloat(text, 64); err != nil || price < 0 || price > maxPrice || math.IsNaN(price) {
			return 0, false, words.Errorf("Node/%s: annotation %s is %q, not a number such as 0.34", node.Name, priceAnnotation, text)
		}
		return price, true, nil
	}
	return sizeOf(node), false, nil
}

// sizeOf counts 1 for a CPU, for 8 GiB, and for an eighth of a device.
func sizeOf(node *corev1.Node) (price float64) {
	for _, amount := range cluster.AmountsOf(node.Status.Allocatable) {
		switch value := float64(amount.Value); {
		case amount.Name == corev1.ResourceCPU:
			price += value / 1000
		case amount.Name == corev1.ResourceMemory:
			price += value / (8 << 30)
		case cluster.IsExtended(amount.Name):
			price += 8 * min(value, 16) // some plugins advertise a thousand of nothing
		}
	}
	return price
}

// shapesOf returns the first node, by name, of each kind in the inventory. Nodes
// are of a kind if they differ only in a label that is unique to each, or in
// size by less than about a percent. The control plane counts only if there is
// nothing else.
func shapesOf(s *cluster.Snapshot) (shapes []*corev1.Node) {
	all := workers(s)
	if all.Empty() {
		all = s.AllNodes()
	}
	nodes := slices.SortedFunc(all.All(), func(a, b cluster.NodeID) int { return strings.Compare(s.Node(a).Name, s.Node(b).Name) })
	personal := map[string]bool{corev1.LabelHostname: true}
	seen := map[string]bool{}
	for _, n := range nodes {
		var kind strings.Builder
		node := s.Node(n)
		for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
			if _, judged := personal[key]; !judged {
				const many = 20
				topology := s.Topology(key)
				personal[key] = topology.Size() == topology.Nodes.Len() && topology.Size() > many
			}
			if !personal[key] {
				fmt.Fprint(&kind, key, "=", node.Labels[key], " ")
			}
		}
		for _, taint := range node.Taints {
			if !cluster.IsTransient(taint) {
				fmt.Fprint(&kind, taint.ToString(), " ")
			}
		}
		for name, r := range s.Resources() {
			if amount := r.Allocatable.Get(int(n)); amount > 0 {
				fmt.Fprint(&kind, name, " ", math.Round(100*math.Log(float64(amount))), " ")
			}
		}
		if !seen[kind.String()] {
			seen[kind.String()] = true
			shapes = append(shapes, cluster.Get[*corev1.Node](s, "", node.Name))
		}
	}
	// A node has no size until its kubelet reports.
	return slices.DeleteFunc(shapes, func(node *corev1.Node) bool { return len(node.Status.Allocatable) == 0 })
}

// workers returns the nodes that are not of the control plane.
func workers(s *cluster.Snapshot) cluster.NodeSet {
	nodes := s.AllNodes()
	s.Topology("node-role.kubernetes.io/control-plane").Nodes.RemoveFrom(nodes)
	return nodes
}
