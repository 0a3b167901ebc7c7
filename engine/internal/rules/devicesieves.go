package rules

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/words"
)

// sieve is one step in narrowing a node's devices to those that an option can have.
type sieve struct {
	DevicePart
	text  words.Text
	keeps func(devices.Device) bool
	// fact describes a node by the devices that came to the step.
	fact func(came []devices.Device) words.Text
}

func (q *inquiry) sieves(o *devices.Option) (sieves []sieve) {
	class, name := cluster.Get[*resourcev1.DeviceClass](q.s, "", o.DeviceClassName), words.Name(o.DeviceClassName)
	inClass := func(d devices.Device) bool { return q.InClass(d, class) }
	sieves = append(sieves, sieve{
		DevicePart{Kind: DeviceClass}, words.Say("a device of class %s", name),
		func(d devices.Device) bool { return inClass(d) && q.Offered(d) },
		func(came []devices.Device) words.Text {
			if slices.ContainsFunc(came, inClass) {
				return words.Say("has devices of class %s, in a pool that its driver has yet to publish in full", name)
			}
			return words.Say("has no device of class %s", name)
		},
	})
	for _, term := range o.Terms() {
		sieves = append(sieves, sieve{
			DevicePart{Kind: DeviceTerm, Term: term}, words.Say("a device where %s", words.Prose(term)),
			func(d devices.Device) bool { return q.Meets(d, term) },
			func(came []devices.Device) words.Text {
				return words.Say("has %s", tallyDevices(came, func(d devices.Device) words.Text { return q.Readings(d, term) }))
			},
		})
	}
	sieves = append(sieves, sieve{
		DevicePart{Kind: DeviceTaint}, words.Say("devices whose taints request %s tolerates", words.Name(o.Name)),
		func(d devices.Device) bool { return q.Untolerated(d, o) == nil },
		func(came []devices.Device) words.Text {
			return words.Say("has %s", tallyDevices(came, func(d devices.Device) words.Text {
				if taint := q.Untolerated(d, o); taint != nil {
					return words.Say("taint %s", words.Taint(corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)}))
				}
				return words.Say("no taint")
			}))
		},
	})
	if o.Capacity != nil {
		asked := words.Each(slices.Sorted(maps.Keys(o.Capacity.Requests)), func(name resourcev1.QualifiedName) words.Text {
			return words.Say("%s of %s", new(o.Capacity.Requests[name]), words.Key(string(name)))
		})
		sieves = append(sieves, sieve{
			DevicePart{Kind: DeviceCapacity}, words.Say("a device with %s", words.List(asked)),
			func(d devices.Device) bool { return q.Holds(d, o, false) },
			func(came []devices.Device) words.Text {
				return words.Say("has %s", tallyDevices(came, func(d devices.Device) words.Text { return q.Capacities(d, o, false) }))
			},
		})
	}
	return sieves
}

// tallyDevices counts devices by what is said of them, as in "4 devices with memory=24Gi".
func tallyDevices(all []devices.Device, say func(devices.Device) words.Text) words.Text {
	const most = 3
	var sayings []words.Text
	counts := map[string]int{}
	for _, d := range all {
		saying := say(d)
		if counts[saying.String()]++; counts[saying.String()] == 1 {
			sayings = append(sayings, saying)
		}
	}
	slices.SortStableFunc(sayings, func(a, b words.Text) int { return counts[b.String()] - counts[a.String()] })
	var parts []words.Text
	left := len(all)
	for _, saying := range sayings[:min(len(sayings), most)] {
		parts, left = append(parts, words.Say("%s with %s", words.Count(counts[saying.String()], "device"), saying)), left-counts[saying.String()]
	}
	if left > 0 {
		parts = append(parts, words.Say("%d more", left))
	}
	return words.List(parts)
}

func kept(all []devices.Device, keeps func(devices.Device) bool) (some []devices.Device) {
	for _, d := range all {
		if keeps(d) {
			some = append(some, d)
		}
	}
	return some
}

// sifting is how far a node's devices get.
type sifting struct {
	// came has the devices that came to each sieve at which they ran short.
	came map[int][]devices.Device
	// matching passed them all, and free are those of them that can be had.
	matching, free []devices.Device
	short          bool
}

func (q *inquiry) sift(o *devices.Option, sieves []sieve, n cluster.NodeID) (s sifting) {
	left, want := q.on(n), max(int(o.Count), 1)
	var ofClass []devices.Device
	for i, step := range sieves {
		next := kept(left, step.keeps)
		switch {
		case step.Kind == DeviceTerm && ofClass != nil && !slices.ContainsFunc(ofClass, step.keeps): // whatever the other terms
			left = ofClass
			fallthrough
		case next == nil && (left != nil || i == 0), step.Kind == DeviceTaint && (len(next) < want && len(left) >= want || o.All() && len(next) < len(left)):
			if s.came == nil {
				s.came = map[int][]devices.Device{}
			}
			s.came[i] = left
		}
		if left = next; i == 0 {
			ofClass = next
		}
	}
	s.matching = left
	s.free = kept(left, func(d devices.Device) bool {
		return (o.Admin() || !d.Taken) && q.Holds(d, o, true) && q.Overlapping(d) == nil
	})
	s.short = s.came == nil && (len(s.free) < want || o.All() && len(s.free) < len(left))
	return s
}
