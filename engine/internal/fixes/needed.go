package fixes

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// neededNode is like an existing node, but for what a pod lacks there.
type neededNode struct {
	like        string // empty if there is no node to copy
	labels      map[string]*string
	untainted   []corev1.Taint
	features    []string
	requests    cluster.Amounts // of the pod
	differences int             // known so far: DaemonSets may yet make it too small
}

// proposeNeeded derives a node from each group of nodes that fail alike.
func proposeNeeded(attempt *schedule.Attempt, misses []*explain.Miss) (nodes []neededNode) {
	misses = slices.DeleteFunc(slices.Clone(misses), func(m *explain.Miss) bool { return m.Virtual })
	conditions, requests := attempt.Plan.Conditions(), attempt.Shape().Requests
	if len(misses) == 0 {
		conditions = slices.DeleteFunc(slices.Clone(conditions), func(c *rules.Condition) bool { return c.Rule == rules.TaintToleration })
		return []neededNode{derive(conditions, conditions, "", requests)}
	}
	for _, miss := range misses {
		// Of nodes that are short of something, the largest is the best model.
		model, hopeless := miss.Nearest, 0
		for _, c := range miss.Unmet {
			if request, ok := c.Cause.(rules.Request); ok && request.Allocatable(model) <= request.Value {
				model = slices.MaxFunc(miss.Nodes, func(a, b cluster.NodeID) int {
					return cmp.Or(cmp.Compare(request.Allocatable(a), request.Allocatable(b)), cmp.Compare(attempt.View.TieBreak(a), attempt.View.TieBreak(b)))
				})
			}
		}
		for _, c := range miss.Unmet {
			switch part, is := c.Cause.(rules.DevicePart); {
			case is && part.Kind == rules.DeviceCount:
				model = slices.MaxFunc(miss.NearestFew(len(miss.Nodes)), func(a, b cluster.NodeID) int { return len(part.Devices(a)) - len(part.Devices(b)) })
			case is && (part.Kind == rules.DeviceClass || part.Kind == rules.DeviceTerm):
				hopeless++
			}
		}
		node := derive(conditions, miss.Unmet, attempt.View.Node(model).Name, requests)
		for _, c := range miss.Unmet {
			if request, ok := c.Cause.(rules.Request); ok && request.Allocatable(model) < request.Value {
				node.differences++
				if cluster.IsExtended(request.Name) { // a machine with devices is likelier to be had in another place
					node.differences += 2
				}
			}
		}
		node.differences += hopeless
		nodes = append(nodes, node)
	}
	slices.SortStableFunc(nodes, func(a, b neededNode) int { return a.differences - b.differences })
	return nodes[:min(len(nodes), maxNewNodes)]
}

func derive(conditions, unmet []*rules.Condition, like string, requests cluster.Amounts) neededNode {
	node := neededNode{like: like, labels: map[string]*string{}, requests: requests}
	for _, c := range unmet {
		switch cause := c.Cause.(type) {
		case rules.Label:
			if value, possible := explain.LabelFor(conditions, termOf(unmet, c), cause.Key); possible && cause.From != rules.FromField {
				node.labels[cause.Key] = value
			}
		case rules.Reach:
			for key, value := range cause.Labels {
				node.labels[key] = &value
			}
		case rules.Skew:
			node.setApart(cause.Key)
		case rules.PodAntiAffinity:
			node.setApart(cause.Key)
		case rules.Repelled:
			node.setApart(cause.Keys...)
		case rules.Taint:
			if !cluster.IsTransient(cause.Taint) {
				node.untainted = append(node.untainted, cause.Taint)
			}
		case rules.Feature:
			node.features = append(node.features, cause.Name)
		}
	}
	delete(node.labels, corev1.LabelHostname) // it has its own
	// A tainted node is of a pool that is set apart, and a poor model for another.
	node.differences = len(node.labels) + len(node.features) + 4*len(node.untainted)
	return node
}

// setApart puts the node in domains that have no pods yet.
func (n neededNode) setApart(keys ...string) {
	for _, key := range keys {
		if _, wanted := n.labels[key]; !wanted {
			n.labels[key] = new(anotherDomain)
		}
	}
}

// anotherDomain stands for one that has no node.
const anotherDomain = "another-domain"

// tryNeeded describes the first of them on which the pod would run, or returns nothing.
func (s *Search) tryNeeded() (needed words.Text, err error) {
	for _, node := range s.newNodes.needed {
		description, changes := node.add(s.Base)
		_, err = s.Ask(Supposition{Changes: draft{{changes: changes}}.records(s.Base)}, func(attempt *schedule.Attempt) {
			if attempt.Outcome == schedule.Placed {
				needed = description
			}
		})
		if err != nil || !needed.Empty() {
			break
		}
	}
	return needed, err
}

// add returns the node with its DaemonSets' pods, and says how it differs.
func (n neededNode) add(base *cluster.Snapshot) (words.Text, []change) {
	name := newNodeName(base)
	node, differences := n.build(base, name)
	changes := []change{put(node)}
	if csi := cluster.Get[*storagev1.CSINode](base, "", n.like); csi != nil {
		changes = append(changes, put(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: csi.Annotations}, Spec: csi.Spec}))
	}

	published := nodetemplate.SlicesOf(base, n.like).On(name)
	changes = append(changes, words.Each(published, put)...)

	needed := map[corev1.ResourceName]cluster.Amount{}
	need := func(amounts cluster.Amounts) {
		for _, amount := range append(slices.Clip(amounts), cluster.Amount{Name: corev1.ResourcePods, Value: 1}) {
			needed[amount.Name] = amount.With(needed[amount.Name].Value + amount.Value)
		}
	}
	daemons := workload.DaemonPods(base, node)
	for _, pod := range daemons {
		admit.Assume(base, pod) // one that admission would refuse is counted all the same
		need(base.ShapeOf(pod).Requests)
		changes = append(changes, put(pod))
	}
	need(n.requests)
	has := cluster.AmountsOf(node.Status.Allocatable)
	for _, resourceName := range slices.Sorted(maps.Keys(needed)) {
		provided := published != nil && has.Of(resourceName) == 0 && devices.ClassFor(base, resourceName) != nil
		if amount := needed[resourceName]; amount.Value > has.Of(resourceName) && !provided {
			size := roundUp(amount)
			setQuantity(&node.Status.Allocatable, resourceName, *size)
			differences = append(differences, words.Say("%s %s allocatable", size, words.Resource(resourceName)))
		}
	}
	node.Status.Capacity = node.Status.Allocatable

	switch {
	case n.like == "":
		return words.Say("it takes an ordinary node with %s", words.List(differences)), changes
	case differences == nil:
		return words.Say("it takes another node like %s, which nothing on offer is", words.Node(n.like)), changes
	}
	return words.Say("it takes a new kind of node: like %s, but with %s", words.Node(n.like), words.List(differences)), changes
}

func (n neededNode) build(base *cluster.Snapshot, name string) (node *corev1.Node, differences []words.Text) {
	node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	node.Status.Allocatable = corev1.ResourceList{}
	if model := cluster.Get[*corev1.Node](base, "", n.like).DeepCopy(); model != nil {
		node.Labels, node.Spec.Taints = model.Labels, slices.DeleteFunc(model.Spec.Taints, cluster.IsTransient)
		node.Status.Allocatable, node.Status.DeclaredFeatures = model.Status.Allocatable, model.Status.DeclaredFeatures
	}
	setLabel(node, corev1.LabelHostname, &name)
	for _, key := range slices.Sorted(maps.Keys(n.labels)) {
		setLabel(node, key, n.labels[key])
		switch value := n.labels[key]; {
		case value == nil:
			differences = append(differences, words.Say("no label %s", words.Key(key)))
		case *value == anotherDomain:
			differences = append(differences, words.Say("a %s that no node has", words.Key(key)))
		default:
			differences = append(differences, words.Label(key, *value))
		}
	}
	for _, taint := range n.untainted {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
		differences = append(differences, words.Say("no taint %s", words.Taint(taint)))
	}
	for _, feature := range n.features {
		node.Status.DeclaredFeatures = slices.Sorted(slices.Values(append(node.Status.DeclaredFeatures, feature)))
		differences = append(differences, words.Say("feature %s", words.Plain(feature)))
	}
	return node, differences
}

// roundUp gives whole CPUs and gibibytes.
func roundUp(amount cluster.Amount) *resource.Quantity {
	unit := int64(1)
	switch {
	case amount.Name == corev1.ResourceCPU:
		unit = 1000
	case amount.Name != corev1.ResourcePods && !cluster.IsExtended(amount.Name):
		unit, amount.Binary = 1<<30, true
	}
	return amount.With((amount.Value + unit - 1) / unit * unit).Quantity()
}
