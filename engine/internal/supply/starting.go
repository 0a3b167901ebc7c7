package supply

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

type nodeClaim struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     claimSpec         `json:"spec"`
	Status   struct {
		NodeName    string              `json:"nodeName"`
		Capacity    corev1.ResourceList `json:"capacity"`
		Allocatable corev1.ResourceList `json:"allocatable"`
		Conditions  []condition         `json:"conditions"`
	} `json:"status"`
}

// claimsUnderWay returns the NodeClaims that have a machine, whose node is not yet in use.
func claimsUnderWay(s *cluster.Snapshot) (claims []nodeClaim) {
	for object := range s.Customs(NodeClaim, "") {
		status, _ := object.Object["status"].(map[string]any)
		name, _ := status["nodeName"].(string)
		name = cmp.Or(name, object.GetName())
		if n, exists := s.NodeNamed(name); exists && s.Node(n).Labels[initializedLabel] != "" {
			continue
		}
		if _, was := s.Observed().NodeNamed(name); was && s.Record(manifest.Key{Kind: manifest.Node, Name: name}).Data == nil {
			continue // the question has removed it
		}
		claim, err := manifest.Convert[nodeClaim](object.Object)
		done := slices.Contains(claim.Status.Conditions, condition{"Initialized", "True"})
		if claim.Status.NodeName = name; err == nil && !done && claim.Metadata.DeletionTimestamp == nil && len(claim.Status.Allocatable) > 0 {
			claims = append(claims, claim)
		}
	}
	return claims
}

// chargeClaims counts the machines that have no node yet against their pools' limits.
func (m *Market) chargeClaims() {
	for _, claim := range claimsUnderWay(m.s) {
		if _, registered := m.s.NodeNamed(claim.Status.NodeName); !registered {
			m.Allowance.charge(m.Pools.Of(claim.Metadata.Labels), cluster.AmountsOf(claim.Status.Capacity), 1)
		}
	}
}

// Starting returns the nodes that are on their way, as they will be once they are ready: those
// that have start-up taints, and those of NodeClaims.
func Starting(s *cluster.Snapshot) []*corev1.Node {
	nodes, pools := map[string]*corev1.Node{}, PoolsOf(s)
	startup := func(node *corev1.Node, own []corev1.Taint) func(corev1.Taint) bool {
		if p := pools.Of(node.Labels); p != nil {
			own = slices.Concat(own, p.claim.StartupTaints)
		}
		return func(t corev1.Taint) bool {
			return nodetemplate.IsStartup(t) || t.Key == corev1.TaintNodeNotReady || slices.ContainsFunc(own, func(o corev1.Taint) bool { return o.MatchTaint(&t) })
		}
	}
	for n := range suspects(s, pools).All() {
		node := cluster.Get[*corev1.Node](s, "", s.Node(n).Name)
		if isStarting(node, s.Node(n)) && slices.ContainsFunc(node.Spec.Taints, startup(node, nil)) {
			node.Spec.Taints, nodes[node.Name] = slices.DeleteFunc(node.Spec.Taints, startup(node, nil)), node
		}
	}
	down := downPlaces(s)
	for _, claim := range claimsUnderWay(s) {
		name := claim.Status.NodeName
		node := cmp.Or(nodes[name], cluster.Get[*corev1.Node](s, "", name), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}, Spec: corev1.NodeSpec{Taints: claim.Spec.Taints},
		})
		if s.Unreachable(name) || slices.ContainsFunc(down, func(place label) bool { return claim.Metadata.Labels[place.key] == place.value }) {
			continue
		}
		for key, value := range claim.Metadata.Labels {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		}
		node.Spec.Taints, nodes[name] = slices.DeleteFunc(node.Spec.Taints, startup(node, claim.Spec.StartupTaints)), node
		node.Status.Capacity, node.Status.Allocatable = filled(node.Status.Capacity, claim.Status.Capacity), filled(node.Status.Allocatable, claim.Status.Allocatable)
	}
	for _, node := range nodes {
		if node.Labels[NodePoolLabel] != "" {
			node.Labels[initializedLabel] = "true"
		}
	}
	return slices.SortedFunc(maps.Values(nodes), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
}

// filled returns what a node reports, with what its claim expects of resources that have yet to show.
func filled(reported, expected corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	maps.Copy(all, expected)
	for name, quantity := range reported {
		if !quantity.IsZero() {
			all[name] = quantity
		}
	}
	return all
}

// suspects returns the nodes with a taint that may be of starting up.
func suspects(s *cluster.Snapshot, pools Pools) cluster.NodeSet {
	nodes := s.NewSet()
	for _, tainted := range s.Taints() {
		declares := func(p *Pool) bool {
			return slices.ContainsFunc(p.claim.StartupTaints, func(t corev1.Taint) bool { return t.MatchTaint(&tainted.Taint) })
		}
		if nodetemplate.IsStartup(tainted.Taint) || tainted.Taint.Key == corev1.TaintNodeNotReady || slices.ContainsFunc(pools, declares) {
			tainted.Nodes.AddTo(nodes)
		}
	}
	return nodes
}

// isStarting tells a node that has never been in use from one that has fallen ill, without a
// clock: it runs only daemons, and it became unready within minutes of being created.
func isStarting(node *corev1.Node, slot *cluster.Node) bool {
	const patienceSeconds = 15 * 60 // as long as autoscalers wait for a node
	late := func(t *metav1.Time) bool {
		return t != nil && !node.CreationTimestamp.IsZero() && t.Unix()-node.CreationTimestamp.Unix() > patienceSeconds
	}
	return node.Labels[initializedLabel] == "" && !node.Spec.Unschedulable && node.DeletionTimestamp == nil && !slot.Tainted(corev1.TaintNodeUnreachable) &&
		!slices.ContainsFunc(slot.Pods, func(pod *cluster.Pod) bool {
			return !workload.IsDaemon(pod.Shape) && pod.Controller.Kind != manifest.Node
		}) &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return late(t.TimeAdded) }) &&
		!slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady && late(&c.LastTransitionTime) })
}
