package workload

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

func (c *controller) statefulSet(set *appsv1.StatefulSet) ([]Pod, error) {
	wanted, changed, first := c.wanted(*set.Spec.Replicas), c.changed(), 0
	if err := cmp.Or(c.roomFor(wanted), c.roomForCopies(wanted)); err != nil {
		return nil, err
	}
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	revision := c.revision(set)

	var pods []Pod
	running := 0
	for ordinal := first; ordinal < first+wanted; ordinal++ {
		name := set.Name + "-" + strconv.Itoa(ordinal)
		path := set.Namespace + "/" + name
		existing := c.s.Pod(path)
		live := existing != nil && !existing.Finished && !existing.Terminating
		switch {
		case c.names[path]:
		case live && existing.Node != "":
			running++
		case live && !changed:
			pods = append(pods, c.resume(existing))
		default:
			c.fork.DeletePod(path)
			c.names[path] = true
			pods = append(pods, c.statefulPod(set, ordinal, revision))
		}
	}
	c.noteRunning(running, wanted, changed)
	return pods, nil
}

func (c *controller) revision(set *appsv1.StatefulSet) string {
	revision := set.Name + "-" + digest(set)
	if before, ok := c.before.(*appsv1.StatefulSet); ok && !c.changed() {
		return cmp.Or(before.Status.UpdateRevision, revision)
	}
	return revision
}

func (c *controller) statefulPod(set *appsv1.StatefulSet, ordinal int, revision string) Pod {
	pod := Pod{Name: set.Name + "-" + strconv.Itoa(ordinal)}
	pod.Template = c.newPod(c.asOwner("apps/v1"), map[string]string{
		appsv1.StatefulSetPodNameLabel:        pod.Name,
		appsv1.PodIndexLabel:                  strconv.Itoa(ordinal),
		appsv1.ControllerRevisionHashLabelKey: revision,
	})
	addClaims(&pod, set.Spec.VolumeClaimTemplates)
	return pod
}

// addClaims gives a pod a volume and a claim for each template.
func addClaims(pod *Pod, templates []corev1.PersistentVolumeClaim) {
	spec := &pod.Template.Spec
	var volumes []corev1.Volume
	for _, template := range templates {
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Template.Namespace, Name: template.Name + "-" + pod.Name, Annotations: template.Annotations,
		}}
		claim = claim.DeepCopy()
		manifest.Normalize(claim)
		pod.Claims = append(pod.Claims, claim)
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
	}
	spec.Volumes = append(volumes, spec.Volumes...)
}
