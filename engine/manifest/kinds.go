package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a Kubernetes kind that Berth keeps, such as "Pod".
type Kind string

// The kinds that code branches on. Kinds returns them all.
const (
	Node Kind = "Node"
	Pod  Kind = "Pod"
)

type kindInfo struct {
	kind       Kind
	version    schema.GroupVersion
	namespaced bool
	aliases    []string // the plural, then kubectl's short names
	goType     reflect.Type
}

const (
	namespaced  = true
	clusterWide = false
)

var kinds = []*kindInfo{
	describe[corev1.LimitRange](corev1.SchemeGroupVersion, namespaced, "limitranges", "limits"),
	describe[corev1.Namespace](corev1.SchemeGroupVersion, clusterWide, "namespaces", "ns"),
	describe[corev1.Node](corev1.SchemeGroupVersion, clusterWide, "nodes", "no"),
	describe[corev1.PersistentVolume](corev1.SchemeGroupVersion, clusterWide, "persistentvolumes", "pv"),
	describe[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, namespaced, "persistentvolumeclaims", "pvc"),
	describe[corev1.Pod](corev1.SchemeGroupVersion, namespaced, "pods", "po"),
	describe[corev1.ReplicationController](corev1.SchemeGroupVersion, namespaced, "replicationcontrollers", "rc"),
	describe[corev1.ResourceQuota](corev1.SchemeGroupVersion, namespaced, "resourcequotas", "quota"),
	describe[corev1.Service](corev1.SchemeGroupVersion, namespaced, "services", "svc"),
	describe[corev1.ServiceAccount](corev1.SchemeGroupVersion, namespaced, "serviceaccounts", "sa"),
	describe[appsv1.DaemonSet](appsv1.SchemeGroupVersion, namespaced, "daemonsets", "ds"),
	describe[appsv1.Deployment](appsv1.SchemeGroupVersion, namespaced, "deployments", "deploy"),
	describe[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, namespaced, "replicasets", "rs"),
	describe[appsv1.StatefulSet](appsv1.SchemeGroupVersion, namespaced, "statefulsets", "sts"),
	describe[batchv1.CronJob](batchv1.SchemeGroupVersion, namespaced, "cronjobs", "cj"),
	describe[batchv1.Job](batchv1.SchemeGroupVersion, namespaced, "jobs"),
	describe[networkingv1.NetworkPolicy](networkingv1.SchemeGroupVersion, namespaced, "networkpolicies", "netpol"),
	describe[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, clusterWide, "runtimeclasses"),
	describe[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, namespaced, "poddisruptionbudgets", "pdb"),
	describe[rbacv1.ClusterRole](rbacv1.SchemeGroupVersion, clusterWide, "clusterroles"),
	describe[rbacv1.ClusterRoleBinding](rbacv1.SchemeGroupVersion, clusterWide, "clusterrolebindings"),
	describe[rbacv1.Role](rbacv1.SchemeGroupVersion, namespaced, "roles"),
	describe[rbacv1.RoleBinding](rbacv1.SchemeGroupVersion, namespaced, "rolebindings"),
	describe[resourcev1.DeviceClass](resourcev1.SchemeGroupVersion, clusterWide, "deviceclasses"),
	describe[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, clusterWide, "priorityclasses", "pc"),
	describe[storagev1.CSIDriver](storagev1.SchemeGroupVersion, clusterWide, "csidrivers"),
	describe[storagev1.CSINode](storagev1.SchemeGroupVersion, clusterWide, "csinodes"),
	describe[storagev1.CSIStorageCapacity](storagev1.SchemeGroupVersion, namespaced, "csistoragecapacities"),
	describe[storagev1.StorageClass](storagev1.SchemeGroupVersion, clusterWide, "storageclasses", "sc"),
	describe[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, clusterWide, "volumeattachments"),
	describe[admissionv1.MutatingAdmissionPolicy](admissionv1.SchemeGroupVersion, clusterWide, "mutatingadmissionpolicies"),
	describe[admissionv1.MutatingAdmissionPolicyBinding](admissionv1.SchemeGroupVersion, clusterWide, "mutatingadmissionpolicybindings"),
	describe[admissionv1.MutatingWebhookConfiguration](admissionv1.SchemeGroupVersion, clusterWide, "mutatingwebhookconfigurations"),
	describe[admissionv1.ValidatingAdmissionPolicy](admissionv1.SchemeGroupVersion, clusterWide, "validatingadmissionpolicies"),
	describe[admissionv1.ValidatingAdmissionPolicyBinding](admissionv1.SchemeGroupVersion, clusterWide, "validatingadmissionpolicybindings"),
	describe[admissionv1.ValidatingWebhookConfiguration](admissionv1.SchemeGroupVersion, clusterWide, "validatingwebhookconfigurations"),
}

func describe[T any](version schema.GroupVersion, namespaced bool, aliases ...string) *kindInfo {
	return &kindInfo{
		kind:       Kind(reflect.TypeFor[T]().Name()),
		version:    version,
		namespaced: namespaced,
		aliases:    aliases,
		goType:     reflect.TypeFor[*T](),
	}
}

var byKind, byType = func() (map[Kind]*kindInfo, map[reflect.Type]*kindInfo) {
	byKind, byType := map[Kind]*kindInfo{}, map[reflect.Type]*kindInfo{}
	for _, info := range kinds {
		byKind[info.kind], byType[info.goType] = info, info
	}
	return byKind, byType
}()

func (info *kindInfo) newObject() Object {
	return reflect.New(info.goType.Elem()).Interface().(Object)
}

// ParseKind accepts a kind as kubectl does: in any case, plural or short, with
// or without its API group ("deployments.apps").
func ParseKind(text string) (Kind, error) {
	name, group, hasGroup := strings.Cut(strings.ToLower(text), ".")
	for _, info := range kinds {
		named := strings.EqualFold(name, string(info.kind)) || slices.Contains(info.aliases, name)
		if named && (!hasGroup || group == info.version.Group) {
			return info.kind, nil
		}
	}
	return "", fmt.Errorf("%q is not a kind that Berth keeps", text)
}

// KindOf returns the kind of one of k8s.io/api's types, or "" if Berth does not
// keep it. The object may be a nil pointer.
func KindOf(object Object) Kind {
	if info := byType[reflect.TypeOf(object)]; info != nil {
		return info.kind
	}
	return ""
}

// Namespaced reports whether objects of this kind live in a namespace.
func (k Kind) Namespaced() bool {
	info := byKind[k]
	return info != nil && info.namespaced
}

// Kinds returns the kinds that Berth keeps, in alphabetical order.
func Kinds() []Kind { return slices.Sorted(maps.Keys(byKind)) }
