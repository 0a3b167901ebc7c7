package manifest

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Mirror returns the record of an object that a live cluster holds, which it
// takes over. It checks nothing, as an API server has.
//
// Besides what is never stored, it leaves out what controllers keep rewriting and
// no answer depends on, so that such a write gives an equal record. A rule that
// comes to read an annotation or a status must be sure that it is kept here.
//
// Deprecated: only Berth's own packages need this.
func Mirror(object Object) Record {
	Normalize(object)
	object.SetGeneration(0)
	object.SetFinalizers(nil)
	editAnnotations(object, func(annotations map[string]string) {
		maps.DeleteFunc(annotations, func(key, _ string) bool { return !mayBeRead(key) })
	})
	rowOf(object).mirror(object)
	record := Encode(object)
	record.Origin = Mirrored
	return record
}

// ticking are the annotations in Kubernetes' own domains that hold a lease or a time.
var ticking = []string{"control-plane.alpha.kubernetes.io/leader", "cluster-autoscaler.kubernetes.io/last-updated"}

// read are the annotations in other domains that answers depend on.
var read = []string{
	appsv1.DeprecatedTemplateGeneration, "openshift.io/node-selector", "cnpg.io/hibernation", "autoscaling.keda.sh/paused-replicas",
	"karpenter.sh/do-not-disrupt", "helm.sh/hook", "helm.sh/resource-policy", "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-options", "argocd.argoproj.io/tracking-id",
	"leaderworkerset.sigs.k8s.io/exclusive-topology", "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology", "alpha.jobset.sigs.k8s.io/exclusive-topology",
}

// mayBeRead tells Berth's and Kubernetes' annotations from those of operators,
// which use them for locks and heartbeats under names that no list could hold.
func mayBeRead(annotation string) bool {
	domain, _, _ := strings.Cut(annotation, "/")
	return domain == "berth" || slices.Contains(read, annotation) ||
		strings.HasSuffix("."+domain, ".kubernetes.io") && !slices.Contains(ticking, annotation)
}

func dropStatus[T any](object *T) { reflect.ValueOf(object).Elem().FieldByName("Status").SetZero() }

// trimNode drops the conditions, which reach placement as taints.
func trimNode(node *corev1.Node) {
	status := &node.Status
	*status = corev1.NodeStatus{
		Capacity: status.Capacity, Allocatable: status.Allocatable, Images: status.Images, DeclaredFeatures: status.DeclaredFeatures,
		NodeInfo: corev1.NodeSystemInfo{KubeletVersion: status.NodeInfo.KubeletVersion},
	}
}

func trimNamespace(namespace *corev1.Namespace) {
	namespace.Status = corev1.NamespaceStatus{Phase: namespace.Status.Phase}
}

func trimClaim(claim *corev1.PersistentVolumeClaim) {
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: claim.Status.Phase, AllocatedResources: claim.Status.AllocatedResources}
}

func trimBudget(budget *policyv1.PodDisruptionBudget) {
	status := budget.Status
	budget.Status = policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: status.DisruptionsAllowed, DisruptedPods: status.DisruptedPods, ExpectedPods: status.ExpectedPods}
	for _, c := range status.Conditions {
		if c.Reason == policyv1.SyncFailedReason {
			budget.Status.Conditions = []metav1.Condition{{Type: c.Type, Status: c.Status, Reason: c.Reason}}
		}
	}
}
