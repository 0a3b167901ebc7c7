package devices

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Demand is some claims that must be allocated together, on one node.
type Demand struct {
	*Judge
	// Requests are those of all the claims, in order.
	Requests []Request

	claims  []*resourcev1.ResourceClaim
	options []*Option
	// attributes are those that the claims' constraints are about, one for each.
	attributes []resourcev1.FullyQualifiedName
	values     map[string]int32 // numbers their values, from 1

	// subtle says that only the allocator can deal with the claims, and counted that
	// whoever has enough free devices can meet them.
	subtle, counted bool
	// personal says that slices of one layout may differ to the claims.
	personal bool

	byLayout  map[cluster.Layout]*match
	bySlice   map[*resourcev1.ResourceSlice]*match
	lastMatch *match
	lastLike  cluster.Layout

	roaming []stand
	reached [][]int32 // by node, the roaming stands that are there; nil if there are none

	answers map[string]Answer // the allocator's, by signature
	walk
}

// Request is one of a claim's requests, with its alternatives if it has any.
type Request struct {
	Claim, Index int
	Name         string
	Options      []*Option
}

// Option is an exact request, or one alternative.
type Option struct {
	// ExactDeviceRequest has its terms, even if it is an alternative.
	*resourcev1.ExactDeviceRequest
	// Name is "request" or "request/alternative".
	Name string

	id, claim   int
	score       int32
	tests       []*test // its class's, and then its own
	classTests  int
	constraints []int // positions in the demand's attributes
}

// All reports whether it asks for every device that matches.
func (o *Option) All() bool { return o.AllocationMode == resourcev1.DeviceAllocationModeAll }

// Admin reports whether it may have devices that are in use.
func (o *Option) Admin() bool { return ptr.Deref(o.AdminAccess, false) }

// Terms returns the parts of its own selectors that && joins.
func (o *Option) Terms() (terms []string) {
	for _, t := range o.tests[o.classTests:] {
		terms = append(terms, t.terms()...)
	}
	return terms
}

// OptionsOf returns a request's alternatives or, if it is exact, itself.
func OptionsOf(r *resourcev1.DeviceRequest) (options []*Option) {
	if r.Exactly != nil {
		return []*Option{{ExactDeviceRequest: r.Exactly, Name: r.Name}}
	}
	for i, a := range r.FirstAvailable {
		options = append(options, &Option{Name: r.Name + "/" + a.Name, score: int32(resourcev1.FirstAvailableDeviceRequestMaxSize - i), ExactDeviceRequest: &resourcev1.ExactDeviceRequest{
			DeviceClassName: a.DeviceClassName, Selectors: a.Selectors, AllocationMode: a.AllocationMode, Count: a.Count,
			Tolerations: a.Tolerations, Capacity: a.Capacity, DerivedAttributes: a.DerivedAttributes,
		}})
	}
	return options
}

// Score adds up how early the alternatives are that a claim has been given.
func Score(claim *resourcev1.ResourceClaim, allocation *resourcev1.AllocationResult) (score int32) {
	for i := range claim.Spec.Devices.Requests {
		for _, o := range OptionsOf(&claim.Spec.Devices.Requests[i]) {
			if slices.ContainsFunc(allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == o.Name }) {
				score += o.score
			}
		}
	}
	return score
}

// Demand prepares the search for some claims, whose classes exist.
func (j *Judge) Demand(claims []*resourcev1.ResourceClaim) *Demand {
	d := &Demand{Judge: j, claims: claims, byLayout: map[cluster.Layout]*match{}}
	for c, claim := range claims {
		spec, first := &claim.Spec.Devices, len(d.attributes)
		for _, constraint := range spec.Constraints {
			name := ptr.Deref(constraint.MatchAttribute, ptr.Deref(constraint.DistinctAttribute, ""))
			d.attributes = append(d.attributes, name)
			d.subtle, d.personal = d.subtle || constraint.MatchAttribute == nil, d.personal || cluster.Personal(string(name))
		}
		for i := range spec.Requests {
			r := Request{c, i, spec.Requests[i].Name, OptionsOf(&spec.Requests[i])}
			for _, o := range r.Options {
				for k, constraint := range spec.Constraints {
					if on := constraint.Requests; len(on) == 0 || slices.Contains(on, r.Name) || slices.Contains(on, o.Name) {
						o.constraints = append(o.constraints, first+k)
					}
				}
				o.claim = c
				d.add(o)
			}
			d.Requests, d.subtle = append(d.Requests, r), d.subtle || len(r.Options) == 0
		}
	}
	d.counted, d.needs = len(d.Requests) == 1 && len(d.attributes) == 0, make([]int, len(d.options))
	d.findRoaming()
	return d
}

func (d *Demand) add(o *Option) {
	if class := cluster.Get[*resourcev1.DeviceClass](d.s, "", o.DeviceClassName); class != nil {
		o.tests = d.testsOf(class.Spec.Selectors)
	} else {
		d.subtle = true
	}
	o.id, o.classTests = len(d.options), len(o.tests)
	o.tests, d.options = append(o.tests, d.testsOf(o.Selectors)...), append(d.options, o)
	d.subtle = d.subtle || o.Admin() || o.Capacity != nil || len(o.DerivedAttributes) > 0 || o.All() && len(o.constraints) > 0 ||
		!o.All() && (o.AllocationMode != resourcev1.DeviceAllocationModeExactCount || o.Count < 1 || o.Count > resourcev1.AllocationResultsMaxSize)
	for _, t := range o.tests {
		d.personal = d.personal || t.readsAll || slices.ContainsFunc(t.reads, cluster.Personal)
	}
}

// match is what a demand makes of a slice's devices, whoever has them.
type match struct {
	id int
	// selected and usable are by option. A usable device is also tolerated.
	selected, usable []cluster.DeviceSet
	broken           cluster.DeviceSet // a selector cannot be evaluated on these
	tooDear          bool
	bears            bool      // some device is selected or broken
	values           [][]int32 // by constraint and device; 0 if it lacks the attribute
	cost             int       // of the allocator's evaluating the selectors
}

func (d *Demand) matchOf(slice *cluster.Slice) *match {
	if len(d.rules) > 0 || d.personal {
		if m := d.bySlice[slice.ResourceSlice]; m != nil {
			return m
		}
		if ruled := d.ruled(slice.ResourceSlice); d.personal || ruled != slice.ResourceSlice {
			if d.bySlice == nil {
				d.bySlice = map[*resourcev1.ResourceSlice]*match{}
			}
			d.bySlice[slice.ResourceSlice] = d.newMatch(ruled)
			return d.bySlice[slice.ResourceSlice]
		}
	}
	if slice.Layout != d.lastLike {
		if d.lastLike, d.lastMatch = slice.Layout, d.byLayout[slice.Layout]; d.lastMatch == nil {
			d.lastMatch = d.newMatch(slice.ResourceSlice)
			d.byLayout[slice.Layout] = d.lastMatch
		}
	}
	return d.lastMatch
}

func (d *Demand) newMatch(slice *resourcev1.ResourceSlice) *match {
	sets, driver, devices := make([]cluster.DeviceSet, 2*len(d.options)), slice.Spec.Driver, cluster.DevicesOf(slice)
	m := &match{id: len(d.byLayout) + len(d.bySlice), selected: sets[:len(d.options)], usable: sets[len(d.options):]}
	for _, o := range d.options {
		for i := range devices {
			answer := d.run(o.tests, driver, &devices[i])
			m.cost, m.bears = m.cost+answer.cost, m.bears || answer.outcome != fails
			switch answer.outcome {
			case passes:
				m.selected[o.id].Set(i, true)
				m.usable[o.id].Set(i, d.untolerated(&devices[i], o.Tolerations) == nil)
			case breaks:
				m.broken.Set(i, true)
			case tooDear:
				m.tooDear = true
			}
		}
	}
	for _, name := range d.attributes {
		values := make([]int32, len(devices))
		for i := range devices {
			if value, has := attributeOf(driver, &devices[i], name); has {
				values[i] = d.numberOf(value)
			}
		}
		m.values = append(m.values, values)
	}
	return m
}

func (d *Demand) numberOf(value resourcev1.DeviceAttribute) int32 {
	if d.values == nil {
		d.values = map[string]int32{}
	}
	d.key = appendValue(d.key[:0], value)
	if d.values[string(d.key)] == 0 {
		d.values[string(d.key)] = int32(len(d.values) + 1)
	}
	return d.values[string(d.key)]
}

// stand is a slice as one node has it.
type stand struct {
	*cluster.Slice
	*match
	picked cluster.DeviceSet // by the walk
	roams  bool
}

// matters is false of a slice that the allocator would pass over.
func (d *Demand) matters(slice *cluster.Slice, m *match) bool {
	return m.bears || slice.Pool == cluster.Irregular || slice.Pool == cluster.Intricate && !d.extended
}

// findRoaming finds the pools that name no node and that matter, and where they are.
func (d *Demand) findRoaming() {
	var pool []stand
	settle := func() {
		if pool == nil {
			return
		}
		state := cluster.StateOf(d.s.Pool(pool[0].Spec.Driver, pool[0].Spec.Pool.Name))
		for _, st := range pool {
			st.Pool = state
		}
		if slices.ContainsFunc(pool, func(st stand) bool { return d.matters(st.Slice, st.match) }) {
			d.roaming = append(d.roaming, pool...)
		}
		pool = nil
	}
	for _, slice := range d.s.Roaming() {
		if pool != nil && !cluster.SamePool(pool[0].ResourceSlice, slice.ResourceSlice) {
			settle()
		}
		pool = append(pool, stand{Slice: &slice, match: d.matchOf(&slice), roams: true})
	}
	if settle(); d.roaming == nil {
		return
	}
	d.reached = make([][]int32, 64*d.s.Words())
	for i, st := range d.roaming {
		for n := range d.reachOf(st.ResourceSlice).All() {
			d.reached[n] = append(d.reached[n], int32(i))
		}
	}
}

// reachOf returns the nodes that have any device of a slice that names none.
func (j *Judge) reachOf(slice *resourcev1.ResourceSlice) cluster.NodeSet {
	spec := &slice.Spec
	if !ptr.Deref(spec.PerDeviceNodeSelection, false) {
		return j.reach(nil, spec.AllNodes, spec.NodeSelector)
	}
	nodes := j.s.NewSet()
	for i := range spec.Devices {
		nodes.Union(j.reach(spec.Devices[i].NodeName, spec.Devices[i].AllNodes, spec.Devices[i].NodeSelector))
	}
	return nodes
}

func (j *Judge) reach(name *string, all *bool, selector *corev1.NodeSelector) cluster.NodeSet {
	switch {
	case name == nil && ptr.Deref(all, false):
		return j.selects(nil)
	case name == nil && selector != nil:
		return j.selects(selector)
	}
	nodes := j.s.NewSet()
	if n, exists := j.s.NodeNamed(ptr.Deref(name, "")); exists {
		nodes.Add(n)
	}
	return nodes
}

// gather makes the demand's stands those that matter on a node, in allocation order.
func (d *Demand) gather(n cluster.NodeID) {
	d.stands = d.stands[:0]
	own := d.s.Node(n).Slices
	for i := range own {
		// The other slices of an intricate pool have its counters, and draw on them.
		if m := d.matchOf(&own[i]); d.matters(&own[i], m) || own[i].Pool == cluster.Intricate && d.poolBears(own, i) {
			d.stands = append(d.stands, stand{Slice: &own[i], match: m})
		}
	}
	if d.reached == nil || d.reached[n] == nil {
		return
	}
	local := len(d.stands)
	for _, i := range d.reached[n] {
		d.stands = append(d.stands, d.roaming[i])
	}
	if local > 0 {
		slices.SortFunc(d.stands, func(a, b stand) int { return cluster.InAllocationOrder(a.ResourceSlice, b.ResourceSlice) })
	}
}

func (d *Demand) poolBears(own []cluster.Slice, of int) bool {
	for i := range own {
		if cluster.SamePool(own[i].ResourceSlice, own[of].ResourceSlice) && d.matchOf(&own[i]).bears {
			return true
		}
	}
	return false
}
