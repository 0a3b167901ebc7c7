// Package versions is the one table of how the versions of Kubernetes that Berth follows differ.
package versions

import (
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"
)

// Minor is a version of Kubernetes: 34 is the latest patch of 1.34, with its default gates.
type Minor int32

// The versions that Berth follows.
const (
	Oldest Minor = 34
	Newest Minor = 37
)

// Parse reads "1.34", or a version as a program reports it, such as "v1.34.2-eks-113cf36".
func Parse(text string) (Minor, bool) {
	v, err := version.ParseGeneric(text)
	if err != nil || v.Major() != 1 || v.Minor() == 0 || v.Minor() > 999 {
		return 0, false
	}
	return Minor(v.Minor()), true
}

func (m Minor) String() string { return "1." + strconv.Itoa(int(m)) }

// Nearest returns the closest version that Berth follows.
func (m Minor) Nearest() Minor { return min(max(m, Oldest), Newest) }

// Behaviour is something that only some versions do. Its value is the first that does.
type Behaviour Minor

// The differences.
const (
	// StatefulSetMaxUnavailable has a StatefulSet's rollout keep to its maxUnavailable, and
	// a parallel one replace at once the old pods that are not ready.
	StatefulSetMaxUnavailable Behaviour = 37

	// ExactNamespaceSelectors keeps a new pod's affinity terms to the namespaces that they
	// select. Before, a selector that would match a namespace without labels matched all.
	ExactNamespaceSelectors Behaviour = 35
	// DeviceAlternativesScored favours the nodes that have a claim's earlier alternatives.
	DeviceAlternativesScored Behaviour = 35
	// DeviceExtensions are taints on devices, partitions, shares of a device's capacity,
	// binding conditions, and the extended resources that a DeviceClass provides.
	DeviceExtensions Behaviour = 36
	// DeviceTaintRules lets an object taint devices that their driver has not.
	DeviceTaintRules Behaviour = 37
	// BalanceByChange scores how much a pod evens out a node, and not how even it leaves it.
	BalanceByChange Behaviour = 36
	// DeclaredFeatures keeps a pod off kubelets that lack what its spec uses.
	DeclaredFeatures Behaviour = 36
	// ImageVolumesScored counts image volumes among the images that a node has already.
	ImageVolumesScored Behaviour = 36
	// PortworxAlwaysCounts holds in-tree Portworx volumes to their CSI driver's limit, also
	// on a node that does not say that it has migrated them.
	PortworxAlwaysCounts Behaviour = 36
	// PodLevelResize charges a pod for the pod-level resources in its status.
	PodLevelResize Behaviour = 36
	// BindMountOptions is a field of a volume mount, and a feature that it needs of a kubelet.
	BindMountOptions Behaviour = 37
	// BudgetsChargedUntilSpent charges a victim of preemption to its disruption budgets only
	// until one has run out, and not to them all.
	BudgetsChargedUntilSpent Behaviour = 37
	// ImageVolumesRaiseCeiling has image volumes add to the bytes that make a full score.
	ImageVolumesRaiseCeiling Behaviour = 37
	// PodLevelDefaultsLast fills in pod-level requests and limits after admission has changed
	// the containers. Before, it came first, filled in only requests, and needed a limit.
	PodLevelDefaultsLast Behaviour = 37
	// RequiredCSIDrivers keeps a pod off nodes that lack a driver which asks for that.
	RequiredCSIDrivers Behaviour = 37
	// ResizeByTotals charges a pod in mid-resize the largest of its totals, as asked for,
	// allocated and running, and not the sum of each container's largest.
	ResizeByTotals Behaviour = 37
	// StorageCapacityScoring favours nodes by the storage that a pod's claims would leave.
	StorageCapacityScoring Behaviour = 37
)

// Has reports whether a version has a behaviour.
func (m Minor) Has(b Behaviour) bool { return m.Nearest() >= Minor(b) }
