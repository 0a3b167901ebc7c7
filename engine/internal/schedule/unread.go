package schedule

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// unread lists the kinds that could not be read and may bear on a pod.
func (b *Batch) unread(r *recipe) (gaps []string) {
	for _, kind := range b.s.Unread {
		if b.mayBear(kind, r) {
			gaps = append(gaps, fmt.Sprintf("the cluster's %s, which could not be read", kind.Resource().Resource))
		}
	}
	return gaps
}

// mayBear is false for the kinds that no decision reads.
func (b *Batch) mayBear(kind manifest.Kind, r *recipe) bool {
	spec, isNew, owner := &r.Pod.Spec, !r.trusted, ""
	if ref := metav1.GetControllerOfNoCopy(r.Pod); ref != nil {
		owner = ref.Kind
	}
	switch kind {
	case manifest.Node, manifest.Pod, "Namespace":
		return true
	case "LimitRange", "ResourceQuota", "PriorityClass",
		"MutatingWebhookConfiguration", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
		"ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding":
		return isNew
	case "RuntimeClass":
		return isNew && spec.RuntimeClassName != nil
	case "Service": // by default spreading
		return len(spec.TopologySpreadConstraints) == 0
	case "ReplicaSet", "ReplicationController", "StatefulSet":
		return owner == string(kind)
	case "DaemonSet", "Job": // by which pods there are to place
		return isNew && owner == string(kind)
	case "Deployment":
		return isNew && owner == "ReplicaSet"
	case "PersistentVolume", "PersistentVolumeClaim", "StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment":
		return r.shape != nil && len(r.shape.Claims)+len(r.shape.Disks) > 0
	case "PodDisruptionBudget":
		return r.shape != nil && b.s.RunsBelow(r.shape.Priority)
	case "DeviceClass":
		return r.shape != nil && slices.ContainsFunc(r.shape.Requests, func(a cluster.Amount) bool { return strings.Contains(string(a.Name), "/") })
	}
	return false
}
