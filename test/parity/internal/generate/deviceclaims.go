package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/manifest"
)

var (
	templateNames = []string{"one", "two", "three"}
	sharedNames   = []string{"common", "joint"}

	// The ways of reading a device differ, as Berth shares answers by what a selector reads.
	gpuSelectors = []string{
		`device.attributes["gpu.example.com"].model == "big"`,
		`device.attributes["gpu.example.com"]["model"] != "big" && device.attributes["example.com"].numa == 0`,
		`device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0`,
		`device.attributes["gpu.example.com"].firmware.isGreaterThan(semver("1.5.0")) || device.attributes["example.com"].numa == 1`,
		`cel.bind(g, device.attributes["gpu.example.com"], g.model == "small" && g.firmware.major() == 1)`,
		`has(device.attributes["gpu.example.com"].linked) && device.attributes["gpu.example.com"].linked`,
		`!device.attributes["gpu.example.com"].?linked.orValue(false)`,
		`"linked" in device.attributes["gpu.example.com"]`,
		`device.attributes["gpu.example.com"].exists(name, name == "linked")`,
		`device.attributes["gpu.example.com"].boardSerial > "b3"`,
	}
)

// brokenSelector is an error on a device that lacks the attribute.
const brokenSelector = `device.attributes["gpu.example.com"].linked`

func (g *generator) deviceRequest() *resourcev1.ExactDeviceRequest {
	r := &resourcev1.ExactDeviceRequest{DeviceClassName: pick(g.dice, "gpu", "gpu", "gpu", "big", "nic", "any"), Count: pick[int64](g.dice, 0, 1, 1, 1, 2, 2, 3)}
	switch {
	case g.percent(1):
		r.DeviceClassName = "missing"
	case r.DeviceClassName == "gpu" && g.devices.unruly && g.percent(15):
		r.Selectors = cel(brokenSelector)
	case r.DeviceClassName == "gpu" && g.percent(60):
		r.Selectors = cel(some(g.dice, pick(g.dice, 1, 1, 2), gpuSelectors...)...)
	case r.DeviceClassName == "nic" && g.devices.shares && g.percent(70):
		r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"bandwidth": quantity(pick(g.dice, 1000, 1200, 3000, 7000), "m")}}
	case g.devices.shares && g.percent(15):
		r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"memory": quantity(20, "Gi")}}
	}
	if g.percent(8) {
		r.AllocationMode, r.Count = resourcev1.DeviceAllocationModeAll, 0
	}
	if g.devices.tainted && g.percent(40) {
		r.Tolerations = []resourcev1.DeviceToleration{pick(g.dice,
			resourcev1.DeviceToleration{Operator: resourcev1.DeviceTolerationOpExists},
			resourcev1.DeviceToleration{Key: "hot", Operator: resourcev1.DeviceTolerationOpExists, Effect: resourcev1.DeviceTaintEffectNoSchedule},
			resourcev1.DeviceToleration{Key: "old", Operator: resourcev1.DeviceTolerationOpEqual, Value: "x"})}
	}
	return r
}

func (g *generator) claimSpec() (spec resourcev1.ResourceClaimSpec) {
	claim := &spec.Devices
	var names []string
	for i := range pick(g.dice, 1, 1, 1, 2, 2, 3) {
		request := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i)}
		names = append(names, request.Name)
		for j := range pick(g.dice, 0, 0, 0, 0, 0, 2, 3) {
			r := g.deviceRequest()
			request.FirstAvailable = append(request.FirstAvailable, resourcev1.DeviceSubRequest{
				Name: fmt.Sprint("a", j), DeviceClassName: r.DeviceClassName, Selectors: r.Selectors, AllocationMode: r.AllocationMode, Count: r.Count,
				Tolerations: r.Tolerations, Capacity: r.Capacity,
			})
			names = append(names, fmt.Sprint(request.Name, "/a", j))
		}
		if request.FirstAvailable == nil {
			if request.Exactly = g.deviceRequest(); g.devices.admins {
				request.Exactly.AdminAccess = maybe(g.dice, 40, true)
			}
		}
		claim.Requests = append(claim.Requests, request)
	}
	for range pick(g.dice, 0, 0, 0, 0, 1, 1, 2) {
		attribute := new(pick[resourcev1.FullyQualifiedName](g.dice, numaKey, numaKey, "gpu.example.com/firmware", "gpu.example.com/boardSerial"))
		constraint := resourcev1.DeviceConstraint{MatchAttribute: attribute}
		if g.percent(20) {
			constraint = resourcev1.DeviceConstraint{DistinctAttribute: attribute}
		}
		if g.percent(35) {
			constraint.Requests = some(g.dice, 2, names...)
		}
		claim.Constraints = append(claim.Constraints, constraint)
	}
	return spec
}

func (g *generator) putTemplate(namespace, name string) {
	g.putOther(&resourcev1.ResourceClaimTemplate{ObjectMeta: named(namespace, name), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: g.claimSpec()}})
}

// putShared puts a claim that pods name. It may have devices already, and may have users.
func (g *generator) putShared(namespace, name string) {
	claim := &resourcev1.ResourceClaim{ObjectMeta: named(namespace, name), Spec: g.claimSpec()}
	if g.percent(4) {
		claim.DeletionTimestamp = &metav1.Time{Time: epoch}
	}
	if g.percent(50) {
		g.allocate(claim)
	}
	if user := g.somePod(func(pod *corev1.Pod) bool { return isBound(pod) && pod.Namespace == namespace }); user != nil && claim.Status.Allocation != nil && g.percent(50) {
		claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: user.Name, UID: user.UID}}
	}
	g.putOther(claim)
}

func ownedBy(pod *corev1.Pod) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
}

// putAllocated has some running pod take devices.
func (g *generator) putAllocated() {
	pod := g.somePod(isBound)
	if pod == nil {
		return
	}
	claim := &resourcev1.ResourceClaim{ObjectMeta: named(pod.Namespace, fmt.Sprint("taken-", g.next())), Spec: g.claimSpec()}
	if g.allocate(claim); claim.Status.Allocation != nil {
		claim.OwnerReferences = ownedBy(pod)
		claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
		g.putOther(claim)
	}
}

// allocate gives a claim some devices of one slice, whatever it asks for.
func (g *generator) allocate(claim *resourcev1.ResourceClaim) {
	if len(g.devices.slices) == 0 {
		return
	}
	slice := &pick(g.dice, g.devices.slices...).Spec
	if len(slice.Devices) == 0 {
		return
	}
	allocation := &resourcev1.AllocationResult{NodeSelector: slice.NodeSelector}
	if slice.NodeName != nil {
		allocation.NodeSelector = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{*slice.NodeName}}},
		}}}
	}
	for _, d := range some(g.dice, 2, slice.Devices...) {
		r := resourcev1.DeviceRequestAllocationResult{Request: pick(g.dice, "r0", "r0/a1"), Driver: slice.Driver, Pool: slice.Pool.Name, Device: d.Name}
		switch id := fmt.Sprint(r.Driver, "/", r.Pool, "/", r.Device); {
		case g.devices.admins && g.percent(20):
			r.AdminAccess = new(true)
		case ptr.Deref(d.AllowMultipleAllocations, false):
			r.ShareID, r.ConsumedCapacity = new(types.UID(fmt.Sprint(g.next()))), map[resourcev1.QualifiedName]resource.Quantity{"bandwidth": quantity(g.between(1, 4), "")}
		case g.devices.given[id]:
			continue
		default:
			g.devices.given[id] = true
		}
		if r.BindingConditions, r.BindingFailureConditions = d.BindingConditions, d.BindingFailureConditions; r.BindingConditions != nil {
			claim.Status.Devices = append(claim.Status.Devices, resourcev1.AllocatedDeviceStatus{
				Driver: r.Driver, Pool: r.Pool, Device: r.Device, ShareID: (*string)(r.ShareID),
				Conditions: []metav1.Condition{{Type: pick(g.dice, "Attached", "Failed"), Status: metav1.ConditionTrue}},
			})
		}
		allocation.Devices.Results = append(allocation.Devices.Results, r)
	}
	if allocation.Devices.Results != nil {
		claim.Status.Allocation = allocation
	}
}

// addDevices gives a pod at most one shared claim: of two idle ones the scheduler would free either.
func (g *generator) addDevices(pod *corev1.Pod) {
	if g.devices == nil {
		return
	}
	for i := range pick(g.dice, 0, 1, 1, 1, 1, 1, 2) {
		name := pick(g.dice, templateNames...)
		if g.percent(1) {
			name = "lost"
		}
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: fmt.Sprint("own", i), ResourceClaimTemplateName: &name})
	}
	if g.percent(20) {
		name := pick(g.dice, sharedNames...)
		if g.percent(4) {
			name = "lost"
		}
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: "shared", ResourceClaimName: &name})
	}
	for c := range manifest.Containers(&pod.Spec) {
		if g.percent(12) {
			if c.Resources.Limits == nil {
				c.Resources.Limits = corev1.ResourceList{}
			}
			c.Resources.Limits[pick(g.dice, gpu, gpu, corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix+"big"))] = quantity(g.between(1, 2), "")
		}
	}
}

// withClaimsMade does for a pending pod what the claim controller would have.
func (g *generator) withClaimsMade(pod *corev1.Pod) *corev1.Pod {
	for _, entry := range pod.Spec.ResourceClaims {
		if entry.ResourceClaimTemplateName != nil {
			claim := &resourcev1.ResourceClaim{ObjectMeta: named(pod.Namespace, fmt.Sprint("made-", g.next())), Spec: g.claimSpec()}
			claim.OwnerReferences = ownedBy(pod)
			g.putOther(claim)
			pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, corev1.PodResourceClaimStatus{Name: entry.Name, ResourceClaimName: &claim.Name})
		}
	}
	return g.withOwnClaims(pod)
}
