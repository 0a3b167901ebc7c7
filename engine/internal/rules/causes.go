package rules

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// These are the values of Condition.Cause: what a fix needs to know.

// Cordon is the condition that a node is not cordoned.
type Cordon struct{}

// Taint is the condition that a node lacks a taint that the pod does not tolerate.
type Taint struct{ corev1.Taint }

// Label is a requirement on a node's labels or, with Field, on its name.
type Label struct {
	corev1.NodeSelectorRequirement
	From LabelSource
	// Index is its place in its term's expressions or fields.
	Index int
}

// LabelSource says what asks for a label.
type LabelSource int

// The sources.
const (
	FromNodeSelector LabelSource = iota
	FromExpression
	FromField
	FromSpread // it wants the topology key, whatever its value
)

// Request is the condition that a node has room for one resource.
type Request struct {
	cluster.Amount
	Free, Allocatable func(cluster.NodeID) int64
}

// Skew is a hard spread constraint.
type Skew struct {
	Index int // in the pod's constraints; -1 for a profile's default
	Key   string
	// Excess is by how much maxSkew is too small for a node.
	Excess func(cluster.NodeID) int64
}

// PodAffinity is all of the pod's required affinity.
type PodAffinity struct{}

// PodAntiAffinity is one term of the pod's required anti-affinity.
type PodAntiAffinity struct {
	Index int
	Key   string
}

// Repelled is the required anti-affinity of running pods, over some topology keys.
type Repelled struct{ Keys []string }

// Reach is the condition that a node is where a volume is.
type Reach struct {
	// Labels would put a node there.
	Labels map[string]string
}

// HostPort is the condition that a port is free.
type HostPort struct{ corev1.ContainerPort }

// Feature is the condition that a node declares a feature.
type Feature struct{ Name string }

// UnusableClaim is a claim that rules out every node.
type UnusableClaim struct{ Name string }
