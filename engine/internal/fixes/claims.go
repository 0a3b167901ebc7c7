package fixes

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// mendClaim knows two mistakes: a claim made in another namespace, and one that
// names a volume which is still reserved for a claim that is gone.
func mendClaim(s *cluster.Snapshot, namespace, name string) *edit {
	claim := cluster.Get[*corev1.PersistentVolumeClaim](s, namespace, name)
	if claim == nil {
		for other := range cluster.List[*corev1.PersistentVolumeClaim](s, "") {
			if other.Name == name {
				return copyClaim(other, namespace)
			}
		}
		return nil
	}
	volume := cluster.Get[*corev1.PersistentVolume](s, "", claim.Spec.VolumeName)
	if volume == nil || volume.Status.Phase != corev1.VolumeReleased {
		return nil
	}
	ref := &corev1.ObjectReference{Namespace: namespace, Name: name}
	patch, _ := json.Marshal([]operation{{"replace", "/spec/claimRef", ref}}) // strings always encode
	return onCluster(EditStorage, "claim "+name, 3, words.Say("reserve released volume %s for claim %s, so that the two bind", words.Name(volume.Name), words.Name(name)),
		mutate("", volume.Name, func(v *corev1.PersistentVolume) { v.Spec.ClaimRef, v.Status.Phase = ref, corev1.VolumeBound }),
		mutate(namespace, name, func(c *corev1.PersistentVolumeClaim) {
			c.Status.Phase = corev1.ClaimBound
			manifest.Normalize(c)
		}),
	).by("patch", "persistentvolume", volume.Name, "--type=json", "-p", string(patch))
}

func copyClaim(from *corev1.PersistentVolumeClaim, namespace string) *edit {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: from.Name}, Spec: *from.Spec.DeepCopy()}
	claim.Spec.VolumeName = ""
	manifest.Normalize(claim)
	cluster.MarkNew(claim)
	model := words.Within(from.Namespace, words.Say("%s", words.Namespace(from.Namespace)), words.Say(words.Hidden))
	return onCluster(EditStorage, "claim "+from.Name, 3,
		words.Say("create a claim %s in namespace %s like the one in %s; it gets a new, empty volume", words.Name(from.Name), words.Namespace(namespace), model), put(claim))
}
