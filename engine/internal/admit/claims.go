package admit

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// DefaultClaim gives a claim that names no storage class the default one, in
// place. Of several defaults the newest wins.
func DefaultClaim(s *cluster.Snapshot, claim *corev1.PersistentVolumeClaim) {
	if _, named := claim.Annotations[corev1.BetaStorageClassAnnotation]; named || claim.Spec.StorageClassName != nil {
		return
	}
	var chosen *storagev1.StorageClass
	for class := range cluster.List[*storagev1.StorageClass](s, "") {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (chosen == nil || class.CreationTimestamp.After(chosen.CreationTimestamp.Time)) {
			chosen = class
		}
	}
	if chosen != nil {
		claim.Spec.StorageClassName = new(chosen.Name)
	}
}

// Claim admits, in place, a claim that is created for a pod, and counts it
// against its namespace's quotas.
func (q *Quotas) Claim(claim *corev1.PersistentVolumeClaim) *Refusal {
	DefaultClaim(q.s, claim)
	err := checkRanges(q.s, claim.Namespace, func(item *corev1.LimitRangeItem) []error {
		if item.Type != corev1.LimitTypePersistentVolumeClaim {
			return nil
		}
		return checkRange(item, claim.Spec.Resources.Requests, nil)
	})
	if err != nil {
		return &Refusal{By: "LimitRanger", Cause: err, Claim: claim.Name}
	}
	accounts := q.accountsOf(claim.Namespace)
	if err := afford(accounts, claimUse{claim}); err != nil {
		return &Refusal{By: resourceQuota, Cause: err, Claim: claim.Name}
	}
	charge(accounts, claimUse{claim}, 1)
	return nil
}

// Refund must hear of each claim that the fork loses.
func (q *Quotas) Refund(claim *corev1.PersistentVolumeClaim) {
	charge(q.accounts[claim.Namespace], claimUse{claim}, -1)
}
