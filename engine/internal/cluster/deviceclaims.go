package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// claimIndex finds ResourceClaims by their devices and by their pods.
type claimIndex struct {
	uses       cow.Map[string, []Use]                     // by driver, pool and device
	podClaims  cow.Map[string, *resourcev1.ResourceClaim] // by the path of a pod that owns or reserves it, a space and its name
	heldClaims cow.Map[string, *resourcev1.ResourceClaim] // those that no pod owns: by path, a space and the hold's name
}

// Use is one claim's part of one device.
type Use struct {
	*resourcev1.DeviceRequestAllocationResult
	Claim *resourcev1.ResourceClaim
	// Hold is the path of the hold that keeps it. It is empty if the claim is an object.
	Hold string
}

// DeviceClaim is an entry in a pod's resourceClaims, which has one of the two names.
type DeviceClaim struct{ Entry, Claim, Template string }

func deviceClaimsOf(pod *corev1.Pod) (claims []DeviceClaim) {
	for _, c := range pod.Spec.ResourceClaims {
		claims = append(claims, DeviceClaim{c.Name, ptr.Deref(c.ResourceClaimName, ""), ptr.Deref(c.ResourceClaimTemplateName, "")})
	}
	return claims
}

// OwnerOf returns the name of the pod that a claim was made for, or "".
func OwnerOf(claim *resourcev1.ResourceClaim) string {
	if owner := ControllerOf(claim); owner.Kind == manifest.Pod {
		return owner.Name
	}
	return ""
}

// UsesOf returns the claims on a device, but for those of administrators, which take nothing.
func (s *Snapshot) UsesOf(driver, pool, device string) []Use {
	return s.uses.Get(poolPrefix(driver, pool) + device)
}

// ClaimsOf returns by name the claims that the pod at a path owns or has reserved.
func (s *Snapshot) ClaimsOf(path string) (claims []*resourcev1.ResourceClaim) {
	if s.podClaims.Len() > 0 {
		for _, claim := range cow.WithPrefix(s.podClaims, path+" ") {
			claims = append(claims, claim)
		}
	}
	return claims
}

// HeldClaim returns a shared claim as a hold has had it allocated, or nil.
func (s *Snapshot) HeldClaim(namespace, name string) *resourcev1.ResourceClaim {
	if s.heldClaims.Len() > 0 {
		for _, claim := range cow.WithPrefix(s.heldClaims, namespace+"/"+name+" ") {
			return claim
		}
	}
	return nil
}

func (f *Fork) indexDeviceClaim(claim *resourcev1.ResourceClaim, add bool) {
	s, owner := &f.state, OwnerOf(claim)
	if owner == "" {
		s.deviceEpoch++
	} else {
		setIf(f.owner, &s.podClaims, claim.Namespace+"/"+owner+" "+claim.Name, claim, add)
	}
	for _, user := range claim.Status.ReservedFor {
		if user.Name != owner && user.Resource == "pods" {
			setIf(f.owner, &s.podClaims, claim.Namespace+"/"+user.Name+" "+claim.Name, claim, add)
		}
	}
	f.indexUses(claim, "", add)
}

func (f *Fork) indexHeldDevices(hold *Pod, add bool) {
	for _, claim := range hold.Hold.Devices {
		if OwnerOf(claim) == "" {
			f.state.deviceEpoch++
			setIf(f.owner, &f.state.heldClaims, claim.Namespace+"/"+claim.Name+" "+hold.Name(), claim, add)
		}
		f.indexUses(claim, hold.Path, add)
	}
}

func (f *Fork) indexUses(claim *resourcev1.ResourceClaim, hold string, add bool) {
	if claim.Status.Allocation == nil {
		return
	}
	for i := range claim.Status.Allocation.Devices.Results {
		device := &claim.Status.Allocation.Devices.Results[i]
		if ptr.Deref(device.AdminAccess, false) {
			continue
		}
		key := poolPrefix(device.Driver, device.Pool) + device.Device
		uses := withOrWithout(slices.Clone(f.state.uses.Get(key)), Use{device, claim, hold}, add)
		setIf(f.owner, &f.state.uses, key, uses, len(uses) > 0)
		f.markDevice(device, uses)
	}
}

// releaseClaims does what the control plane does once a pod has gone. Its own claims go, and
// one that it shared loses its devices if no other pod has reserved it.
func (f *Fork) releaseClaims(pod *Pod) {
	for _, claim := range f.state.ClaimsOf(pod.Path) {
		if f.state.takesBeyond(pod.Node, claim) { // on a node that has lost no pod
			f.state.deviceEpoch++
		}
		if OwnerOf(claim) == pod.Name() {
			f.remove(manifest.KeyOf(claim))
			continue
		}
		left := *claim
		left.Status.ReservedFor = slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor), func(user resourcev1.ResourceClaimConsumerReference) bool {
			return user.Name == pod.Name()
		})
		if len(left.Status.ReservedFor) == 0 {
			left.Status = resourcev1.ResourceClaimStatus{}
		}
		f.PutObject(&left)
	}
}

// takesBeyond reports whether a claim has a device of any pool but one node's.
func (s *Snapshot) takesBeyond(node string, claim *resourcev1.ResourceClaim) bool {
	return claim.Status.Allocation != nil && slices.ContainsFunc(claim.Status.Allocation.Devices.Results, func(device resourcev1.DeviceRequestAllocationResult) bool {
		pool := s.Pool(device.Driver, device.Pool)
		return len(pool) > 0 && !ptr.Equal(pool[0].Spec.NodeName, &node)
	})
}

// PassClaims gives a pod's claims to the pod that it is about to be renamed to.
func (f *Fork) PassClaims(pod *Pod, name string) {
	for _, claim := range f.state.ClaimsOf(pod.Path) {
		claim = claim.DeepCopy()
		for i := range claim.OwnerReferences {
			if owner := &claim.OwnerReferences[i]; owner.Name == pod.Name() {
				owner.Name = name
			}
		}
		for i := range claim.Status.ReservedFor {
			if user := &claim.Status.ReservedFor[i]; user.Name == pod.Name() {
				user.Name = name
			}
		}
		f.PutObject(claim)
	}
}
