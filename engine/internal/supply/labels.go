package supply

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Karpenter's labels.
const (
	NodePoolLabel     = "karpenter.sh/nodepool"
	capacityTypeLabel = "karpenter.sh/capacity-type"
	registeredLabel   = "karpenter.sh/registered"
	initializedLabel  = "karpenter.sh/initialized"
)

// The capacity types.
const (
	onDemand = "on-demand"
	spot     = "spot"
)

// The labels that name a node's group, on the services whose upgrades differ.
const (
	EKSGroupLabel = "eks.amazonaws.com/nodegroup"
	GKEGroupLabel = "cloud.google.com/gke-nodepool"
	AKSGroupLabel = "kubernetes.azure.com/agentpool"
)

// groupLabels are all of those, the most telling first.
var groupLabels = []string{
	NodePoolLabel, EKSGroupLabel, "alpha.eksctl.io/nodegroup-name", GKEGroupLabel, AKSGroupLabel, "agentpool",
	"kops.k8s.io/instancegroup", "doks.digitalocean.com/node-pool", "nodepool", "pool",
}

// spotLabels say of a node that it may be taken away, if they have these values in any case.
var spotLabels = map[string]string{
	"eks.amazonaws.com/capacityType": spot, "kubernetes.azure.com/scalesetpriority": spot,
	"cloud.google.com/gke-spot": "true", "cloud.google.com/gke-preemptible": "true",
}

// aliases are the older names of labels, which kubelets and clouds still set.
var aliases = map[string]string{
	"beta.kubernetes.io/arch": corev1.LabelArchStable, "beta.kubernetes.io/os": corev1.LabelOSStable, corev1.LabelInstanceType: corev1.LabelInstanceTypeStable,
	corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

// storageZones are where CSI drivers repeat a node's zone, for volumes to select.
var storageZones = []string{"topology.ebs.csi.aws.com/zone", "topology.gke.io/zone", "topology.disk.csi.azure.com/zone"}

// canonical returns the label whose value a new node has under a key.
func canonical(key string) string {
	if slices.Contains(storageZones, key) {
		return corev1.LabelTopologyZone
	}
	return cmp.Or(aliases[key], key)
}

// GroupOf returns the name of a node's pool or group, or nothing if no label gives one.
func GroupOf(labels map[string]string) string {
	for _, key := range groupLabels {
		if name := labels[key]; name != "" {
			return name
		}
	}
	return ""
}

func capacityTypeOf(labels map[string]string) string {
	for key, value := range spotLabels {
		if strings.EqualFold(labels[key], value) {
			return spot
		}
	}
	if labels[corev1.LabelInstanceTypeStable] == "" {
		return labels[capacityTypeLabel]
	}
	return cmp.Or(labels[capacityTypeLabel], onDemand)
}

// Virtual reports whether a node stands for a service that runs pods, as Fargate's and
// virtual kubelets do. Nobody adds one, or moves a pod to it.
func Virtual(node *cluster.Node) bool {
	return node.Labels["eks.amazonaws.com/compute-type"] == "fargate" || node.Labels["type"] == "virtual-kubelet" ||
		node.Tainted("virtual-kubelet.io/provider") || node.Tainted("eks.amazonaws.com/compute-type")
}

// Workers returns the nodes that are neither of the control plane nor virtual.
func Workers(s *cluster.Snapshot) cluster.NodeSet {
	nodes := s.AllNodes()
	s.Topology("node-role.kubernetes.io/control-plane").Nodes.RemoveFrom(nodes)
	removeVirtual(s, nodes)
	return nodes
}

func removeVirtual(s *cluster.Snapshot, nodes cluster.NodeSet) {
	suspects := s.NewSet()
	s.Topology("eks.amazonaws.com/compute-type").Nodes.AddTo(suspects)
	s.Topology("type").Nodes.AddTo(suspects)
	for _, tainted := range s.Taints() {
		if Virtual(&cluster.Node{Taints: []corev1.Taint{tainted.Taint}}) {
			tainted.Nodes.AddTo(suspects)
		}
	}
	for n := range suspects.All() {
		if Virtual(s.Node(n)) {
			nodes.Remove(n)
		}
	}
}

// isOfMachine reports whether a label follows from a node's instance type, and is one
// that Karpenter knows before the node is there.
func isOfMachine(key string) bool {
	domain, name, _ := strings.Cut(key, "/")
	provider := strings.HasPrefix(domain, "karpenter.") || domain == "eks.amazonaws.com"
	return key == corev1.LabelArchStable || key == corev1.LabelInstanceTypeStable ||
		provider && (strings.HasPrefix(name, "instance-") || strings.HasPrefix(name, "sku-"))
}

// IsOfPlace reports whether a label says which zone or region a node is in.
func IsOfPlace(key string) bool {
	name := key[strings.LastIndex(key, "/")+1:]
	return name == "zone" || name == "zone-id" || name == "region"
}

// labelled returns the nodes that have a label's value.
func labelled(s *cluster.Snapshot, key, value string) cluster.Posting {
	topology := s.Topology(key)
	return topology.Members(topology.Named(value))
}

// firstOf returns the first by name of some nodes that are in a set, or nil.
func firstOf(s *cluster.Snapshot, nodes cluster.Posting, among cluster.NodeSet) (first *cluster.Node) {
	for n := range nodes.Within(among) {
		if node := s.Node(n); first == nil || node.Name < first.Name {
			first = node
		}
	}
	return first
}
