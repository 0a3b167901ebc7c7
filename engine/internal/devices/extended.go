package devices

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/versions"
)

// ClassFor returns the DeviceClass that provides an extended resource, or nil. Of several the newest does.
func ClassFor(s *cluster.Snapshot, name corev1.ResourceName) (chosen *resourcev1.DeviceClass) {
	if !strings.Contains(string(name), "/") || !s.Version().Has(versions.DeviceExtensions) {
		return nil
	}
	if class, implicit := strings.CutPrefix(string(name), resourcev1.ResourceDeviceClassPrefix); implicit {
		return cluster.Get[*resourcev1.DeviceClass](s, "", class)
	}
	for class := range cluster.List[*resourcev1.DeviceClass](s, "") {
		if ptr.Deref(class.Spec.ExtendedResourceName, "") == string(name) && (chosen == nil || class.CreationTimestamp.After(chosen.CreationTimestamp.Time)) {
			chosen = class
		}
	}
	return chosen
}

// IsForResources reports whether kube-scheduler has made a claim, for a pod's extended resources.
func IsForResources(claim *resourcev1.ResourceClaim) bool {
	return claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true"
}

// ForResources returns the claim, without a name, that stands for some of a pod's extended resources.
func ForResources(s *cluster.Snapshot, pod *corev1.Pod, names []corev1.ResourceName) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Annotations: map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"},
	}}
	requests, containers := &claim.Spec.Devices.Requests, slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, name := range names {
		add := func(container int, count int64) {
			place := slices.Index(slices.Sorted(maps.Keys(containers[container].Resources.Requests)), name)
			*requests = append(*requests, resourcev1.DeviceRequest{
				Name:    "container-" + strconv.Itoa(container) + "-request-" + strconv.Itoa(place),
				Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: ClassFor(s, name).Name, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count},
			})
		}
		// An init container borrows from the containers that start after it, and
		// the one that is left shortest gets the rest for them all.
		var later, shortfall int64
		shortest := 0
		for i, c := range slices.Backward(containers) {
			count := cluster.AmountsOf(c.Resources.Requests).Of(name)
			switch ends := i < len(pod.Spec.InitContainers) && ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways; {
			case !ends && count > 0:
				add(i, count)
				later += count
			case ends && count-later >= shortfall:
				shortest, shortfall = i, count-later
			}
		}
		if shortfall > 0 {
			add(shortest, shortfall)
		}
	}
	slices.SortFunc(*requests, func(a, b resourcev1.DeviceRequest) int { return strings.Compare(a.Name, b.Name) })
	return claim
}
