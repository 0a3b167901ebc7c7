package schedule

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// liftHold takes out of the fork the hold that a pod claims, so that it does not
// count against that pod. Unless the pod gets a node, restoreHold puts it back.
func (b *Batch) liftHold(a *Attempt) {
	if !b.s.HasHolds() || a.recipe.shape == nil {
		return
	}
	claim := holds.Pod{Path: a.Pod, Shape: a.recipe.shape, Reservation: a.recipe.Pod.Annotations[holds.Annotation]}
	if among := b.options.Among; among != nil {
		claim.On = func(node string) bool {
			n, exists := b.s.NodeNamed(node)
			return exists && among.Has(n)
		}
	}
	if b.options.NewRoom {
		b.lifted = b.s.HoldClaimedBy(a.Pod)
	} else {
		b.lifted = holds.Match(b.s, claim)
	}
	if b.lifted != nil && b.options.AnyTwin {
		b.lifted = holds.Exchange(b.s, claim, b.lifted)
	}
	if b.lifted != nil {
		reservation, _ := b.lifted.HeldBy()
		a.Hold = &Hold{reservation, b.lifted.Node}
		b.Delete(b.lifted.Path)
	}
}

// restoreHold undoes liftHold. claimant, unless it is empty, is the name of the
// pod that now waits with the hold.
func (b *Batch) restoreHold(claimant string) {
	hold := b.lifted
	if hold == nil {
		return
	}
	b.lifted = nil
	b.fork.PutPod(*hold)
	if claimant != "" && hold.Hold.Claimant == "" {
		holds.NewLedger(b.fork).Assign(hold, claimant)
	}
	b.quotas.Count(b.s.Pod(hold.Path), 1)

}

// AsHold returns what would keep the place of a pod that is Placed, in a cluster
// that lacks whatever the batch has created. It has no owner and is not ready, so
// that no controller or disruption budget takes it for a replica.
func (a *Attempt) AsHold(pod *workload.Pod, s *cluster.Snapshot) (*corev1.Pod, cluster.HoldDetails) {
	admitted := a.Admitted()
	held := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: admitted.Namespace, Name: pod.Name, Labels: admitted.Labels},
		Spec:       *admitted.Spec.DeepCopy(),
		Status:     corev1.PodStatus{QOSClass: a.QOSClass, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}},
	}
	held.Spec.NodeName = a.Node
	for i, v := range held.Spec.Volumes {
		if v.Ephemeral != nil { // its claim is named after the pod, not the hold
			name := cluster.Claim{Name: v.Name, Ephemeral: true}.NameFor(pod.Name)
			held.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		}
	}

	hold := cluster.HoldDetails{Volumes: map[string]string{}, Devices: a.claims}
	for _, use := range a.Shape().Claims {
		claim := cluster.Get[*corev1.PersistentVolumeClaim](a.View, held.Namespace, use.NameFor(pod.Name))
		if claim != nil && s.Record(manifest.KeyOf(claim)).Data == nil {
			hold.NewClaims = append(hold.NewClaims, claim)
		}
	}
	for _, object := range a.Plan.Bindings(a.Chosen) {
		if volume, ok := object.(*corev1.PersistentVolume); ok {
			hold.Volumes[volume.Name] = volume.Spec.ClaimRef.Name
		} else {
			hold.Provisioned = append(hold.Provisioned, object.GetName())
		}
	}
	return held, hold
}
