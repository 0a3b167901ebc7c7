package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const newClaim = "berth/new-claim"

// MarkNew marks a claim that a workload brings with it. The volume controller
// has not had its turn, so that it is unbound says nothing yet.
func MarkNew(claim *corev1.PersistentVolumeClaim) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, newClaim, "true")
}

// IsNew reports whether a claim has that mark.
func IsNew(claim *corev1.PersistentVolumeClaim) bool {
	return metav1.HasAnnotation(claim.ObjectMeta, newClaim)
}

// ClassOf returns a claim's storage class. The old annotation outranks the field.
func ClassOf(claim *corev1.PersistentVolumeClaim) string {
	if class, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok || claim.Spec.StorageClassName == nil {
		return class
	}
	return *claim.Spec.StorageClassName
}
