package generate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	gpuDriver = "gpu.example.com"
	nicDriver = "nic.example.com"
	numaKey   = "example.com/numa"
)

// hardware is what a case's devices are like, and what has been given out.
type hardware struct {
	// Each case has only some of these, so that many have none.
	partitions, shares, fabric, tainted, unruly, admins bool

	slices []*resourcev1.ResourceSlice // all that there have been
	// given has each device that has ever had a claim to itself. The scheduler would free
	// a device that two claims have when either goes.
	given map[string]bool
}

func newHardware(d *dice) *hardware {
	return &hardware{
		partitions: d.percent(25), shares: d.percent(30), fabric: d.percent(30), tainted: d.percent(35), unruly: d.percent(25), admins: d.percent(20),
		given: map[string]bool{},
	}
}

func (g *generator) putOther(object manifest.Object) { g.others = put(g, g.others, object) }

func (g *generator) populateDevices() {
	if g.devices == nil {
		return
	}
	g.putClasses()
	for _, node := range g.nodeNames {
		g.publishOn(node)
	}
	if g.devices.fabric {
		g.publishFabric()
	}
	for _, namespace := range namespaces {
		for _, name := range templateNames {
			g.putTemplate(namespace, name)
		}
		for _, name := range sharedNames {
			g.putShared(namespace, name)
		}
	}
	for range g.between(0, 2*len(g.nodeNames)) {
		g.putAllocated()
	}
	if g.devices.tainted && g.percent(50) {
		g.putTaintRule()
	}
}

func (g *generator) changeDevices() {
	if g.devices == nil {
		return
	}
	switch namespace := g.namespace(); g.IntN(12) {
	case 0:
		g.publishOn(g.nodeName())
	case 1, 2:
		g.putAllocated()
	case 3, 4, 5:
		g.putTemplate(namespace, pick(g.dice, templateNames...))
	case 6:
		g.putShared(namespace, pick(g.dice, sharedNames...))
	case 7:
		g.putClasses()
	case 8:
		if g.devices.tainted {
			g.putTaintRule()
		}
	case 9:
		g.putPod(g.withClaimsMade(g.asked()))
	}
}

func cel(expressions ...string) (selectors []resourcev1.DeviceSelector) {
	for _, expression := range expressions {
		selectors = append(selectors, resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: expression}})
	}
	return selectors
}

// putClasses has them go by what a device's name says too. The scheduler's scores remember
// for ever that a device of some name was of a class.
func (g *generator) putClasses() {
	provides := maybe(g.dice, 75, string(gpu))
	if g.profile == "packing" { // BalancedAllocation panics on a resource that a class provides
		provides = nil
	}
	for _, class := range []resourcev1.DeviceClass{
		{ObjectMeta: named("", "gpu"), Spec: resourcev1.DeviceClassSpec{Selectors: cel(`device.driver == "gpu.example.com"`), ExtendedResourceName: provides}},
		{ObjectMeta: named("", "big"), Spec: resourcev1.DeviceClassSpec{Selectors: cel(`device.driver == "gpu.example.com"`, `device.attributes["gpu.example.com"].model == "big"`)}},
		{ObjectMeta: named("", "nic"), Spec: resourcev1.DeviceClassSpec{Selectors: cel(`device.driver == "nic.example.com"`), ExtendedResourceName: maybe(g.dice, 25, string(fpga))}},
		{ObjectMeta: named("", "any")},
	} {
		g.putOther(&class)
	}
}

func (g *generator) gpuDevice(prefix, model string, i int) resourcev1.Device {
	d := resourcev1.Device{
		Name: fmt.Sprint(prefix, model, "-", i),
		Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
			"model": {StringValue: &model}, numaKey: {IntValue: new(int64(i / 2 % 2))}, "firmware": {VersionValue: new(pick(g.dice, "1.2.0", "1.2.0", "2.0.1"))},
			"uuid": {StringValue: new(fmt.Sprint("u", g.next()))}, "boardSerial": {StringValue: new(fmt.Sprint("b", g.serial/2))},
		},
		Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: quantity(map[string]int{"small": 16, "big": 80}[model], "Gi")}},
	}
	if g.percent(90) {
		d.Attributes["gpu.example.com/linked"] = resourcev1.DeviceAttribute{BoolValue: new(model == "big")}
	}
	if g.devices.tainted && g.percent(25) {
		d.Taints = []resourcev1.DeviceTaint{g.deviceTaint()}
	}
	return d
}

func (g *generator) deviceTaint() resourcev1.DeviceTaint {
	return resourcev1.DeviceTaint{
		Key: pick(g.dice, "hot", "old"), Value: pick(g.dice, "", "x"),
		Effect: pick(g.dice, resourcev1.DeviceTaintEffectNoSchedule, resourcev1.DeviceTaintEffectNoExecute, resourcev1.DeviceTaintEffectNone),
	}
}

func (g *generator) nicDevice(i int) resourcev1.Device {
	d := resourcev1.Device{Name: fmt.Sprint("nic-", i), Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{numaKey: {IntValue: new(int64(g.IntN(2)))}}}
	if g.devices.shares && g.percent(80) {
		bandwidth := resourcev1.DeviceCapacity{Value: quantity(pick(g.dice, 6, 10), ""), RequestPolicy: maybe(g.dice, 70,
			resourcev1.CapacityRequestPolicy{Default: new(quantity(2, "")), ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: new(quantity(2, "")), Step: new(quantity(2, ""))}},
			resourcev1.CapacityRequestPolicy{Default: new(quantity(1, "")), ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: new(quantity(1, "")), Step: new(quantity(500, "m"))}},
			resourcev1.CapacityRequestPolicy{Default: new(quantity(1, "")), ValidValues: []resource.Quantity{quantity(1, ""), quantity(4, "")}})}
		d.AllowMultipleAllocations, d.Capacity = new(true), map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"bandwidth": bandwidth}
	}
	return d
}

// publishOn puts a node's pools, in place of any that it has.
func (g *generator) publishOn(node string) {
	on := func(devices ...resourcev1.Device) resourcev1.ResourceSliceSpec {
		return resourcev1.ResourceSliceSpec{NodeName: &node, Devices: devices}
	}
	var gpus, nics []resourcev1.Device
	model := pick(g.dice, "small", "big")
	for i := range pick(g.dice, 0, 1, 2, 4, 4, 6) {
		if g.percent(8) {
			model = pick(g.dice, "small", "big")
		}
		gpus = append(gpus, g.gpuDevice("", model, i))
	}
	switch {
	case g.devices.partitions && g.percent(60):
		g.publish(gpuDriver, node, resourcev1.ResourceSliceSpec{NodeName: &node, SharedCounters: cardCounters()}, on(g.partitions(model)...))
	case len(gpus) > 1 && g.percent(25):
		g.publish(gpuDriver, node, on(gpus[1:]...), on(gpus[0]))
	case gpus != nil && g.devices.unruly && g.percent(15): // one pool over several nodes
		g.publishAs(node+"-wide", gpuDriver, "wide", on(gpus...))
	case gpus != nil:
		g.publish(gpuDriver, node, on(gpus...))
	}
	for i := range g.between(0, 2) {
		nics = append(nics, g.nicDevice(i))
	}
	if nics != nil {
		g.publish(nicDriver, node, on(nics...))
	}
}

func cardCounters() []resourcev1.CounterSet {
	return []resourcev1.CounterSet{{Name: "card", Counters: map[string]resourcev1.Counter{"cores": {Value: quantity(4, "")}}}}
}

// partitions returns the ways to divide one card.
func (g *generator) partitions(model string) (devices []resourcev1.Device) {
	for i, cores := range some(g.dice, 6, 4, 2, 2, 1, 1, 1) {
		d := g.gpuDevice("part-", model, i)
		d.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: "card", Counters: map[string]resourcev1.Counter{"cores": {Value: quantity(cores, "")}}}}
		devices = append(devices, d)
	}
	return devices
}

// inSomeZone goes by name where devices are scored. The scheduler's scores remember for ever
// whether a node of some name matched a selector, whatever becomes of its labels.
func (g *generator) inSomeZone() *corev1.NodeSelector {
	in := corev1.NodeSelectorRequirement{Key: zoneKey, Operator: corev1.NodeSelectorOpIn, Values: some(g.dice, 2, zones...)}
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{in}}
	if g.profile == "ratio" || g.profile == "two-schedulers" {
		name := g.nodeNames[slices.Index(zones, in.Values[0])]
		term = corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{name}}}}
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
}

// publishFabric puts pools that several nodes reach. Their names sort both before and after those of nodes.
func (g *generator) publishFabric() {
	for _, pool := range some(g.dice, 2, "fabric-a", "fabric-b", "remote") {
		spec, driver := resourcev1.ResourceSliceSpec{}, pick(g.dice, gpuDriver, gpuDriver, nicDriver)
		for i := range g.between(1, 4) {
			d := g.nicDevice(i)
			if driver == gpuDriver {
				d = g.gpuDevice("", pick(g.dice, "small", "big"), i)
			}
			if d.BindsToNode = maybe(g.dice, 15, true); g.percent(10) {
				d.BindingConditions, d.BindingFailureConditions = []string{"Attached"}, []string{"Failed"}
			}
			spec.Devices = append(spec.Devices, d)
		}
		switch g.IntN(4) {
		case 0:
			spec.AllNodes = new(true)
		case 1:
			spec.PerDeviceNodeSelection = new(true)
			for i := range spec.Devices {
				if d := &spec.Devices[i]; g.percent(50) {
					d.NodeName = new(g.nodeName())
				} else {
					d.NodeSelector = g.inSomeZone()
				}
			}
		case 2:
			other := resourcev1.ResourceSliceSpec{NodeSelector: g.inSomeZone(), Devices: spec.Devices[1:]}
			g.publish(driver, pool, resourcev1.ResourceSliceSpec{NodeSelector: g.inSomeZone(), Devices: spec.Devices[:1]}, other)
			continue
		default:
			spec.NodeSelector = g.inSomeZone()
		}
		g.publish(driver, pool, spec)
	}
}

func (g *generator) publish(driver, pool string, specs ...resourcev1.ResourceSliceSpec) {
	g.publishAs(pool, driver, pool, specs...)
}

// publishAs puts a new generation of a pool. Slices of an older one may stay behind.
func (g *generator) publishAs(name, driver, pool string, specs ...resourcev1.ResourceSliceSpec) {
	generation, missing := int64(g.next()), 0
	switch last := specs[len(specs)-1]; {
	case pool == "wide":
		generation, missing = 1, g.IntN(2)
	case g.devices.unruly && g.percent(10):
		missing = 1
	case g.devices.unruly && g.percent(10): //nolint:gocritic // another throw: its devices' names repeat
		specs = append(specs, last)
	}
	for i, spec := range specs {
		spec.Driver, spec.Pool = driver, resourcev1.ResourcePool{Name: pool, Generation: generation, ResourceSliceCount: int64(len(specs) + missing)}
		slice := &resourcev1.ResourceSlice{ObjectMeta: named("", fmt.Sprint(name, "-", driver, "-", i)), Spec: spec}
		g.devices.slices = append(g.devices.slices, slice)
		g.putOther(slice)
	}
}

func (g *generator) putTaintRule() {
	g.putOther(&resourcev1.DeviceTaintRule{ObjectMeta: named("", pick(g.dice, "first", "second")), Spec: resourcev1.DeviceTaintRuleSpec{
		Taint: g.deviceTaint(),
		DeviceSelector: maybe(g.dice, 90, resourcev1.DeviceTaintSelector{
			Driver: maybe(g.dice, 70, gpuDriver, nicDriver), Pool: maybe(g.dice, 50, g.nodeName()), Device: maybe(g.dice, 50, "big-0", "small-0", "small-1", "nic-0"),
		}),
	}})
}
