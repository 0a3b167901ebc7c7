package schedule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/manifest"
)

// Outcome is what becomes of a pod.
type Outcome int

// The outcomes.
const (
	Placed        Outcome = iota + 1
	Unschedulable         // no node fits
	Preempts              // no node fits until others are evicted
	Rejected              // by validation or admission
	Gated
	NoScheduler
	Withdrawn // it had a node, but its all-or-nothing batch failed
)

// Decision is what would become of one pod. Replicas share its slices.
type Decision struct {
	Pod      string // "namespace/name"
	Workload manifest.Key
	Outcome  Outcome
	Node     string // empty unless Placed
	Message  string // in Kubernetes' words; empty if Placed

	Considered, Feasible int
	Reasons              []rules.ReasonCount // when no node fits

	Preemption *Preemption // nil unless it Preempts
	// PreemptionMessage says, in kube-scheduler's words, why evictions would not help.
	PreemptionMessage string

	Hold *Hold // the one that it claims, or that was made for it

	QOSClass   corev1.PodQOSClass
	Injected   []admit.Injection
	Warnings   []string
	Unmodelled []string
}

// Hold is room that a reservation keeps for a pod.
type Hold struct{ Reservation, Node string }

// Preemption is an eviction that would make room.
type Preemption struct {
	Node    string
	Victims []string // "namespace/name", most important first
}
