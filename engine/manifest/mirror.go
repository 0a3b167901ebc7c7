package manifest

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource returns where an API server serves a kind, which must be one of Kinds.
func (k Kind) Resource() schema.GroupVersionResource {
	return byKind[k].version.WithResource(byKind[k].aliases[0])
}

// Mirror returns the record of an object that a live cluster holds, which it
// takes over. It checks nothing, as an API server has.
//
// Besides what is never stored, it leaves out what controllers keep rewriting and
// no answer depends on, so that such a write gives an equal record. A rule that
// comes to read an annotation or a status must be sure that it is kept here.
func Mirror(object Object) Record {
	Normalize(object)
	object.SetGeneration(0)
	object.SetFinalizers(nil)
	maps.DeleteFunc(object.GetAnnotations(), func(key, _ string) bool { return !mayBeRead(key) })
	trimStatus(object)
	record := Encode(object)
	record.Origin = Mirrored
	return record
}

// ticking are the annotations in Kubernetes' own domains that hold a lease or a time.
var ticking = []string{"control-plane.alpha.kubernetes.io/leader", "cluster-autoscaler.kubernetes.io/last-updated"}

// mayBeRead tells Berth's and Kubernetes' annotations from those of operators,
// which use them for locks and heartbeats under names that no list could hold.
func mayBeRead(annotation string) bool {
	domain, _, _ := strings.Cut(annotation, "/")
	return domain == "berth" || annotation == "openshift.io/node-selector" ||
		strings.HasSuffix("."+domain, ".kubernetes.io") && !slices.Contains(ticking, annotation)
}

func trimStatus(object Object) {
	switch o := object.(type) {
	case *corev1.Node: // conditions reach placement as taints
		o.Status = corev1.NodeStatus{
			Capacity: o.Status.Capacity, Allocatable: o.Status.Allocatable, Images: o.Status.Images, DeclaredFeatures: o.Status.DeclaredFeatures,
		}
	case *corev1.Namespace:
		o.Status = corev1.NamespaceStatus{Phase: o.Status.Phase}
	case *corev1.PersistentVolumeClaim:
		o.Status = corev1.PersistentVolumeClaimStatus{Phase: o.Status.Phase, AllocatedResources: o.Status.AllocatedResources}
	case *corev1.ReplicationController:
		o.Status = corev1.ReplicationControllerStatus{}
	case *corev1.ResourceQuota: // usage is added up from the inventory
		o.Status = corev1.ResourceQuotaStatus{}
	case *corev1.Service:
		o.Status = corev1.ServiceStatus{}
	case *appsv1.DaemonSet:
		o.Status = appsv1.DaemonSetStatus{}
	case *appsv1.Deployment:
		o.Status = appsv1.DeploymentStatus{}
	case *appsv1.ReplicaSet:
		o.Status = appsv1.ReplicaSetStatus{}
	case *appsv1.StatefulSet:
		o.Status = appsv1.StatefulSetStatus{UpdateRevision: o.Status.UpdateRevision}
	case *batchv1.CronJob:
		o.Status = batchv1.CronJobStatus{}
	case *batchv1.Job:
		status := batchv1.JobStatus{Succeeded: o.Status.Succeeded, CompletedIndexes: o.Status.CompletedIndexes}
		for _, c := range o.Status.Conditions {
			if c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed {
				status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: c.Type, Status: c.Status})
			}
		}
		o.Status = status
	case *policyv1.PodDisruptionBudget:
		o.Status = policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: o.Status.DisruptionsAllowed, DisruptedPods: o.Status.DisruptedPods}
	case *storagev1.VolumeAttachment:
		o.Status = storagev1.VolumeAttachmentStatus{}
	case *admissionv1.ValidatingAdmissionPolicy:
		o.Status = admissionv1.ValidatingAdmissionPolicyStatus{}
	}
}
