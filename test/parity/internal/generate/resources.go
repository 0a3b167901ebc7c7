package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	gpu       corev1.ResourceName = "example.com/gpu"
	fpga      corev1.ResourceName = "vendor.io/fpga"
	hugePages corev1.ResourceName = "hugepages-2Mi"
)

func quantity(amount int, unit string) resource.Quantity {
	return resource.MustParse(fmt.Sprint(amount, unit))
}

// amount is mostly round, so that exact fits happen, and otherwise tests rounding.
func (g *generator) amount(step, steps int, unit string) resource.Quantity {
	if g.percent(65) {
		return quantity(step*g.between(1, steps), unit)
	}
	return quantity(g.between(1, step*steps), unit)
}

func (g *generator) allocatable() corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    quantity(pick(g.dice, 2000, 3000, 3890, 4000, 8000), "m"),
		corev1.ResourceMemory: quantity(pick(g.dice, 2<<20, 4<<20, 4<<20-1237, 8<<20, 15_999_123), "Ki"),
		corev1.ResourcePods:   quantity(pick(g.dice, 3, 5, 8, 110, 110, 110), ""),
	}
	if g.plays(oddResources, 4) {
		delete(list, pick(g.dice, corev1.ResourceCPU, corev1.ResourceMemory))
	}
	for _, name := range []corev1.ResourceName{gpu, fpga} {
		if g.plays(oddResources, 70) {
			list[name] = quantity(g.between(0, 6), "")
		}
	}
	if g.plays(oddResources, 70) {
		list[hugePages] = quantity(256*g.between(0, 6), "Mi")
	}
	if g.plays(oddResources, 85) {
		list[corev1.ResourceEphemeralStorage] = quantity(g.between(4, 30), "Gi")
	}
	return list
}

// compute leaves out cpu or memory at times, or asks for none: scoring tells the two apart.
func (g *generator) compute(steps int) corev1.ResourceList {
	list := corev1.ResourceList{}
	if g.percent(85) {
		list[corev1.ResourceCPU] = g.amount(250, steps, "m")
	}
	if g.percent(85) {
		list[corev1.ResourceMemory] = g.amount(256, steps, "Mi")
	}
	if g.percent(5) {
		list[pick(g.dice, corev1.ResourceCPU, corev1.ResourceMemory)] = quantity(0, "")
	}
	return list
}

func (g *generator) requirements() corev1.ResourceRequirements {
	if g.percent(10) {
		return corev1.ResourceRequirements{}
	}
	steps := 3
	if g.plays(priorities, 50) { // crowded nodes give preemption work
		steps = 10
	}
	r := corev1.ResourceRequirements{Requests: g.compute(steps), Limits: corev1.ResourceList{}}
	if g.percent(8) {
		r.Requests, r.Limits = r.Limits, r.Requests
	}
	for _, name := range []corev1.ResourceName{gpu, fpga} {
		if g.plays(oddResources, 15) {
			r.Limits[name] = quantity(g.between(0, 2), "")
		}
	}
	if g.plays(oddResources, 12) {
		r.Limits[hugePages] = quantity(128*g.between(1, 4), "Mi")
	}
	if g.plays(oddResources, 20) {
		r.Requests[corev1.ResourceEphemeralStorage] = g.amount(1024, 8, "Mi")
	}
	return r
}

func (g *generator) addPodResources(spec *corev1.PodSpec) {
	if g.plays(oddResources, 15) {
		spec.Overhead = g.compute(1)
	}
	if g.plays(oddResources, 15) {
		spec.Resources = &corev1.ResourceRequirements{Requests: g.compute(8)}
		if g.percent(20) {
			pages := quantity(512, "Mi")
			spec.Resources.Requests[hugePages], spec.Resources.Limits = pages, corev1.ResourceList{hugePages: pages}
		}
	}
}

// resize makes a running pod's status differ from its spec.
func (g *generator) resize(pod *corev1.Pod) {
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for _, c := range containers {
			status := corev1.ContainerStatus{Name: c.Name}
			if g.percent(80) {
				status.Resources = &corev1.ResourceRequirements{Requests: g.compute(5)}
			}
			if g.percent(60) {
				status.AllocatedResources = g.compute(5)
			}
			list = append(list, status)
		}
		return list
	}
	pod.Status.ContainerStatuses = statuses(pod.Spec.Containers)
	pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers)
	if pod.Spec.Resources != nil && g.percent(60) || g.percent(10) {
		pod.Status.Resources = &corev1.ResourceRequirements{Requests: g.compute(8)}
		pod.Status.AllocatedResources = g.compute(8)
	}
	if g.percent(40) {
		setCondition(pod, corev1.PodResizePending, pick(g.dice, corev1.PodReasonInfeasible, corev1.PodReasonDeferred))
	}
}
