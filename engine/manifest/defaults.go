package manifest

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// setDefaults fills in what the API server would. Pod templates get every
// default, not only those that placement reads: a template as typed must equal
// the same template as exported, or it would look like a rollout.
func setDefaults(object Object) {
	if template, _ := Template(object); template != nil {
		defaultPodSpec(&template.Spec)
	}
	defaultReplicas(object)
	rowOf(object).defaults(object)
}

func defaultNode(node *corev1.Node) {
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = maps.Clone(node.Status.Capacity)
	}
}

func defaultNamespace(namespace *corev1.Namespace) {
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
}

func defaultLimitRange(limits *corev1.LimitRange) {
	for i := range limits.Spec.Limits {
		if item := &limits.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
			inherit(&item.Default, item.Max)
			inherit(&item.DefaultRequest, item.Default)
			inherit(&item.DefaultRequest, item.Min)
		}
	}
}

func defaultPersistentVolume(volume *corev1.PersistentVolume) {
	orNew(&volume.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	if volume.Spec.ClaimRef == nil { // as the volume controller leaves it
		or(&volume.Status.Phase, corev1.VolumeAvailable)
	}
}

func defaultClaim(claim *corev1.PersistentVolumeClaim) {
	orNew(&claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	or(&claim.Status.Phase, corev1.ClaimPending)
	if claim.Status.Phase == corev1.ClaimBound { // the controller sets both
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, "pv.kubernetes.io/bind-completed", "yes")
	}
}

func defaultStorageClass(class *storagev1.StorageClass) {
	orNew(&class.VolumeBindingMode, storagev1.VolumeBindingImmediate)
}

func defaultPriorityClass(class *schedulingv1.PriorityClass) {
	orNew(&class.PreemptionPolicy, corev1.PreemptLowerPriority)
}

func defaultRoleBinding(b *rbacv1.RoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) }

func defaultClusterRoleBinding(b *rbacv1.ClusterRoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) }

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	or(&role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if s := &subjects[i]; s.Kind == rbacv1.UserKind || s.Kind == rbacv1.GroupKind {
			or(&s.APIGroup, rbacv1.GroupName)
		}
	}
}

func defaultNetworkPolicy(policy *networkingv1.NetworkPolicy) {
	spec := &policy.Spec
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			orNew(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
}

// inherit copies into list the resources that it lacks.
func inherit(list *corev1.ResourceList, from corev1.ResourceList) {
	for name, quantity := range from {
		if _, set := (*list)[name]; set {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = quantity.DeepCopy()
	}
}

func or[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func orNew[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}
