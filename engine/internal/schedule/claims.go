package schedule

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// createClaims admits and adds the claims that do not exist, until one is refused.
func (b *Batch) createClaims(claims []*corev1.PersistentVolumeClaim) *admit.Refusal {
	for _, claim := range claims {
		if b.s.Record(manifest.KeyOf(claim)).Data != nil {
			continue
		}
		claim = cluster.ToAnnotate(claim)
		if refusal := b.quotas.Claim(claim); refusal != nil {
			return refusal
		}
		cluster.MarkNew(claim)
		b.fork.PutObject(claim)
	}
	return nil
}

// ephemeralClaims returns the claims that a controller makes once a pod exists.
func ephemeralClaims(pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		template := volume.Ephemeral.VolumeClaimTemplate
		claims = append(claims, &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace:       pod.Namespace,
			Name:            cluster.Claim{Name: volume.Name, Ephemeral: true}.NameFor(pod.Name),
			Annotations:     template.Annotations,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}},
		}})
	}
	return claims
}
