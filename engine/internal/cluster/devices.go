package cluster

import (
	"cmp"
	"crypto/sha256"
	"iter"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unique"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// deviceIndex has the devices that drivers publish, and the claims on them.
type deviceIndex struct {
	slices  cow.Map[string, *resourcev1.ResourceSlice] // by sliceKey, as is the next
	roaming cow.Map[string, Slice]                     // those that name no node
	claimIndex

	deviceEpoch int
}

// Slice is a ResourceSlice, with the state of its devices.
type Slice struct {
	*resourcev1.ResourceSlice
	// Layout is equal for slices whose devices differ only in their names and in the values
	// of the attributes that are Personal, as those of nodes of one type do.
	Layout Layout
	// Taken are the devices that a claim has to itself, and Shared those that any has a share of.
	Taken, Shared DeviceSet
	// Pool is the state of its pool or, if it names a node, of the pool's slices on that node.
	Pool PoolState
}

// Layout is a digest, held so that it is quick to compare.
type Layout = unique.Handle[[16]byte]

// PoolState says how much an allocator must know to deal with a pool.
type PoolState int8

// The states, from the simplest.
const (
	// Plain is whole, and its devices are each taken or free, whatever the others are.
	Plain PoolState = iota
	// Intricate is whole, and has partitions, shares or binding conditions.
	Intricate
	// Irregular is being updated, is invalid, or is spread over nodes.
	Irregular
)

// DeviceSet is some of a slice's devices, by position. It has room for as many as Kubernetes allows.
type DeviceSet [resourcev1.ResourceSliceMaxDevices / 64]uint64

// Has reports whether a device is in the set.
func (s DeviceSet) Has(i int) bool { return s[i>>6]&(1<<(i&63)) != 0 }

// Set puts a device in the set, or takes it out.
func (s *DeviceSet) Set(i int, member bool) {
	if s[i>>6] &^= 1 << (i & 63); member {
		s[i>>6] |= 1 << (i & 63)
	}
}

// And returns the devices that are in t too.
func (s DeviceSet) And(t DeviceSet) DeviceSet { return DeviceSet{s[0] & t[0], s[1] & t[1]} }

// Without returns the devices that are not in t.
func (s DeviceSet) Without(t DeviceSet) DeviceSet { return DeviceSet{s[0] &^ t[0], s[1] &^ t[1]} }

// Len returns the number of devices.
func (s DeviceSet) Len() int { return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) }

// Empty reports whether there is none.
func (s DeviceSet) Empty() bool { return s[0]|s[1] == 0 }

// First returns the lowest position, of a set that is not empty.
func (s DeviceSet) First() int {
	if s[0] != 0 {
		return bits.TrailingZeros64(s[0])
	}
	return 64 + bits.TrailingZeros64(s[1])
}

// DevicesOf returns the devices of a slice that a DeviceSet can hold, which of a valid one is all.
func DevicesOf(slice *resourcev1.ResourceSlice) []resourcev1.Device {
	return slice.Spec.Devices[:min(len(slice.Spec.Devices), resourcev1.ResourceSliceMaxDevices)]
}

var personalAttribute = regexp.MustCompile(`(?i)[gu]uid|serial|^mac|address$|^ipv?[46]?$|(host|node)name`)

// Personal reports whether an attribute is of the sort that no two nodes have in common. A
// wrong guess costs only time.
func Personal(attribute string) bool {
	return personalAttribute.MatchString(attribute[strings.IndexByte(attribute, '/')+1:])
}

func layoutOf(slice *resourcev1.ResourceSlice) Layout {
	spec := resourcev1.ResourceSliceSpec{Driver: slice.Spec.Driver, SharedCounters: slice.Spec.SharedCounters, Devices: slices.Clone(slice.Spec.Devices)}
	personal := map[resourcev1.QualifiedName]bool{}
	for i := range spec.Devices {
		d := &spec.Devices[i]
		attributes := make(map[resourcev1.QualifiedName]resourcev1.DeviceAttribute, len(d.Attributes))
		for name, value := range d.Attributes {
			if _, known := personal[name]; !known {
				personal[name] = Personal(string(name))
			}
			if !personal[name] {
				attributes[name] = value
			}
		}
		d.Name, d.Attributes, d.Taints = "", attributes, slices.Clone(d.Taints)
		for j := range d.Taints {
			d.Taints[j].TimeAdded = nil
		}
	}
	digest := sha256.Sum256(manifest.Encode(&resourcev1.ResourceSlice{Spec: spec}).Data)
	return unique.Make([16]byte(digest[:]))
}

// StateOf returns the state of a pool that has these slices.
func StateOf(pool []*resourcev1.ResourceSlice) (state PoolState) {
	names, counters := map[string]bool{}, map[string]map[string]resourcev1.Counter{}
	for _, slice := range pool {
		spec := &slice.Spec
		if spec.Pool != pool[0].Spec.Pool || spec.Pool.ResourceSliceCount != int64(len(pool)) || !ptr.Equal(spec.NodeName, pool[0].Spec.NodeName) ||
			len(spec.Devices) > resourcev1.ResourceSliceMaxDevices || len(spec.SharedCounters) > 0 && len(spec.Devices) > 0 {
			return Irregular
		}
		for _, set := range spec.SharedCounters {
			if _, repeated := counters[set.Name]; repeated {
				return Irregular
			}
			counters[set.Name], state = set.Counters, Intricate
		}
		if spec.PerDeviceNodeSelection != nil {
			state = Intricate
		}
	}
	for _, slice := range pool {
		for i := range slice.Spec.Devices {
			d := &slice.Spec.Devices[i]
			if names[d.Name] || !drawsOn(d, counters) {
				return Irregular
			}
			names[d.Name] = true
			if ptr.Deref(d.AllowMultipleAllocations, false) || len(d.BindingConditions) > 0 {
				state = Intricate
			}
		}
	}
	return state
}

// drawsOn reports whether a device consumes only counters that exist.
func drawsOn(d *resourcev1.Device, counters map[string]map[string]resourcev1.Counter) bool {
	for _, use := range d.ConsumesCounters {
		set, exists := counters[use.CounterSet]
		if !exists || len(use.CompatibilityGroups) > 0 {
			return false
		}
		for name := range use.Counters {
			if _, exists := set[name]; !exists {
				return false
			}
		}
	}
	return true
}

// SamePool reports whether two slices are of one pool.
func SamePool(a, b *resourcev1.ResourceSlice) bool {
	return a.Spec.Pool.Name == b.Spec.Pool.Name && a.Spec.Driver == b.Spec.Driver
}

// InAllocationOrder orders slices as the allocator tries them.
func InAllocationOrder(a, b *resourcev1.ResourceSlice) int {
	return cmp.Or(cmp.Compare(a.Spec.Driver, b.Spec.Driver), cmp.Compare(a.Spec.Pool.Name, b.Spec.Pool.Name), cmp.Compare(a.Name, b.Name))
}

func poolPrefix(driver, pool string) string { return driver + " " + pool + " " }

func sliceKey(slice *resourcev1.ResourceSlice) string {
	return poolPrefix(slice.Spec.Driver, slice.Spec.Pool.Name) + slice.Name
}

// Pool returns by name the slices of a pool, of every generation.
func (s *Snapshot) Pool(driver, pool string) (all []*resourcev1.ResourceSlice) {
	for _, slice := range cow.WithPrefix(s.slices, poolPrefix(driver, pool)) {
		all = append(all, slice)
	}
	return all
}

// SlicesOn returns those that name a node, whether or not it exists.
func (s *Snapshot) SlicesOn(node string) []Slice {
	if n, named := s.ids.Lookup(node); named {
		return s.Node(n).Slices
	}
	return nil
}

// Roaming yields, in allocation order, the slices that name no node. Their Pool is not set.
func (s *Snapshot) Roaming() iter.Seq2[string, Slice] { return s.roaming.All() }

// DeviceEpoch changes when a claim or a device does that may matter on more than one node.
func (s *Snapshot) DeviceEpoch() int { return s.deviceEpoch }

func (f *Fork) indexSlice(object *resourcev1.ResourceSlice, add bool) {
	s, slice := &f.state, Slice{ResourceSlice: object}
	s.deviceEpoch++
	setIf(f.owner, &s.slices, sliceKey(object), object, add)
	if add {
		slice.Layout = layoutOf(object)
		for i, d := range DevicesOf(object) {
			slice.mark(i, s.UsesOf(object.Spec.Driver, object.Spec.Pool.Name, d.Name))
		}
	}
	name := ptr.Deref(object.Spec.NodeName, "")
	if name == "" {
		setIf(f.owner, &s.roaming, sliceKey(object), slice, add)
		return
	}
	n, node := f.editNode(name)
	own := slices.Clone(node.Slices)
	at, _ := slices.BinarySearchFunc(own, slice, func(a, b Slice) int { return InAllocationOrder(a.ResourceSlice, b.ResourceSlice) })
	if add {
		own = slices.Insert(own, at, slice)
	} else {
		own = slices.Delete(own, at, at+1)
	}
	var pool []*resourcev1.ResourceSlice
	for _, other := range own {
		if SamePool(other.ResourceSlice, object) {
			pool = append(pool, other.ResourceSlice)
		}
	}
	state := StateOf(pool)
	for i := range own {
		if SamePool(own[i].ResourceSlice, object) {
			own[i].Pool = state
		}
	}
	node.Slices = own
	f.releaseNode(n, node)
}

func (s *Slice) mark(device int, uses []Use) {
	s.Taken.Set(device, slices.ContainsFunc(uses, func(u Use) bool { return u.ShareID == nil }))
	s.Shared.Set(device, slices.ContainsFunc(uses, func(u Use) bool { return u.ShareID != nil }))
}

// markDevice brings up to date each slice that lists a device.
func (f *Fork) markDevice(device *resourcev1.DeviceRequestAllocationResult, uses []Use) {
	s := &f.state
	pool := s.Pool(device.Driver, device.Pool)
	for _, object := range pool {
		name := ptr.Deref(object.Spec.NodeName, "")
		if name == "" || !ptr.Equal(object.Spec.NodeName, pool[0].Spec.NodeName) {
			s.deviceEpoch++
		}
		i := slices.IndexFunc(DevicesOf(object), func(d resourcev1.Device) bool { return d.Name == device.Device })
		switch {
		case i < 0:
		case name == "":
			s.roaming.Edit(f.owner, sliceKey(object)).mark(i, uses)
		default:
			_, node := f.editNode(name)
			node.Slices = slices.Clone(node.Slices)
			node.Slices[slices.IndexFunc(node.Slices, func(own Slice) bool { return own.ResourceSlice == object })].mark(i, uses)
		}
	}
}
