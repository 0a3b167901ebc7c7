package fixes

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/near"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// mendVolumes returns the ways to meet a condition on a pod's volumes. Some may be nil.
func (at site) mendVolumes(c *rules.Condition) (edits []*edit) {
	volumes := explain.VolumesOf(at.Admitted(), c)
	if len(volumes) == 0 {
		return nil
	}
	_, unusable := c.Cause.(rules.UnusableClaim)
	_, outOfReach := c.Cause.(rules.Reach)
	for _, v := range volumes {
		name := explain.ClaimOf(at.Pod, v)
		switch claim := cluster.Get[*corev1.PersistentVolumeClaim](at.View, at.Admitted().Namespace, name); {
		case name == "" || !unusable && !outOfReach && c.Rule != rules.VolumeBinding:
		case claim == nil:
			edits = append(edits, at.supplyClaim(v.Name, name)...)
		case claim.Status.Phase == corev1.ClaimPending && claim.DeletionTimestamp == nil:
			edits = append(edits, at.mendUnbound(v, claim)...)
		case unusable || outOfReach:
			e := at.startAfresh(claim)
			if outOfReach && !at.miss.Meant { // it has nodes of its own, which are only full or unwell
				e = e.ifAllElseFails()
			}
			edits = append(edits, e)
		}
	}
	return append(edits, scratch(volumes))
}

// scratch puts an emptyDir in the place of each volume that a node must reach or attach.
func scratch(volumes []corev1.Volume) *edit {
	var names []string
	for _, v := range volumes {
		if v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.CSI != nil ||
			v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.ISCSI != nil || v.RBD != nil {
			names = append(names, v.Name)
		}
	}
	list := words.List(words.Each(names, words.Name))
	return onPod(EditPod, "scratch "+list.String(), 10, words.Say("use an emptyDir for volume %s", list), func(spec *corev1.PodSpec) {
		for i, v := range spec.Volumes {
			if slices.Contains(names, v.Name) {
				spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
			}
		}
	}).costs(Data, words.Say("it runs without its data, and loses what it writes")).ifAllElseFails()
}

// inUse reports whether a pod on a node has a claim.
func inUse(s *cluster.Snapshot, namespace, claim string) bool {
	for _, shape := range s.ShapesClaiming(namespace, claim) {
		for range s.NodesRunning(shape) {
			return true
		}
	}
	return false
}

// supplyClaim is for a claim that does not exist: it may be misnamed, in another namespace, or never made.
func (at site) supplyClaim(volume, name string) (edits []*edit) {
	view, namespace := at.View, at.Admitted().Namespace
	meant, found := near.Best(name, slices.Values(namesOf[*corev1.PersistentVolumeClaim](view, namespace)), func(a, b string) bool {
		return near.Name(a, b) || near.Part(a, b) && !inUse(view, namespace, b)
	})
	if found {
		description := words.Say("did you mean %s? Use that claim, in place of %s", words.Name(meant), words.Name(name))
		edits = append(edits, onPod(EditPod, "correct claim "+name, 1, description, func(spec *corev1.PodSpec) {
			for _, v := range spec.Volumes {
				if v.Name == volume && v.PersistentVolumeClaim != nil {
					v.PersistentVolumeClaim.ClaimName = meant
				}
			}
		}).corrects())
	}
	if observed[*corev1.PersistentVolumeClaim](at.search, namespace, name) != nil {
		return edits
	}
	const empty = "it starts with an empty volume"
	model, like := workload.ClaimTemplate(at.search.Target, name), words.Say("from its template")
	for other := range cluster.List[*corev1.PersistentVolumeClaim](view, "") {
		if model == nil && other.Name == name && at.search.knows(other.Namespace) {
			model, like = other, words.Say("like the one in %s", words.Namespace(other.Namespace))
		}
	}
	create := words.Say("create a claim %s in namespace %s", words.Name(name), words.Namespace(namespace))
	if model == nil { // its size is for its user to say, so there is no command
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		return append(edits, onCluster(EditStorage, "claim "+name, 3, create, putNew(claim)).costs(Little, words.Say(empty)))
	}
	claim := unbound(model)
	claim.Namespace, claim.Name, claim.OwnerReferences = namespace, name, nil
	return append(edits, onCluster(EditStorage, "claim "+name, 3, words.Say("%s %s", create, like), putNew(claim)).
		bySending(claim, "create").costs(Little, words.Say(empty)))
}

// unbound returns a claim as its author would send it again.
func unbound(from *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{Spec: *from.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: from.Namespace, Name: from.Name, Labels: from.Labels, OwnerReferences: from.OwnerReferences,
	}}
	if class := cluster.ClassOf(from); class != "" {
		claim.Spec.StorageClassName = &class
	}
	claim.Spec.VolumeName = ""
	return claim
}

// putNew puts a claim that the volume controller has yet to see.
func putNew(claim *corev1.PersistentVolumeClaim) change {
	claim = claim.DeepCopy()
	manifest.Normalize(claim)
	cluster.MarkNew(claim)
	return put(claim)
}

// replace makes a claim again, since little of one can be changed in place. One that
// only the question has is changed in its manifest, and needs no command.
func (at site) replace(claim *corev1.PersistentVolumeClaim, about string, description words.Text) *edit {
	e := onCluster(EditStorage, about+claim.Name, 2, description, putNew(claim))
	if observed[*corev1.PersistentVolumeClaim](at.search, claim.Namespace, claim.Name) != nil {
		e.bySending(claim, "replace", "--force")
	}
	return e
}

// startAfresh gives up a volume. Kubernetes would not delete a claim that a running pod has.
func (at site) startAfresh(claim *corev1.PersistentVolumeClaim) *edit {
	if inUse(at.View, claim.Namespace, claim.Name) {
		return nil
	}
	e := at.replace(unbound(claim), "afresh ", words.Say("delete claim %s and make it again, with a new volume", words.Name(claim.Name)))
	if cluster.Get[*corev1.PersistentVolume](at.View, "", claim.Spec.VolumeName) != nil {
		e.changes = append(e.changes, remove(manifest.Key{Kind: "PersistentVolume", Name: claim.Spec.VolumeName}))
	}
	return e.costs(Data, words.Say("its data is lost, unless it is restored from a backup or a replica"))
}

func (at site) mendUnbound(v corev1.Volume, claim *corev1.PersistentVolumeClaim) (edits []*edit) {
	name, class := words.Name(claim.Name), cluster.Get[*storagev1.StorageClass](at.View, "", cluster.ClassOf(claim))
	for volume := range cluster.List[*corev1.PersistentVolume](at.View, "") {
		ref := volume.Spec.ClaimRef
		if volume.Status.Phase == corev1.VolumeReleased && (ref == nil || at.search.knows(ref.Namespace)) &&
			(volume.Name == claim.Spec.VolumeName || claim.Spec.VolumeName == "" && ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name) {
			edits = append(edits, rebind(volume, claim))
		}
	}
	if node := claim.Annotations["volume.kubernetes.io/selected-node"]; node != "" && node != at.node.Name || claim.Spec.VolumeName != "" {
		edits = append(edits, at.replace(unbound(claim), "afresh ", words.Say("make claim %s again, tied to no node or volume", name)).
			costs(Margin, words.Say("it starts with an empty volume")))
	}
	if class == nil && claim.Spec.VolumeName == "" {
		edits = append(edits, at.otherClasses(v, claim)...)
	}
	if cluster.Get[*corev1.PersistentVolume](at.View, "", claim.Spec.VolumeName) == nil {
		edits = append(edits, at.provide(claim, class))
	}
	return edits
}

// bind returns the changes that the volume controller makes once a volume is reserved for a claim.
func bind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) []change {
	volume, claim = volume.DeepCopy(), claim.DeepCopy()
	volume.Spec.ClaimRef, volume.Status.Phase = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}, corev1.VolumeBound
	claim.Spec.VolumeName, claim.Status.Phase = volume.Name, corev1.ClaimBound
	manifest.Normalize(volume)
	manifest.Normalize(claim)
	return []change{put(volume), put(claim)}
}

// rebind is for a volume that is still reserved for a claim that is gone.
func rebind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *edit {
	patch, _ := json.Marshal([]operation{{"add", "/spec/claimRef", corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}}}) // strings always encode
	description := words.Say("reserve released volume %s for claim %s, so that the two bind", words.Name(volume.Name), words.Name(claim.Name))
	return onCluster(EditStorage, "claim "+claim.Name, 1, description, bind(volume, claim)...).
		by("patch", "persistentvolume", volume.Name, "--type=json", "-p", string(patch)).
		costs(Little, words.Say("it gets whatever the volume's last user left there"))
}

func provisions(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != "kubernetes.io/no-provisioner"
}

// provide supposes a volume that somebody makes by hand, or that a provisioner is late with.
func (at site) provide(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *edit {
	name, size := words.Name(claim.Name), claim.Spec.Resources.Requests
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(claim.Spec.VolumeName, "for-"+claim.Name)},
		Spec:       corev1.PersistentVolumeSpec{Capacity: size, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: cluster.ClassOf(claim)},
	}
	e := onCluster(EditStorage, "volume for "+claim.Name, 3, words.Say("create a volume of %s for claim %s", size.Storage(), name), bind(volume, claim)...).
		costs(Money, words.Say("storage that somebody must set up"))
	switch {
	case class == nil:
		if isShared(claim) {
			e.description = words.Say("create a ReadWriteMany volume of %s for claim %s, or a class that makes them", size.Storage(), name)
		}
		e.desperate = cluster.ClassOf(claim) != "" && at.View.Count("StorageClass") > 0
	case !provisions(class) || claim.Spec.VolumeName != "":
	case *class.VolumeBindingMode == storagev1.VolumeBindingImmediate:
		e.description = words.Say("get provisioner %s to make the volume of claim %s", words.Name(class.Provisioner), name)
		e.costs(Little, words.Say("work on the provisioner: the claim's events say why it has not"))
	default:
		e.description = words.Say("give class %s room for the %s of claim %s on %s", words.Name(class.Name), size.Storage(), name, words.Node(at.node.Name))
		e.desperate = !at.miss.Meant
	}
	return e
}

// otherClasses is for a claim whose class does not exist, or that has none. It takes the
// nearest name, or else the default, or else any that could give it a volume.
func (at site) otherClasses(v corev1.Volume, claim *corev1.PersistentVolumeClaim) (edits []*edit) {
	written, names := cluster.ClassOf(claim), namesOf[*storagev1.StorageClass](at.View, "")
	for volume := range cluster.List[*corev1.PersistentVolume](at.View, "") {
		if class := volume.Spec.StorageClassName; volume.Status.Phase == corev1.VolumeAvailable && !slices.Contains(names, class) && class != written && class != "" {
			names = append(names, class)
		}
	}
	var plain corev1.PersistentVolumeClaim
	admit.DefaultClaim(at.View, &plain)
	if meant, found := near.Best(written, slices.Values(names), func(a, b string) bool { return near.Name(a, b) || near.Part(a, b) }); found {
		names = []string{meant}
	} else if isShared(claim) {
		names = slices.DeleteFunc(names, func(name string) bool { return !sharesFiles(at.View, name) })
	} else if plain.Spec.StorageClassName != nil {
		names = []string{*plain.Spec.StorageClassName}
	}
	for _, name := range names[:min(len(names), 2)] {
		e := at.reclassify(v, claim, name).costs(Little, words.Say("it gets whatever storage that class gives"))
		if written != "" && len(names) == 1 {
			e.corrects().description = words.Say("did you mean %s? Give claim %s that class", words.Name(name), words.Name(claim.Name))
			if e.object == nil && workload.ClaimTemplate(at.search.Target, claim.Name) != nil {
				e.what = words.Say("none now, but the claims of further replicas will name %s too", words.Name(written))
			}
			edits = append(edits, alias(cluster.Get[*storagev1.StorageClass](at.View, "", name), claim))
		}
		edits = append(edits, e)
	}
	return edits
}

// isShared reports whether a claim wants files that several nodes write, which a disk cannot give.
func isShared(claim *corev1.PersistentVolumeClaim) bool {
	return slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) && ptr.Deref(claim.Spec.VolumeMode, "") != corev1.PersistentVolumeBlock
}

var fileServer = regexp.MustCompile(`(?i)nfs|efs|file|smb|cephfs|gluster|lustre|fsx|longhorn`)

// sharesFiles goes by a class's provisioner, or by the volumes that it has.
func sharesFiles(s *cluster.Snapshot, name string) bool {
	for volume := range cluster.List[*corev1.PersistentVolume](s, "") {
		if volume.Spec.StorageClassName == name && slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany) {
			return true
		}
	}
	class := cluster.Get[*storagev1.StorageClass](s, "", name)
	return class != nil && fileServer.MatchString(class.Provisioner)
}

// reclassify changes a claim's class at its source, where that is still possible.
func (at site) reclassify(v corev1.Volume, claim *corev1.PersistentVolumeClaim, class string) *edit {
	changed := unbound(claim)
	changed.Spec.StorageClassName = &class
	e := at.replace(changed, "class "+class+" for ", words.Say("give claim %s class %s", words.Name(claim.Name), words.Name(class)))
	target := at.search.Target
	switch live := at.search.Base.Observed().Record(manifest.KeyOf(target)).Data != nil; {
	case v.Ephemeral != nil:
		e.spec = func(spec *corev1.PodSpec) {
			for _, own := range spec.Volumes {
				if own.Name == v.Name && own.Ephemeral != nil {
					own.Ephemeral.VolumeClaimTemplate.Spec.StorageClassName = &class
				}
			}
		}
	case !live && workload.ClaimTemplate(target, claim.Name) != nil:
		e.object = func(edited manifest.Object) {
			workload.ClaimTemplate(edited, claim.Name).Spec.StorageClassName = &class
		}
	}
	return e
}

// alias makes the class that a claim names, as a copy of one that exists.
func alias(model *storagev1.StorageClass, claim *corev1.PersistentVolumeClaim) *edit {
	if !provisions(model) {
		return nil
	}
	class := model.DeepCopy()
	class.ObjectMeta = metav1.ObjectMeta{Name: cluster.ClassOf(claim)}
	description := words.Say("create a storage class %s like %s", words.Name(class.Name), words.Name(model.Name))
	return onCluster(EditStorage, "class "+class.Name, 3, description, put(class), mutate(claim.Namespace, claim.Name, cluster.MarkNew)).
		bySending(class, "create").costs(Little, words.Say("every claim that names %s then gets that storage", words.Name(class.Name)))
}
