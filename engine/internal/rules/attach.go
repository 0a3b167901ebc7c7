package rules

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// AttachedVolume is a volume that can be attached to only one node, and is.
type AttachedVolume struct {
	Claim string
	User  *cluster.Pod // on that node
}

// AttachedVolumes returns those of a pod's volumes that other pods keep on one node. No
// scheduler looks at this: the pod is bound, and then waits.
func AttachedVolumes(s *cluster.Snapshot, shape *cluster.Shape, self string) (volumes []AttachedVolume) {
	for _, use := range shape.Claims {
		if use.Ephemeral {
			continue
		}
		users := usersOf(s, shape.Namespace, use.Name, self)
		if len(users) == 0 {
			continue
		}
		claim := cluster.Get[*corev1.PersistentVolumeClaim](s, shape.Namespace, use.Name)
		if claim == nil || !attachesOnce(s, claim) {
			continue
		}
		// Users on several nodes mean that some are waiting already.
		rank := func(pod *cluster.Pod) int {
			n, _ := s.NodeNamed(pod.Node)
			switch {
			case !pod.Unready:
				return 0
			case slices.ContainsFunc(s.Node(n).Attachments, func(a *storagev1.VolumeAttachment) bool {
				return ptr.Deref(a.Spec.Source.PersistentVolumeName, "") == claim.Spec.VolumeName
			}):
				return 1
			case pod.Terminating && pod.Object().Status.Phase == corev1.PodPending: // it no longer asks for the volume
				return 4
			case s.Unreachable(pod.Node) || pod.Object().Status.Phase == corev1.PodRunning:
				return 2
			}
			return 3
		}
		user := slices.MinFunc(users, func(a, b *cluster.Pod) int { return cmp.Or(rank(a)-rank(b), cluster.ByPath(a, b)) })
		if rank(user) < 4 {
			volumes = append(volumes, AttachedVolume{use.Name, user})
		}
	}
	return volumes
}

// usersOf returns one pod of each shape on each node where a claim is in use. One that
// is terminating counts only if it will never end.
func usersOf(s *cluster.Snapshot, namespace, claim, self string) (users []*cluster.Pod) {
	if c := cluster.Get[*corev1.PersistentVolumeClaim](s, namespace, claim); c == nil || shared(c.Spec.AccessModes) {
		return nil
	}
	for _, shape := range s.ShapesClaiming(namespace, claim) {
		for n := range s.NodesRunning(shape) {
			node := s.Node(n)
			if _, exists := s.NodeNamed(node.Name); !exists || shape.Terminating && !node.Tainted(corev1.TaintNodeUnreachable) {
				continue
			}
			for _, pod := range node.Pods {
				if pod.Shape == shape && pod.Path != self {
					users = append(users, pod)
				}
			}
		}
	}
	return users
}

func shared(modes []corev1.PersistentVolumeAccessMode) bool {
	return len(modes) == 0 || slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}

// attachesOnce reports whether a claim's volume has to be attached, and to one node at a time.
func attachesOnce(s *cluster.Snapshot, claim *corev1.PersistentVolumeClaim) bool {
	attaches := func(driver string, unlisted bool) bool {
		if object := cluster.Get[*storagev1.CSIDriver](s, "", driver); object != nil {
			return ptr.Deref(object.Spec.AttachRequired, true)
		}
		return unlisted
	}
	volume := cluster.Get[*corev1.PersistentVolume](s, "", claim.Spec.VolumeName)
	if volume == nil { // its provisioner may be no CSI driver at all
		class := cluster.Get[*storagev1.StorageClass](s, "", cluster.ClassOf(claim))
		return class != nil && attaches(class.Provisioner, false)
	}
	if translated, _ := migrated(volume); translated != nil {
		volume = translated
	}
	source := &volume.Spec
	return !shared(source.AccessModes) && (source.ISCSI != nil || source.FC != nil || source.CSI != nil && attaches(source.CSI.Driver, true))
}
