package rules

import corev1 "k8s.io/api/core/v1"

// Profile is one scheduler's choice of rules. It is not changed once built.
type Profile struct {
	Filters []Rule // in the order that they run
	Scores  []Weighted[Rule]

	// ScoredResources are what NodeResourcesFit scores.
	ScoredResources []Weighted[corev1.ResourceName]
	// BalancedResources are what NodeResourcesBalancedAllocation evens out.
	BalancedResources []corev1.ResourceName
	// HardAffinityWeight is the pull of a running pod's required affinity.
	HardAffinityWeight int64
}

// Weighted is a name with a weight.
type Weighted[T any] struct {
	Name   T
	Weight int64
}

// DefaultProfile returns kube-scheduler's default profile.
func DefaultProfile() *Profile {
	return &Profile{
		Filters: []Rule{
			NodeName, NodeUnschedulable, TaintToleration, NodeAffinity, NodePorts, NodeResourcesFit,
			PodTopologySpread, InterPodAffinity,
		},
		Scores: []Weighted[Rule]{
			{TaintToleration, 3}, {NodeAffinity, 2}, {NodeResourcesFit, 1}, {PodTopologySpread, 2},
			{InterPodAffinity, 2}, {BalancedAllocation, 1}, {ImageLocality, 1},
		},
		ScoredResources:    []Weighted[corev1.ResourceName]{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}},
		BalancedResources:  []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory},
		HardAffinityWeight: 1,
	}
}

// DaemonSetProfile picks the nodes that a DaemonSet's controller makes pods for.
var DaemonSetProfile = &Profile{Filters: []Rule{NodeName, TaintToleration, NodeAffinity}}
