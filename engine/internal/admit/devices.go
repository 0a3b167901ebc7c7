package admit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/words"
)

type deviceUse struct {
	s *cluster.Snapshot
	*resourcev1.ResourceClaim
	pod *cluster.Shape // its owner's, or nil
}

func storedDeviceUse(s *cluster.Snapshot, claim *resourcev1.ResourceClaim) deviceUse {
	use := deviceUse{s: s, ResourceClaim: claim}
	if pod := s.Pod(claim.Namespace + "/" + cluster.OwnerOf(claim)); pod != nil {
		use.pod = pod.Shape
	}
	return use
}

func (deviceUse) inScope(corev1.ScopedResourceSelectorRequirement) bool { return false }

func (u deviceUse) amount(key string) cluster.Amount {
	if key == "count/resourceclaims.resource.k8s.io" {
		return one
	}
	if class, named := strings.CutSuffix(key, corev1.ResourceClaimsPerClass); named {
		return cluster.Amount{Value: u.devicesOf(class)}
	}
	// A class's devices count towards both the names that it has as a resource.
	resource, isRequest := strings.CutPrefix(key, corev1.DefaultResourceRequestsPrefix)
	class := devices.ClassFor(u.s, corev1.ResourceName(resource))
	if !isRequest || class == nil {
		return cluster.Amount{}
	}
	count := u.devicesOf(class.Name)
	if devices.IsForResources(u.ResourceClaim) && u.pod != nil { // what its pod is charged is not charged twice
		count -= u.pod.Requests.Of(corev1.ResourceName(resource))
	}
	return cluster.Amount{Value: max(count, 0)}
}

// devicesOf returns the most devices of a class that the claim could be given.
func (u deviceUse) devicesOf(class string) (total int64) {
	for i := range u.Spec.Devices.Requests {
		var most int64
		for _, o := range devices.OptionsOf(&u.Spec.Devices.Requests[i]) {
			if o.DeviceClassName == class && o.All() {
				most = max(most, resourcev1.AllocationResultsMaxSize)
			} else if o.DeviceClassName == class {
				most = max(most, min(o.Count, cluster.MaxAmount))
			}
		}
		total += most
	}
	return total
}

// DeviceClaims checks whether a pod's ResourceClaims may be added, and returns the first that
// may not, with the reason. It does not count them.
func (q *Quotas) DeviceClaims(pod *cluster.Shape, claims ...*resourcev1.ResourceClaim) (refused *resourcev1.ResourceClaim, _ *Refusal) {
	for _, claim := range claims {
		if err := mayAdminister(q.s, claim); err != nil {
			return claim, &Refusal{By: Validation, Cause: err}
		}
		if err := afford(q.accountsOf(claim.Namespace), deviceUse{q.s, claim, pod}); err != nil {
			return claim, &Refusal{By: resourceQuota, Cause: err}
		}
		q.CountDeviceClaim(pod, claim, 1)
		defer q.CountDeviceClaim(pod, claim, -1)
	}
	return nil, nil
}

// BroughtDeviceClaim is DeviceClaims for one that came with the question, and so is counted already.
func (q *Quotas) BroughtDeviceClaim(claim *resourcev1.ResourceClaim) *Refusal {
	q.accountsOf(claim.Namespace)
	q.CountDeviceClaim(nil, claim, -1)
	defer q.CountDeviceClaim(nil, claim, 1)
	_, refusal := q.DeviceClaims(nil, claim)
	return refusal
}

// CountDeviceClaim must hear of each ResourceClaim that the fork gains (1) or loses (-1).
func (q *Quotas) CountDeviceClaim(pod *cluster.Shape, claim *resourcev1.ResourceClaim, change int64) {
	charge(q.accounts[claim.Namespace], deviceUse{q.s, claim, pod}, change)
}

func mayAdminister(s *cluster.Snapshot, claim *resourcev1.ResourceClaim) error {
	for i, request := range claim.Spec.Devices.Requests {
		if request.Exactly == nil || request.Exactly.AdminAccess == nil || !*request.Exactly.AdminAccess {
			continue
		}
		// Of a namespace that the inventory does not list, the labels are not known.
		if namespace := cluster.Get[*corev1.Namespace](s, "", claim.Namespace); namespace != nil && namespace.Labels[resourcev1.DRAAdminNamespaceLabelKey] != "true" {
			return words.Errorf("spec.devices.requests[%d].adminAccess: Forbidden: admin access to devices requires the `resource.kubernetes.io/admin-access: true` label on the containing namespace", i)
		}
	}
	return nil
}
