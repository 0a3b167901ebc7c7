package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/internal/versions"
)

// Size is what a pod is charged for.
type Size struct {
	Requests, Limits Amounts
	// Assumed is its CPU and memory for scoring.
	Assumed CPUAndMemory
}

// CPUAndMemory is in millicores and bytes.
type CPUAndMemory struct{ CPU, Memory int64 }

// sizes has one for each version, from the oldest.
type sizes [versions.Newest - versions.Oldest + 1]Size

// plainSize measures a pod that has one container and is not being resized, as most are,
// without the maps that adding up takes.
func plainSize(pod *corev1.Pod) (s Size, plain bool) {
	spec, status := &pod.Spec, &pod.Status
	if len(spec.Containers) != 1 || len(spec.InitContainers)+len(spec.Overhead)+len(status.AllocatedResources) > 0 ||
		spec.Resources != nil || status.Resources != nil ||
		resourcehelper.IsPodResizeInfeasible(pod) || !runAsAsked(spec.Containers, status.ContainerStatuses) {
		return s, false
	}
	own := &spec.Containers[0].Resources
	s.Requests, s.Assumed = AmountsOf(own.Requests), assumedSize
	if len(own.Limits) > 0 {
		s.Limits = AmountsOf(own.Limits)
	}
	for _, request := range s.Requests {
		switch request.Name {
		case corev1.ResourceCPU:
			s.Assumed.CPU = request.Value
		case corev1.ResourceMemory:
			s.Assumed.Memory = request.Value
		}
	}
	return s, true
}

// sizeEssence keeps the fields of a pod that its size depends on.
func sizeEssence(pod *corev1.Pod) *corev1.Pod {
	essences := func(containers []corev1.Container) []corev1.Container {
		essences := make([]corev1.Container, len(containers))
		for i := range containers {
			c, e := &containers[i], &essences[i]
			e.Name, e.Resources, e.RestartPolicy = c.Name, c.Resources, c.RestartPolicy
		}
		return essences
	}
	spec, status := &pod.Spec, &pod.Status
	e := &corev1.Pod{
		Spec: corev1.PodSpec{InitContainers: essences(spec.InitContainers), Containers: essences(spec.Containers), Resources: spec.Resources, Overhead: spec.Overhead},
		Status: corev1.PodStatus{
			InitContainerStatuses: status.InitContainerStatuses, ContainerStatuses: status.ContainerStatuses,
			AllocatedResources: status.AllocatedResources, Resources: status.Resources,
		},
	}
	if resourcehelper.IsPodResizeInfeasible(pod) {
		e.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
	}
	return e
}

// sizesOf returns a pod's size in the newest version and, if any differs, in each.
func sizesOf(pod *corev1.Pod) (newest Size, each *sizes) {
	newest = measure(pod)
	if pod.Status.Resources == nil && !resourcehelper.IsPodResizeInfeasible(pod) &&
		runAsAsked(pod.Spec.Containers, pod.Status.ContainerStatuses) && runAsAsked(pod.Spec.InitContainers, pod.Status.InitContainerStatuses) {
		return newest, nil
	}
	each = new(sizes)
	for i := range each {
		switch version := versions.Oldest + versions.Minor(i); {
		case version.Has(versions.ResizeByTotals):
			each[i] = newest
		case i > 0 && pod.Spec.Resources == nil:
			each[i] = each[0]
		default:
			each[i] = measure(atItsLargest(pod, version))
		}
	}
	if slices.ContainsFunc(each[:], newest.differs) {
		return newest, each
	}
	return newest, nil
}

func (s Size) differs(other Size) bool {
	return s.Assumed != other.Assumed || !slices.Equal(s.Requests, other.Requests) || !slices.Equal(s.Limits, other.Limits)
}

// runAsAsked reports whether no status says anything but what its container's spec does.
func runAsAsked(containers []corev1.Container, statuses []corev1.ContainerStatus) bool {
	repeats := func(said, asked corev1.ResourceList) bool {
		return said == nil || maps.EqualFunc(said, asked, resource.Quantity.Equal)
	}
	for i := range statuses {
		status := &statuses[i]
		c := containerOf(containers, status)
		if c != nil && (!repeats(status.AllocatedResources, c.Resources.Requests) || status.Resources != nil &&
			(!repeats(status.Resources.Requests, c.Resources.Requests) || !repeats(status.Resources.Limits, c.Resources.Limits))) {
			return false
		}
	}
	return true
}

func containerOf(containers []corev1.Container, status *corev1.ContainerStatus) *corev1.Container {
	for i := range containers {
		if containers[i].Name == status.Name {
			return &containers[i]
		}
	}
	return nil
}

// atItsLargest returns a pod without a status, in which each part that can be resized has
// the most of what it asks for, has been allocated and runs with.
func atItsLargest(pod *corev1.Pod, version versions.Minor) *corev1.Pod {
	largest := func(asked, running corev1.ResourceRequirements, allocated corev1.ResourceList) corev1.ResourceRequirements {
		if resourcehelper.IsPodResizeInfeasible(pod) {
			asked = corev1.ResourceRequirements{}
		}
		return corev1.ResourceRequirements{Requests: most(asked.Requests, running.Requests, allocated), Limits: most(asked.Limits, running.Limits)}
	}
	resized := func(containers []corev1.Container, statuses []corev1.ContainerStatus, sidecarsOnly bool) []corev1.Container {
		containers = slices.Clone(containers)
		for _, status := range statuses {
			if c := containerOf(containers, &status); c != nil && status.Resources != nil && (!sidecarsOnly || isSidecar(c)) {
				c.Resources = largest(c.Resources, *status.Resources, status.AllocatedResources)
			}
		}
		return containers
	}
	spec, status := pod.Spec, &pod.Status
	spec.Containers, spec.InitContainers = resized(spec.Containers, status.ContainerStatuses, false), resized(spec.InitContainers, status.InitContainerStatuses, true)
	if spec.Resources != nil && status.Resources != nil && version.Has(versions.PodLevelResize) {
		all := largest(*spec.Resources, *status.Resources, status.AllocatedResources)
		spec.Resources = &corev1.ResourceRequirements{Requests: only(all.Requests, spec.Resources.Requests), Limits: only(all.Limits, spec.Resources.Limits)}
	}
	return &corev1.Pod{Spec: spec}
}

func isSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func most(lists ...corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range lists {
		for name, quantity := range list {
			if known, listed := result[name]; !listed || quantity.Cmp(known) > 0 {
				result[name] = quantity
			}
		}
	}
	return result
}

// only returns a list's amounts of the resources that another names.
func only(list, names corev1.ResourceList) corev1.ResourceList {
	result := maps.Clone(names)
	for name := range result {
		result[name] = list[name]
	}
	return result
}

// assumedRequests is what kube-scheduler's scores charge a container that
// requests nothing, so that such pods do not all pile onto one node.
var (
	assumedSize     = CPUAndMemory{CPU: 100, Memory: 200 << 20}
	assumedRequests = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(assumedSize.CPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(assumedSize.Memory, resource.BinarySI),
	}
)

// measure adds up requests and limits. The helper builds several maps a call,
// so calls that cannot give a new result are left out.
func measure(pod *corev1.Pod) (s Size) {
	status := &pod.Status
	options := resourcehelper.PodResourcesOptions{
		UseStatusResources: len(status.ContainerStatuses)+len(status.InitContainerStatuses)+len(status.Conditions) > 0 ||
			status.Resources != nil,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}
	requests := resourcehelper.PodRequests(pod, options)
	s.Requests = AmountsOf(requests)

	anyContainer := func(test func(corev1.Container) bool) bool {
		return slices.ContainsFunc(pod.Spec.Containers, test) || slices.ContainsFunc(pod.Spec.InitContainers, test)
	}
	if pod.Spec.Resources != nil || anyContainer(func(c corev1.Container) bool { return len(c.Resources.Limits) > 0 }) {
		s.Limits = AmountsOf(resourcehelper.PodLimits(pod, options))
	}

	defaults := assumedRequests
	if resourcehelper.IsPodLevelRequestsSet(pod) {
		defaults = unrequested(requests)
	}
	assumed := s.Requests
	if options.UseStatusResources || anyContainer(func(c corev1.Container) bool { return len(unrequested(c.Resources.Requests)) > 0 }) {
		options.NonMissingContainerRequests = defaults
		assumed = AmountsOf(resourcehelper.PodRequests(pod, options))
	}
	s.Assumed = CPUAndMemory{assumed.Of(corev1.ResourceCPU), assumed.Of(corev1.ResourceMemory)}
	return s
}

// unrequested returns the assumed requests for the resources that are not listed.
func unrequested(requests corev1.ResourceList) (missing corev1.ResourceList) {
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if _, listed := requests[name]; listed {
			continue
		}
		if missing == nil {
			missing = corev1.ResourceList{}
		}
		missing[name] = assumedRequests[name]
	}
	return missing
}
