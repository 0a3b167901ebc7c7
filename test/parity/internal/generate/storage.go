package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	diskDriver = "disk.example.com"
	ebsDriver  = "ebs.csi.aws.com"
	ebsPlugin  = "kubernetes.io/aws-ebs"
	gceDriver  = "pd.csi.storage.gke.io"
	gcePlugin  = "kubernetes.io/gce-pd"

	claimCount  = 12
	staticCount = 8
)

func claimName(i int) string   { return fmt.Sprint("claim-", i) }
func boundVolume(i int) string { return fmt.Sprint("bound-", i) }

// drivers returns what attach limits are made of.
func (g *generator) drivers() (objects []manifest.Object) {
	for _, name := range []string{diskDriver, ebsDriver} {
		objects = append(objects, &storagev1.CSIDriver{ObjectMeta: named("", name), Spec: storagev1.CSIDriverSpec{
			StorageCapacity:               new(name == diskDriver && g.percent(70)),
			PreventPodSchedulingIfMissing: maybe(g.dice, 50, name == g.vitalDriver),
		}})
	}
	for _, name := range g.nodeNames {
		if g.percent(15) {
			continue
		}
		node := &storagev1.CSINode{ObjectMeta: named("", name)}
		if g.percent(70) {
			node.Annotations = map[string]string{corev1.MigratedPluginsAnnotationKey: pick(g.dice, ebsPlugin, gcePlugin, ebsPlugin+","+gcePlugin)}
		}
		for _, driver := range []string{diskDriver, ebsDriver, gceDriver} {
			if g.percent(80) {
				limit := maybe(g.dice, 85, storagev1.VolumeNodeResources{Count: maybe[int32](g.dice, 90, 0, 1, 2, 2, 3, 5)})
				node.Spec.Drivers = append(node.Spec.Drivers, storagev1.CSINodeDriver{Name: driver, NodeID: name, Allocatable: limit})
			}
		}
		objects = append(objects, node)
	}
	return objects
}

func (g *generator) storage() []manifest.Object {
	objects := []manifest.Object{
		g.class("immediate", diskDriver, storagev1.VolumeBindingImmediate),
		g.class("local", "kubernetes.io/no-provisioner", storagev1.VolumeBindingWaitForFirstConsumer),
		g.class("dynamic", diskDriver, storagev1.VolumeBindingWaitForFirstConsumer),
		g.class("other", pick(g.dice, diskDriver, ebsPlugin, ebsDriver), storagev1.VolumeBindingWaitForFirstConsumer),
	}
	for _, class := range []string{"dynamic", "other"} {
		for _, zone := range zones {
			objects = append(objects, g.capacity(class, zone))
		}
	}
	for i := range staticCount {
		objects = append(objects, g.staticVolume(i))
	}
	for i := range claimCount {
		claim := g.claim(namespaces[0], claimName(i))
		if g.percent(45) {
			objects = append(objects, g.bind(claim, boundVolume(i)))
		}
		objects = append(objects, claim)
	}
	for i := range 4 {
		objects = append(objects, &storagev1.VolumeAttachment{ObjectMeta: named("", fmt.Sprint("attachment-", i)), Spec: storagev1.VolumeAttachmentSpec{
			Attacher: pick(g.dice, diskDriver, diskDriver, ebsDriver), NodeName: g.nodeName(),
			Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(boundVolume(g.IntN(claimCount)))},
		}})
	}
	return objects
}

func (g *generator) class(name, provisioner string, mode storagev1.VolumeBindingMode) *storagev1.StorageClass {
	class := &storagev1.StorageClass{ObjectMeta: named("", name), Provisioner: provisioner, VolumeBindingMode: &mode}
	if g.percent(40) {
		class.AllowedTopologies = several(g.dice, 2, func() (term corev1.TopologySelectorTerm) {
			for _, key := range some(g.dice, 2, zoneKey, "disk") {
				term.MatchLabelExpressions = append(term.MatchLabelExpressions,
					corev1.TopologySelectorLabelRequirement{Key: key, Values: some(g.dice, 2, nodeLabelValues[key]...)})
			}
			return term
		})
	}
	return class
}

func (g *generator) capacity(class, zone string) *storagev1.CSIStorageCapacity {
	capacity := &storagev1.CSIStorageCapacity{
		ObjectMeta: named(namespaces[0], class+"-"+zone), StorageClassName: class,
		Capacity:          new(quantity(g.between(0, 30), "Gi")),
		MaximumVolumeSize: maybe(g.dice, 20, quantity(g.between(1, 10), "Gi")),
	}
	if g.percent(95) {
		capacity.NodeTopology = matching(zoneKey, zone)
	}
	return capacity
}

// claim returns one that is not bound. No two ask for the same size, or the order
// in which they take volumes would be up to the sort.
func (g *generator) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(namespace, name)}
	claim.CreationTimestamp, claim.Status.Phase = metav1.Time{Time: epoch}, corev1.ClaimPending
	claim.Spec = corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(pick(g.dice, "local", "local", "dynamic", "dynamic", "dynamic", "other")),
		AccessModes:      []corev1.PersistentVolumeAccessMode{g.accessMode()},
		VolumeMode:       maybe(g.dice, 5, corev1.PersistentVolumeBlock),
	}
	// Berth deliberately does not hold a batch to the node of the pod that first
	// uses a new shared volume, as the scheduler does until that volume is made.
	if claim.Spec.AccessModes[0] == corev1.ReadWriteMany {
		claim.Spec.StorageClassName = new("local")
	}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: quantity(g.between(1, 8)<<20+g.next(), "Ki")}
	switch g.IntN(40) {
	case 0, 1:
		claim.Spec.StorageClassName = maybe(g.dice, 80, "immediate", "immediate", "unknown", "")
	case 2:
		claim.DeletionTimestamp = &metav1.Time{Time: epoch}
	case 3:
		claim.Spec.VolumeName, claim.Status.Phase = "gone", pick(g.dice, corev1.ClaimLost, corev1.ClaimLost, corev1.ClaimPending)
	case 4, 5:
		claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": g.nodeName()}
	case 6, 7:
		claim.Spec.Selector = matching("grade", "gold")
	}
	return claim
}

func (g *generator) accessMode() corev1.PersistentVolumeAccessMode {
	return pick(g.dice, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadWriteOncePod)
}

// bind binds a claim to a new volume, and returns that.
func (g *generator) bind(claim *corev1.PersistentVolumeClaim, name string) *corev1.PersistentVolume {
	volume := g.volume(name)
	volume.Spec.Capacity, volume.Spec.AccessModes = claim.Spec.Resources.Requests, claim.Spec.AccessModes
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	volume.Status.Phase = corev1.VolumeBound
	claim.Spec.VolumeName, claim.Status.Phase = name, corev1.ClaimBound
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	if g.percent(4) {
		claim.Spec.VolumeName = "gone"
	}
	switch g.IntN(8) {
	case 0, 1:
		volume.Labels = map[string]string{pick(g.dice, zoneKey, corev1.LabelFailureDomainBetaZone): pick(g.dice, zones[0], zones[1], zones[0]+"__"+zones[2])}
	case 2:
		volume.Labels = map[string]string{pick(g.dice, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion): "region-0"}
	}
	return volume
}

// staticVolume returns one that waits for a claim. No two have the same size.
func (g *generator) staticVolume(i int) *corev1.PersistentVolume {
	volume := g.volume(fmt.Sprint("static-", i))
	volume.Spec.StorageClassName = pick(g.dice, "local", "local", "local", "dynamic")
	volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: quantity(g.between(3, 16)<<10+i, "Mi")}
	volume.Spec.AccessModes = pick(g.dice,
		[]corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		[]corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadWriteMany},
		[]corev1.PersistentVolumeAccessMode{g.accessMode()})
	volume.Status.Phase = corev1.VolumeAvailable
	switch g.IntN(20) {
	case 0:
		volume.Status.Phase = corev1.VolumeReleased
	case 1:
		volume.DeletionTimestamp = &metav1.Time{Time: epoch}
	case 2:
		volume.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	case 3, 4, 5, 6:
		volume.Labels = map[string]string{"grade": "gold"}
	}
	return volume
}

func (g *generator) volume(name string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: named("", name)}
	switch source := &volume.Spec.PersistentVolumeSource; g.IntN(8) {
	case 0:
		source.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: g.diskName()}
	case 1:
		source.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: g.diskName()}
	case 2:
		source.NFS = &corev1.NFSVolumeSource{Server: "files.example.com", Path: "/"}
	case 3:
		source.CSI = &corev1.CSIPersistentVolumeSource{Driver: ebsDriver, VolumeHandle: g.diskName()}
	default:
		source.CSI = &corev1.CSIPersistentVolumeSource{Driver: diskDriver, VolumeHandle: name}
	}
	if g.percent(60) {
		near := pick(g.dice,
			corev1.NodeSelectorRequirement{Key: zoneKey, Operator: corev1.NodeSelectorOpIn, Values: some(g.dice, 2, zones...)},
			corev1.NodeSelectorRequirement{Key: hostKey, Operator: corev1.NodeSelectorOpIn, Values: some(g.dice, 2, g.nodeNames...)},
			g.nodeRequirement())
		terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{near}}}
		if g.percent(10) {
			terms = append(terms, g.nodeTerm())
		}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	return volume
}
