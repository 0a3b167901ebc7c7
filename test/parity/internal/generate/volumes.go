package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (g *generator) addVolumes(spec *corev1.PodSpec) {
	add := func(source corev1.VolumeSource) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: fmt.Sprint("volume-", len(spec.Volumes)), VolumeSource: source})
	}
	if g.plays(claims, 60) {
		for _, i := range g.Perm(claimCount)[:pick(g.dice, 1, 1, 1, 2, 2, 3)] {
			add(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(i)}})
		}
	}
	if g.plays(claims, 12) {
		template := &corev1.PersistentVolumeClaimTemplate{Spec: g.claim("", "").Spec}
		add(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}})
	}
	if g.plays(disks, 50) {
		for range g.between(1, 2) {
			add(g.inlineDisk())
		}
	}
	if g.plays(images, 10) {
		add(corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: pick(g.dice, imageReferences...)}})
	}
}

func (g *generator) diskName() string { return fmt.Sprint("vol-", g.IntN(3)) }

func (g *generator) inlineDisk() (source corev1.VolumeSource) {
	switch name, readOnly := g.diskName(), g.percent(40); g.IntN(5) {
	case 0:
		source.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: name, ReadOnly: readOnly}
	case 1:
		source.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: name, ReadOnly: readOnly}
	case 2:
		source.ISCSI = &corev1.ISCSIVolumeSource{TargetPortal: "san.example.com", IQN: "iqn.2025-01.com.example:" + name, ReadOnly: readOnly}
	case 3:
		source.RBD = &corev1.RBDVolumeSource{
			CephMonitors: some(g.dice, 2, "mon-a", "mon-b", "mon-c"),
			RBDPool:      pick(g.dice, "", "rbd", "fast"), RBDImage: name, ReadOnly: readOnly,
		}
	case 4:
		source.CSI = &corev1.CSIVolumeSource{Driver: diskDriver}
	}
	return source
}

// withOwnClaims creates the claims of a pod's ephemeral volumes. Where one is
// missing Berth deliberately foresees it, while the scheduler waits, so these
// are never deleted.
func (g *generator) withOwnClaims(pod *corev1.Pod) *corev1.Pod {
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil {
			continue
		}
		claim := g.claim(pod.Namespace, pod.Name+"-"+volume.Name)
		claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
		if g.percent(30) {
			g.step.Put = append(g.step.Put, g.bind(claim, "for-"+claim.Name))
		}
		g.step.Put = append(g.step.Put, claim)
	}
	return pod
}
