package fixes

import (
	"cmp"
	"fmt"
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
	"github.com/berthproject/berth/engine/manifest"
)

// MoreNodes says whether adding a node would help. The values are those of the API.
type MoreNodes int

// The answers. Zero means that the question does not arise.
const (
	OfExistingKind MoreNodes = iota + 1
	OnlyOfNewKind
	WouldNotHelp // none of the nodes that were tried does
)

// newNode is a node to try: like an existing one, but for some differences.
type newNode struct {
	like        string // empty if there is no node to copy
	labels      map[string]*string
	untainted   []corev1.Taint
	features    []string
	requests    cluster.Amounts // of the pod
	differences int             // known so far: DaemonSets may yet make it too small
}

// maxNewNodes is how many nodes are tried.
const maxNewNodes = 6

// proposeNodes derives a node from each group of nodes that fail alike.
func proposeNodes(attempt *schedule.Attempt, misses []*explain.Miss) (nodes []newNode) {
	conditions, requests := attempt.Plan.Conditions(), attempt.Shape().Requests
	if attempt.Considered == 0 {
		return []newNode{derive(conditions, conditions, "", requests)}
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
			}
		}
		node.differences += hopeless
		nodes = append(nodes, node)
	}
	slices.SortStableFunc(nodes, func(a, b newNode) int { return a.differences - b.differences })
	if len(nodes) > maxNewNodes { // the last to be tried is of a new kind, if there is one
		nodes[maxNewNodes-1] = nodes[max(maxNewNodes-1, slices.IndexFunc(nodes, func(n newNode) bool { return n.differences > 0 }))]
	}
	return nodes
}

func derive(conditions, unmet []*rules.Condition, like string, requests cluster.Amounts) newNode {
	node := newNode{like: like, labels: map[string]*string{}, requests: requests}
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
func (n newNode) setApart(keys ...string) {
	for _, key := range keys {
		if _, wanted := n.labels[key]; !wanted {
			n.labels[key] = new("new-domain")
		}
	}
}

// tryNodes keeps the first node that works, and prefers one of an existing kind.
func (s *Search) tryNodes() (MoreNodes, error) {
	if s.newNodes == nil {
		return 0, nil
	}
	var unusual []*edit
	for _, node := range s.newNodes[:min(len(s.newNodes), maxNewNodes)] {
		e, ordinary := node.add(s.Base)
		if !ordinary {
			unusual = append(unusual, e)
		} else if proven, err := s.prove(draft{e}, false); proven || err != nil {
			return OfExistingKind, err
		}
	}
	for _, e := range unusual {
		if proven, err := s.prove(draft{e}, false); proven || err != nil {
			return OnlyOfNewKind, err
		}
	}
	if s.otherDevices {
		return 0, nil
	}
	return WouldNotHelp, nil
}

// add returns the edit that adds the node with its DaemonSets' pods, and whether
// it turned out to be just like its model.
func (n newNode) add(base *cluster.Snapshot) (e *edit, ordinary bool) {
	name := "new-node"
	for i := 2; base.Record(manifest.Key{Kind: manifest.Node, Name: name}).Data != nil; i++ {
		name = fmt.Sprint("new-node-", i)
	}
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

	description := words.Say("add a node")
	if n.like != "" {
		description = words.Say("add a node like %s%s", words.Node(n.like), sizeOf(has))
	}
	if differences != nil && n.like == "" {
		description = words.Say("%s with %s", description, words.Join(differences, ", "))
	} else if differences != nil {
		description = words.Say("%s, but with %s", description, words.Join(differences, ", "))
	}
	if len(daemons) > 0 {
		description = words.Say("%s, counting its DaemonSet pods", description)
	}
	e = onCluster(AddNode, "add a node", 3.5, description, changes...)
	if differences != nil {
		e.costs(Need, words.Say("a kind of node that the cluster does not have")).weight = 20
	}
	return e.crossing(n.boundary(node)), differences == nil
}

// sizeOf describes a node's size.
func sizeOf(allocatable cluster.Amounts) words.Text {
	var parts []words.Text
	for _, amount := range allocatable {
		if amount.Name == corev1.ResourceCPU || amount.Name == corev1.ResourceMemory {
			parts = append(parts, words.Say("%s %s", amount, words.Resource(amount.Name)))
		}
	}
	if parts == nil {
		return words.Text{}
	}
	return words.Say(" (%s)", words.Join(parts, ", "))
}

// boundary objects to a guarded label that the node is given, or keeps without
// the taint that went with it.
func (n newNode) boundary(node *corev1.Node) words.Text {
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		if boundary := guarded(key); !boundary.Empty() && (n.labels[key] != nil || n.untainted != nil) {
			return boundary
		}
	}
	return words.Text{}
}

func (n newNode) build(base *cluster.Snapshot, name string) (node *corev1.Node, differences []words.Text) {
	node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
	if model := cluster.Get[*corev1.Node](base, "", n.like).DeepCopy(); model != nil {
		node.Labels, node.Spec.Taints = model.Labels, slices.DeleteFunc(model.Spec.Taints, cluster.IsTransient)
		node.Status.Allocatable, node.Status.DeclaredFeatures = model.Status.Allocatable, model.Status.DeclaredFeatures
	}
	setLabel(node, corev1.LabelHostname, &name)
	for _, key := range slices.Sorted(maps.Keys(n.labels)) {
		setLabel(node, key, n.labels[key])
		if n.labels[key] == nil {
			differences = append(differences, words.Say("no label %s", words.Key(key)))
		} else {
			differences = append(differences, words.Label(key, *n.labels[key]))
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
