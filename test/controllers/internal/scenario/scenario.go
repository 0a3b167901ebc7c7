// Package scenario describes small clusters, their histories and an action, and
// generates them from seeds.
package scenario

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/internal/recorded"
)

// Scenario is a healthy cluster, the steps that bring it to the state that is exported,
// and the action that Berth is asked about.
type Scenario struct {
	Nodes     []*Node     `json:"nodes"`
	Workloads []*Workload `json:"workloads"`
	Budgets   []*Budget   `json:"budgets,omitempty"`
	SetUp     []*Step     `json:"setUp,omitempty"`
	Action    *Step       `json:"action"`
}

// Node has room only in slots. Each workload has slots of its own, as an extended
// resource, so that no count depends on a race between workloads.
type Node struct {
	Name  string         `json:"name"`
	Zone  string         `json:"zone"`
	Slots map[string]int `json:"slots,omitempty"`
	// Late says that a step adds it.
	Late bool `json:"late,omitempty"`
}

// The kinds of workload. One of kind Pod is some bare pods.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
	Job         = "Job"
	Pod         = "Pod"
)

// What a workload may tolerate.
const (
	Unreachable   = "unreachable" // for ever
	Repair        = "repair"
	RepairBriefly = "repair briefly"
	Everything    = "everything"
)

// The taints and the label that steps put on nodes.
const (
	RepairTaint       = "example.com/repair"
	OutOfServiceTaint = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"
	RetiredLabel      = "example.com/retired"
)

// The rules of a Job's pod failure policy.
const (
	IgnoreDisruption = "ignore disruption"
	FailJob          = "fail the job"   // on SIGTERM's exit code
	FailIndex        = "fail the index" // likewise
)

// Workload is what makes some pods.
type Workload struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Replicas is a Job's parallelism.
	Replicas int32 `json:"replicas,omitempty"`
	// Late says that a step applies it.
	Late bool `json:"late,omitempty"`
	Template

	// Prefers has nodes, the favourite first, so that scores do not tie.
	Prefers []string `json:"prefers,omitempty"`
	// Outranks names a workload whose slots this one takes, at a higher priority.
	Outranks  string `json:"outranks,omitempty"`
	Tolerates string `json:"tolerates,omitempty"`
	// Volume is an access mode. A StatefulSet has a claim for each pod, and others one in all.
	Volume string `json:"volume,omitempty"`
	// Windows sets spec.os, which only a kubelet reads. NodeName goes past the scheduler.
	Windows  bool   `json:"windows,omitempty"`
	NodeName string `json:"nodeName,omitempty"`

	Recreate       bool                `json:"recreate,omitempty"`
	OnDelete       bool                `json:"onDelete,omitempty"`
	Paused         bool                `json:"paused,omitempty"`
	MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	Parallel       bool                `json:"parallel,omitempty"`
	Partition      int32               `json:"partition,omitempty"`

	// Completions is nil for a work queue.
	Completions      *int32 `json:"completions,omitempty"`
	Indexed          bool   `json:"indexed,omitempty"`
	BackoffLimit     *int32 `json:"backoffLimit,omitempty"`
	PerIndexLimit    *int32 `json:"perIndexLimit,omitempty"`
	MaxFailedIndexes *int32 `json:"maxFailedIndexes,omitempty"`
	FailurePolicy    string `json:"failurePolicy,omitempty"`
	// AwaitsFailure sets podReplacementPolicy to Failed.
	AwaitsFailure bool `json:"awaitsFailure,omitempty"`
	Suspended     bool `json:"suspended,omitempty"`
	// Managed gives a Job to another controller, which has made its pods and makes no more.
	Managed bool `json:"managed,omitempty"`
}

// Template is what a rollout changes. Versions count from 0.
type Template struct {
	Version int `json:"version,omitempty"`
	// Extra is how many slots a pod takes beyond one.
	Extra int `json:"extra,omitempty"`
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Covers         []string            `json:"covers"`
	MinAvailable   *intstr.IntOrString `json:"minAvailable,omitempty"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	AlwaysAllow    bool                `json:"alwaysAllow,omitempty"`
}

// A step has one of package recorded's verbs, or one of these. The first four become
// actions of other verbs, and the rest are for the set-up alone.
const (
	DeletePod        recorded.Verb = "delete pod"         // Pod
	DeleteReplicaSet recorded.Verb = "delete replica set" // that of Pod
	Suspend          recorded.Verb = "suspend or resume"
	Release          recorded.Verb = "release" // Parts, all at once

	Pause   recorded.Verb = "pause"
	Sicken  recorded.Verb = "make unready" // Pod
	Crash   recorded.Verb = "crash"        // Pod
	Succeed recorded.Verb = "succeed"      // Pod
	Price   recorded.Verb = "give costs"   // a different deletion cost to each pod; Pod gets the lowest
	Limit   recorded.Verb = "set quota"    // on slots, of Spare more than are in use
	Cap     recorded.Verb = "set pod quota"
)

// Step is something that happens. The cluster comes to rest after each.
type Step struct {
	Verb recorded.Verb `json:"verb"`
	// Nodes are given by name; as "zone/ZONE"; as "WORKLOAD/N", for the node of a pod;
	// or as "last", for those of the latest step that had any.
	Nodes []string `json:"nodes,omitempty"`
	Edits []string `json:"edits,omitempty"`

	Workload string `json:"workload,omitempty"`
	// Pod counts round the workload's unfinished pods: a StatefulSet's by name, and
	// others by node, with the pending last.
	Pod      int    `json:"pod,omitempty"`
	Replicas *int32 `json:"replicas,omitempty"`
	Template
	// Sick says that the pods which start during this step are never ready.
	Sick  bool `json:"sick,omitempty"`
	Spare int  `json:"spare,omitempty"`
	// Parts roll or apply a workload each.
	Parts []*Step `json:"parts,omitempty"`
}

// Workload returns the one of a name, or nil.
func (s *Scenario) Workload(name string) *Workload {
	if i := slices.IndexFunc(s.Workloads, func(w *Workload) bool { return w.Name == name }); i >= 0 {
		return s.Workloads[i]
	}
	return nil
}

// Node returns the one of a name, or nil.
func (s *Scenario) Node(name string) *Node {
	if i := slices.IndexFunc(s.Nodes, func(n *Node) bool { return n.Name == name }); i >= 0 {
		return s.Nodes[i]
	}
	return nil
}

// Steps returns the set-up and then the action.
func (s *Scenario) Steps() []*Step { return append(slices.Clone(s.SetUp), s.Action) }

// JSON returns the scenario as a case keeps it.
func (s *Scenario) JSON() json.RawMessage {
	data, err := json.Marshal(s)
	if err != nil {
		panic(err)
	}
	return data
}

// Clone returns a copy that shares nothing.
func (s *Scenario) Clone() *Scenario {
	clone := new(Scenario)
	if err := json.Unmarshal(s.JSON(), clone); err != nil {
		panic(err)
	}
	return clone
}
