package manifest

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func defaultDeviceClaim(claim *resourcev1.ResourceClaim) { defaultDeviceRequests(&claim.Spec) }

func defaultDeviceTemplate(template *resourcev1.ResourceClaimTemplate) {
	defaultDeviceRequests(&template.Spec.Spec)
}

func defaultDeviceRequests(spec *resourcev1.ResourceClaimSpec) {
	fill := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		if or(mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			or(count, 1)
		}
		for i := range tolerations {
			or(&tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	for _, request := range spec.Devices.Requests {
		if exact := request.Exactly; exact != nil {
			fill(&exact.AllocationMode, &exact.Count, exact.Tolerations)
		}
		for i := range request.FirstAvailable {
			alternative := &request.FirstAvailable[i]
			fill(&alternative.AllocationMode, &alternative.Count, alternative.Tolerations)
		}
	}
}

// defaultSlice takes a hand-typed pool that does not count its slices to have one.
func defaultSlice(slice *resourcev1.ResourceSlice) { or(&slice.Spec.Pool.ResourceSliceCount, 1) }

// What these strip is a driver's own: its parameters may be secret, and no scheduler reads them.

func stripDeviceClass(class *resourcev1.DeviceClass) { class.Spec.Config = nil }

func stripDeviceTemplate(template *resourcev1.ResourceClaimTemplate) {
	template.Spec.Spec.Devices.Config = nil
	deleteCopies(template.Spec.Annotations)
}

func stripDeviceClaim(claim *resourcev1.ResourceClaim) {
	claim.Spec.Devices.Config = nil
	if allocation := claim.Status.Allocation; allocation != nil {
		allocation.Devices.Config = nil
	}
	for i := range claim.Status.Devices {
		status := &claim.Status.Devices[i]
		status.Data, status.NetworkData = nil, nil
		for j, c := range status.Conditions {
			status.Conditions[j] = metav1.Condition{Type: c.Type, Status: c.Status}
		}
	}
}
