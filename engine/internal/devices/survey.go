package devices

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// Device is one that a node has, for those who describe it.
type Device struct {
	*resourcev1.Device
	Slice *resourcev1.ResourceSlice
	// Taken says that a claim has it to itself, and Shared that some have shares of it.
	Taken, Shared bool
	// Local says that no other node has it.
	Local bool
}

// Survey lists the devices of nodes, with every taint that they have.
type Survey struct {
	*Judge
	roaming []Device
	where   []cluster.NodeSet // of each of those
}

// Survey begins one, which is good until a claim changes.
func (j *Judge) Survey() *Survey {
	survey := &Survey{Judge: j}
	for _, slice := range j.s.Roaming() {
		nodes := j.reachOf(slice.ResourceSlice)
		for _, d := range j.devicesOf(slice, false) {
			if ptr.Deref(slice.Spec.PerDeviceNodeSelection, false) {
				nodes = j.reach(d.NodeName, d.AllNodes, d.NodeSelector)
			}
			survey.roaming, survey.where = append(survey.roaming, d), append(survey.where, nodes)
		}
	}
	return survey
}

func (j *Judge) devicesOf(slice cluster.Slice, local bool) []Device {
	ruled := j.ruled(slice.ResourceSlice)
	devices := make([]Device, len(cluster.DevicesOf(ruled)))
	for i := range devices {
		devices[i] = Device{&ruled.Spec.Devices[i], slice.ResourceSlice, slice.Taken.Has(i), slice.Shared.Has(i), local}
	}
	return devices
}

// On returns a node's devices, those of stale slices too.
func (s *Survey) On(n cluster.NodeID) (devices []Device) {
	for _, slice := range s.s.Node(n).Slices {
		devices = append(devices, s.devicesOf(slice, true)...)
	}
	for i, d := range s.roaming {
		if s.where[i].Has(n) {
			devices = append(devices, d)
		}
	}
	return devices
}

// Offered reports whether a device is of its pool's latest generation, and that is complete.
func (s *Survey) Offered(d Device) bool {
	var peers, here int64
	for _, other := range s.s.Pool(d.Slice.Spec.Driver, d.Slice.Spec.Pool.Name) {
		switch generation := d.Slice.Spec.Pool.Generation; {
		case other.Spec.Pool.Generation > generation:
			return false
		case other.Spec.Pool.Generation == generation && ptr.Equal(other.Spec.NodeName, d.Slice.Spec.NodeName):
			here++
			fallthrough
		case other.Spec.Pool.Generation == generation:
			peers++
		}
	}
	return peers == d.Slice.Spec.Pool.ResourceSliceCount || here == d.Slice.Spec.Pool.ResourceSliceCount
}

// Meets reports whether an expression is true of a device.
func (j *Judge) Meets(d Device, expression string) bool {
	return j.run([]*test{j.testOf(expression)}, d.Slice.Spec.Driver, d.Device).outcome == passes
}

// Breaks reports whether an option's selectors cannot be evaluated on a device.
func (j *Judge) Breaks(d Device, o *Option) bool {
	return j.run(o.tests, d.Slice.Spec.Driver, d.Device).outcome == breaks
}

// InClass reports whether a device is of a class.
func (j *Judge) InClass(d Device, class *resourcev1.DeviceClass) bool {
	return j.run(j.testsOf(class.Spec.Selectors), d.Slice.Spec.Driver, d.Device).outcome == passes
}

// Untolerated returns a taint that keeps an option off a device, or nil.
func (j *Judge) Untolerated(d Device, o *Option) *resourcev1.DeviceTaint {
	return j.untolerated(d.Device, o.Tolerations)
}

// Holds reports whether a device has the capacity that an option asks for: when unused, or
// with what is left of it. It leaves out how a driver rounds.
func (j *Judge) Holds(d Device, o *Option, left bool) bool {
	asked := ptr.Deref(o.Capacity, resourcev1.CapacityRequirements{}).Requests
	for name := range asked {
		if _, has := d.Capacity[name]; !has {
			return false
		}
	}
	for name, capacity := range d.Capacity {
		share, stated := asked[name]
		if !stated {
			share = ptr.Deref(ptr.Deref(capacity.RequestPolicy, resourcev1.CapacityRequestPolicy{}).Default, capacity.Value)
		}
		if share = share.DeepCopy(); left && d.Shared {
			if consumed := j.Consumed(d.Slice, d.Name)[name]; consumed != nil {
				share.Add(*consumed)
			}
		}
		if share.Cmp(capacity.Value) > 0 {
			return false
		}
	}
	return true
}

// Overlapping returns the devices in use that leave a partition too few of its pool's counters.
func (j *Judge) Overlapping(d Device) (others []Device) {
	if len(d.ConsumesCounters) == 0 || d.Shared {
		return nil
	}
	pool := j.s.Pool(d.Slice.Spec.Driver, d.Slice.Spec.Pool.Name)
	for _, use := range d.ConsumesCounters {
		var has map[string]resourcev1.Counter
		var drawing []Device
		needed := corev1.ResourceList{}
		draw := func(counters map[string]resourcev1.Counter) {
			for name, counter := range counters {
				total := needed[corev1.ResourceName(name)]
				total.Add(counter.Value)
				needed[corev1.ResourceName(name)] = total
			}
		}
		draw(use.Counters)
		for _, slice := range pool {
			if i := slices.IndexFunc(slice.Spec.SharedCounters, func(set resourcev1.CounterSet) bool { return set.Name == use.CounterSet }); i >= 0 {
				has = slice.Spec.SharedCounters[i].Counters
			}
			for i := range slice.Spec.Devices {
				other := Device{Device: &slice.Spec.Devices[i], Slice: slice}
				for _, theirs := range other.ConsumesCounters {
					if theirs.CounterSet == use.CounterSet && j.Uses(other) != nil {
						draw(theirs.Counters)
						drawing = append(drawing, other)
					}
				}
			}
		}
		for name, counter := range has {
			if counter.Value.Cmp(needed[corev1.ResourceName(name)]) < 0 {
				others = append(others, drawing...)
				break
			}
		}
	}
	return others
}

// Uses returns the claims on a device.
func (j *Judge) Uses(d Device) []cluster.Use {
	return j.s.UsesOf(d.Slice.Spec.Driver, d.Slice.Spec.Pool.Name, d.Name)
}

// Readings words what an expression reads of a device, such as "memory=24Gi".
func (j *Judge) Readings(d Device, expression string) words.Text {
	s := j.testOf(expression).selector
	var parts []words.Text
	for _, name := range namesRead(s, d.Attributes, nil) {
		parts = append(parts, words.Say("%s=%s", words.Key(string(name)), valueOf(d.Attributes[name])))
	}
	for _, name := range namesRead(s, d.Capacity, nil) {
		parts = append(parts, words.Say("%s=%s", words.Key(string(name)), new(d.Capacity[name].Value)))
	}
	switch {
	case parts != nil:
		return words.Join(parts, " ")
	case len(s.reads) > 0:
		return words.Say("no %s", words.Join(words.Each(s.reads, words.Key), " or "))
	}
	return words.Say("driver %s", words.Key(d.Slice.Spec.Driver))
}

// Attribute words one attribute of a device, by its full name.
func Attribute(d Device, name resourcev1.FullyQualifiedName) words.Text {
	if value, has := attributeOf(d.Slice.Spec.Driver, d.Device, name); has {
		return words.Say("%s=%s", words.Key(string(name)), valueOf(value))
	}
	return words.Say("no %s", words.Key(string(name)))
}

// Capacities words what a device has, or has left, of the capacities that an option asks for.
func (j *Judge) Capacities(d Device, o *Option, left bool) words.Text {
	names := slices.Sorted(maps.Keys(d.Capacity))
	if o.Capacity != nil {
		names = slices.Sorted(maps.Keys(o.Capacity.Requests))
	}
	return words.Join(words.Each(names, func(name resourcev1.QualifiedName) words.Text {
		capacity, has := d.Capacity[name]
		if !has {
			return words.Say("no %s", words.Key(string(name)))
		}
		value := capacity.Value.DeepCopy()
		if consumed := j.Consumed(d.Slice, d.Name)[name]; left && consumed != nil {
			value.Sub(*consumed)
		}
		return words.Say("%s=%s", words.Key(string(name)), &value)
	}), " ")
}

func valueOf(a resourcev1.DeviceAttribute) words.Text {
	switch {
	case a.IntValue != nil:
		return words.Say("%d", *a.IntValue)
	case a.BoolValue != nil:
		return words.Say("%s", words.Plain(strconv.FormatBool(*a.BoolValue)))
	}
	return words.Say("%s", words.Value(ptr.Deref(a.StringValue, ptr.Deref(a.VersionValue, ""))))
}
