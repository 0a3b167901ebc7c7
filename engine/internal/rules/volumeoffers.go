package rules

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// offer is what a waiting claim would get on some nodes: an existing volume, or
// else a new one, from a pool of storage if its driver reports any.
type offer struct {
	claim  *corev1.PersistentVolumeClaim
	volume *corev1.PersistentVolume
	pool   *storagev1.CSIStorageCapacity
	nodes  cluster.NodeSet
}

func (p *Plan) offer(nodes cluster.NodeSet, o offer) {
	if !nodes.Empty() {
		o.nodes = p.copyOf(nodes)
		p.offers = append(p.offers, o)
	}
}

func (p *Plan) offersOn(n cluster.NodeID) (offers []offer) {
	for _, o := range p.offers {
		if o.nodes.Has(n) {
			offers = append(offers, o)
		}
	}
	return offers
}

// bindWaiting works out every node's offers. The claims are judged together,
// smallest first, since they compete for the same volumes.
func (p *Plan) bindWaiting(claims []*corev1.PersistentVolumeClaim) (unmatched, full cluster.NodeSet) {
	unmatched, full = p.newSet(), p.newSet()
	if len(claims) == 0 {
		return unmatched, full
	}

	// A claim that has a node is being provisioned there.
	type need struct {
		claim *corev1.PersistentVolumeClaim
		nodes cluster.NodeSet // those where no existing volume serves it
	}
	var needs []need
	open := p.copyOf(p.all)
	claims = slices.DeleteFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
		node, selected := claim.Annotations[selectedNode]
		if !selected {
			node, selected = p.s.HeldNode(claim)
		}
		if selected {
			open.Intersect(p.named([]string{node}))
			needs = append(needs, need{claim, p.copyOf(p.all)})
		}
		return selected
	})
	copy(unmatched, open)
	unmatched.Invert(p.all)

	slices.SortStableFunc(claims, func(a, b *corev1.PersistentVolumeClaim) int {
		return a.Spec.Resources.Requests.Storage().Cmp(*b.Spec.Resources.Requests.Storage())
	})
	taken := map[*corev1.PersistentVolume]cluster.NodeSet{}
	for _, claim := range claims {
		needs = append(needs, need{claim, p.offerExisting(claim, open, taken)})
	}
	for _, need := range needs {
		need.nodes.Intersect(open)
		p.offerNew(need.claim, need.nodes, unmatched, full)
		open.Subtract(unmatched)
		open.Subtract(full)
	}
	return unmatched, full
}

// offerExisting gives each node the best volume that it reaches and that the
// pod's other claims have not taken there. It returns the nodes left without.
func (p *Plan) offerExisting(claim *corev1.PersistentVolumeClaim, nodes cluster.NodeSet, taken map[*corev1.PersistentVolume]cluster.NodeSet) cluster.NodeSet {
	without := p.copyOf(nodes)
	for _, volume := range p.volumesFor(claim) {
		if without.Empty() {
			break
		}
		served := p.reaching(volume)
		served.Intersect(without)
		served.Subtract(taken[volume])
		p.offer(served, offer{claim: claim, volume: volume})
		without.Subtract(served)
		served.Union(taken[volume])
		taken[volume] = served
	}
	return without
}

// volumesFor returns the volumes that could serve a claim, smallest first, or
// only the one that is reserved for it.
func (p *Plan) volumesFor(claim *corev1.PersistentVolumeClaim) (volumes []*corev1.PersistentVolume) {
	var selector cluster.Selector
	if claim.Spec.Selector != nil {
		selector = cluster.SelectorOf(claim.Spec.Selector)
	}
	for _, volume := range p.s.VolumesOpenTo(claim) {
		ref := p.s.ClaimRef(volume)
		reserved := ref != nil && ref.Name == claim.Name && ref.Namespace == claim.Namespace && (ref.UID == "" || ref.UID == claim.UID)
		class, annotated := volume.Annotations[corev1.BetaStorageClassAnnotation]
		if !annotated {
			class = volume.Spec.StorageClassName
		}
		switch {
		case ref != nil && !reserved,
			class != cluster.ClassOf(claim),
			cmp.Or(claim.Spec.VolumeName, volume.Name) != volume.Name,
			volume.DeletionTimestamp != nil,
			volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0,
			!ptr.Equal(volume.Spec.VolumeMode, claim.Spec.VolumeMode),
			ptr.Deref(volume.Spec.VolumeAttributesClassName, "") != ptr.Deref(claim.Spec.VolumeAttributesClassName, ""):
		case reserved:
			return []*corev1.PersistentVolume{volume}
		case volume.Status.Phase == corev1.VolumeAvailable && selector.Matches(volume.Labels) &&
			!slices.ContainsFunc(claim.Spec.AccessModes, func(m corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(volume.Spec.AccessModes, m) }):
			volumes = append(volumes, volume)
		}
	}
	slices.SortStableFunc(volumes, func(a, b *corev1.PersistentVolume) int {
		return a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage())
	})
	return volumes
}

func provisions(class *storagev1.StorageClass, claim *corev1.PersistentVolumeClaim) bool {
	return class != nil && class.Provisioner != "" && class.Provisioner != "kubernetes.io/no-provisioner" && claim.Spec.VolumeName == ""
}

// offerNew offers a new volume on nodes, which it uses up. It adds to unmatched
// those where the class cannot make one, and to full those without the room.
func (p *Plan) offerNew(claim *corev1.PersistentVolumeClaim, nodes, unmatched, full cluster.NodeSet) {
	class := p.classOf(claim)
	if !provisions(class, claim) {
		unmatched.Union(nodes)
		return
	}
	outside := p.allowedBy(class)
	outside.Invert(nodes)
	unmatched.Union(outside)
	nodes.Subtract(outside)

	driver := cluster.Get[*storagev1.CSIDriver](p.s, "", class.Provisioner)
	size, sized := claim.Spec.Resources.Requests[corev1.ResourceStorage]
	if !sized || driver == nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
		p.offer(nodes, offer{claim: claim})
		return
	}
	for pool := range cluster.List[*storagev1.CSIStorageCapacity](p.s, "") {
		largest := cmp.Or(pool.MaximumVolumeSize, pool.Capacity)
		if pool.StorageClassName != class.Name || pool.NodeTopology == nil || largest == nil || largest.Cmp(size) < 0 {
			continue
		}
		served := p.copyOf(nodes)
		for _, r := range cluster.SelectorOf(pool.NodeTopology).Requirements {
			served.Intersect(p.labelled(r.Key, corev1.NodeSelectorOperator(r.Operator), r.Values...))
		}
		p.offer(served, offer{claim: claim, pool: pool})
		nodes.Subtract(served)
	}
	full.Union(nodes)
}

func (p *Plan) allowedBy(class *storagev1.StorageClass) cluster.NodeSet {
	if len(class.AllowedTopologies) == 0 {
		return p.copyOf(p.all)
	}
	nodes := p.newSet()
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, e := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
		nodes.Union(p.matching(&term))
	}
	return nodes
}

// Bindings returns the volumes and claims that change when the pod takes a node.
func (p *Plan) Bindings(n cluster.NodeID) (changed []manifest.Object) {
	for _, o := range p.offersOn(n) {
		shared := slices.Contains(o.claim.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(o.claim.Spec.AccessModes, corev1.ReadOnlyMany)
		switch {
		case o.volume != nil:
			volume := o.volume.DeepCopy()
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: o.claim.Namespace, Name: o.claim.Name, UID: o.claim.UID}
			changed = append(changed, volume)
		case !shared: // other nodes can use a shared volume as soon as it is made
			claim := cluster.ToAnnotate(o.claim)
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, selectedNode, p.s.Node(n).Name)
			changed = append(changed, claim)
		}
	}
	return changed
}
