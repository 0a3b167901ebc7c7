package cluster

import corev1 "k8s.io/api/core/v1"

// ClassOf returns a claim's storage class. The old annotation outranks the field.
func ClassOf(claim *corev1.PersistentVolumeClaim) string {
	if class, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok || claim.Spec.StorageClassName == nil {
		return class
	}
	return *claim.Spec.StorageClassName
}
