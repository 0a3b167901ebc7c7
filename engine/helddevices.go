package engine

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/rules"
)

// moveHeldDevices finds other devices on its node for each hold that has lost one to a real
// claim. kube-scheduler knows nothing of holds, and takes the first device that is free to it.
func moveHeldDevices(fork *cluster.Fork, ledger *holds.Ledger) {
	s := fork.View()
	var displaced []*cluster.Pod
	for _, hold := range s.Holds() {
		if slices.ContainsFunc(hold.Hold.Devices, func(claim *resourcev1.ResourceClaim) bool { return isDisplaced(s, hold, claim) }) {
			displaced = append(displaced, hold)
		}
	}
	for _, hold := range displaced {
		n, exists := s.NodeNamed(hold.Node)
		if !exists {
			continue
		}
		details := *hold.Hold
		details.Devices = slices.Clone(details.Devices)
		var own []*resourcev1.ResourceClaim
		for i, claim := range details.Devices {
			if cluster.OwnerOf(claim) != "" {
				details.Devices[i] = new(*claim)
				own = append(own, details.Devices[i])
			}
		}
		without := fork.Freeze().Fork()
		without.DeletePod(hold.Path)
		results := rules.Reallocate(without.View(), n, own)
		for i := range results {
			own[i].Status.Allocation = &results[i]
		}
		if results != nil {
			ledger.Changed = append(ledger.Changed, fork.PutHold(hold.Object(), details))
		}
	}
}

// isDisplaced reports whether a claim of some other pod has taken a device that a hold keeps for its own.
func isDisplaced(s *cluster.Snapshot, hold *cluster.Pod, claim *resourcev1.ResourceClaim) bool {
	if claim.Status.Allocation == nil || cluster.OwnerOf(claim) == "" {
		return false
	}
	return slices.ContainsFunc(claim.Status.Allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool {
		return r.ShareID == nil && r.AdminAccess == nil && slices.ContainsFunc(s.UsesOf(r.Driver, r.Pool, r.Device), func(use cluster.Use) bool {
			return use.Hold == "" && (use.Claim.Namespace != hold.Namespace || cluster.OwnerOf(use.Claim) != hold.WaitsFor())
		})
	})
}
