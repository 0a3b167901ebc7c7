package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cow"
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

// volumePrefix files a volume under the claim that it names, if any.
func volumePrefix(claim *corev1.ObjectReference) string {
	if claim == nil {
		return " "
	}
	return claim.Namespace + "/" + claim.Name + " "
}

// VolumesOpenTo returns by name the volumes that name a claim, or none.
func (s *Snapshot) VolumesOpenTo(claim *corev1.PersistentVolumeClaim) (volumes []*corev1.PersistentVolume) {
	for _, ref := range [...]*corev1.ObjectReference{nil, {Namespace: claim.Namespace, Name: claim.Name}} {
		for _, volume := range cow.WithPrefix(s.volumes, volumePrefix(ref)) {
			volumes = append(volumes, volume)
		}
	}
	slices.SortFunc(volumes, func(a, b *corev1.PersistentVolume) int { return strings.Compare(a.Name, b.Name) })
	return volumes
}

// ToAnnotate returns a copy of a claim that shares all but its annotations.
func ToAnnotate(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	next := *claim
	next.Annotations = maps.Clone(claim.Annotations)
	return &next
}
