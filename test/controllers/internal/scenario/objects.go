package scenario

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What all scenarios on a control plane share.
const (
	Driver       = "disk.example.com"
	HighPriority = "high"
)

// The labels that say whose an object is.
const (
	SiteLabel     = "example.com/site"
	WorkloadLabel = "app"
	nodeLabel     = "example.com/node"
)

// Site keeps one run of a scenario apart from all others on a control plane. It is the
// run's namespace, and the prefix of its nodes, zones and volumes.
type Site string

// Name returns the real name of a node, a zone or a volume.
func (site Site) Name(name string) string { return string(site) + "-" + name }

func (site Site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: string(site)}
}

func slotsOf(workload string) corev1.ResourceName {
	return corev1.ResourceName("example.com/" + workload)
}

// Slots returns the resource that a workload's pods request.
func (w *Workload) Slots() corev1.ResourceName { return slotsOf(cmp.Or(w.Outranks, w.Name)) }

func quantity(n int) resource.Quantity { return resource.MustParse(strconv.Itoa(n)) }

// Node returns a ready node. It has so much CPU and memory that no pod changes its scores.
func (site Site) Node(n *Node) *corev1.Node {
	name := site.Name(n.Name)
	room := corev1.ResourceList{"cpu": quantity(4000), "memory": resource.MustParse("16Ti"), "pods": quantity(110)}
	for workload, slots := range n.Slots {
		room[slotsOf(workload)] = quantity(slots)
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name,
			Labels: map[string]string{
				SiteLabel: string(site), nodeLabel: n.Name,
				corev1.LabelHostname: name, corev1.LabelTopologyZone: site.Name(n.Zone), corev1.LabelOSStable: "linux",
			},
			Annotations: map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
		},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
		}},
	}
}

// Budget returns a scenario's i'th budget.
func (site Site) Budget(i int, b *Budget) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: site.meta(fmt.Sprint("budget-", i)), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: b.MinAvailable, MaxUnavailable: b.MaxUnavailable,
		Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: WorkloadLabel, Operator: metav1.LabelSelectorOpIn, Values: b.Covers},
		}},
	}}
	if b.AlwaysAllow {
		budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	return budget
}

// Quota returns a limit on one resource.
func (site Site) Quota(name string, limited corev1.ResourceName, hard int) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: site.meta(name), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{limited: quantity(hard)}}}
}

// Claims returns the names of all the claims that a workload will need. They are made at
// the start, as there is no provisioner.
func (s *Scenario) Claims(w *Workload) (names []string) {
	if w.Volume == "" {
		return nil
	}
	if w.Kind != StatefulSet {
		return []string{"data-" + w.Name}
	}
	most := w.Replicas
	for _, step := range s.Steps() {
		if step.Workload == w.Name && step.Replicas != nil {
			most = max(most, *step.Replicas)
		}
	}
	for i := range most {
		names = append(names, fmt.Sprintf("data-%s-%d", w.Name, i))
	}
	return names
}

// Volume returns a claim, and a volume for it that any node can reach.
func (site Site) Volume(w *Workload, claimName string) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: site.meta(claimName), Spec: claimSpec(w)}
	claim.Spec.VolumeName = site.Name(claimName)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName, Labels: map[string]string{SiteLabel: string(site)}},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: Driver, VolumeHandle: claim.Spec.VolumeName}},
		},
	}, claim
}

func claimSpec(w *Workload) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.PersistentVolumeAccessMode(w.Volume)},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
}
