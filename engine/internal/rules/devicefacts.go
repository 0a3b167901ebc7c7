package rules

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// DevicePart is the Cause of a condition that is one part of a pod's need for devices.
type DevicePart struct {
	Kind DevicePartKind
	// Claim is the pod's entry. It is nil for the devices that stand for an extended resource.
	Claim *devices.Claim
	// Request is a position in the claim's requests, or for a Constraint in its constraints.
	Request int
	// Term is the part of a selector that a DeviceTerm is.
	Term string
	// Uses returns the claims on those of a node's devices that would help.
	Uses func(cluster.NodeID) []cluster.Use
	// Taint is what a DeviceTaint has against a node, and Free how many devices a node could give.
	Taint func(cluster.NodeID) *resourcev1.DeviceTaint
	Free  func(cluster.NodeID) int
	// Overall, if it is set, sums up some nodes, which a text names. It is empty if that would not tell why they all fail.
	Overall func(nodes cluster.NodeSet, name words.Text) words.Text
	// Option is what is asked, and Devices are those of a node that came as far as this part.
	Option  *devices.Option
	Devices func(cluster.NodeID) []devices.Device
}

// DevicePartKind is a sort of part.
type DevicePartKind int

// The sorts, in the order that they narrow a request's devices.
const (
	DeviceClaim DevicePartKind = iota // the claim cannot be used at all
	DeviceFault                       // allocating it ends in an error
	DeviceReach                       // it has devices already
	DeviceClass
	DeviceTerm
	DeviceTaint
	DeviceCapacity
	DeviceCount
	DeviceAlternatives
	DeviceConstraint
	DevicesTogether
)

func entryPath(c *devices.Claim) string { return "spec.resourceClaims[" + c.Entry + "]" }

func anywhere(text words.Text) func(cluster.NodeSet, words.Text) words.Text {
	return func(cluster.NodeSet, words.Text) words.Text { return text }
}

func (p *Plan) describeVeto(c *devices.Claim) Condition {
	return Condition{
		Path: entryPath(c), Text: words.Say("a usable claim %s", words.Name(c.Entry)), Fact: always(c.Why),
		Cause: DevicePart{Kind: DeviceClaim, Claim: c, Overall: anywhere(c.Why)},
	}
}

func (p *Plan) describeFault() []Condition {
	d := p.devices
	fact := func(n cluster.NodeID) words.Text {
		if !d.failing[devices.Fault].Has(n) {
			n = d.faultAt
		}
		return words.Say("allocating on %s ends in an error, after which kube-scheduler tries no node: %s", words.Node(p.s.Node(n).Name), p.faultOn(n))
	}
	part := DevicePart{Kind: DeviceFault}
	if d.aborted {
		overall := fact(d.faultAt)
		part.Overall, fact = anywhere(overall), always(overall)
	}
	return only(Condition{Path: "spec.resourceClaims", Text: words.Say("claims that can be allocated without an error"), Fact: fact, Cause: part})
}

func (p *Plan) describeReach(c *devices.Claim) Condition {
	name, allocation := words.Name(c.Object.Name), c.Object.Status.Allocation
	fact := words.Say("claim %s has a device that could not be attached", name)
	if _, failed := devices.Binding(c.Object); !failed && allocation.NodeSelector != nil {
		where := words.Each(allocation.NodeSelector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) words.Text {
			if f := term.MatchFields; len(f) == 1 && f[0].Key == metav1.ObjectNameField && f[0].Operator == corev1.NodeSelectorOpIn {
				return words.Say("on %s", words.List(words.Each(f[0].Values, words.Node)))
			}
			return words.Say("where %s", words.Join(words.Each(slices.Concat(term.MatchExpressions, term.MatchFields), describeRequirement), " and "))
		})
		fact = words.Say("claim %s has its devices already, %s", name, words.Join(where, ", or "))
		if users := p.UsersOf([]cluster.Use{{Claim: c.Object}}); users != nil {
			fact = words.Say("%s, shared with %s", fact, listPods(users))
		}
	}
	return Condition{Path: entryPath(c), Text: words.Say("the devices of claim %s", name), Fact: always(fact), Cause: DevicePart{Kind: DeviceReach, Claim: c}}
}

// inquiry divides among conditions the nodes that cannot meet some needs.
type inquiry struct {
	*Plan
	*devices.Survey
	needs *deviceNeeds
	nodes cluster.NodeSet
	stock map[cluster.NodeID][]devices.Device
}

func (p *Plan) describeNeeds(unmet cluster.NodeSet) (conditions []Condition) {
	p.devices.Renew()
	survey, nodes := p.devices.Survey(), map[*deviceNeeds]cluster.NodeSet{}
	for n := range unmet.All() {
		needs := p.devices.needsOn(n)
		if nodes[needs] == nil {
			nodes[needs] = p.newSet()
		}
		nodes[needs].Add(n)
	}
	for _, key := range slices.Sorted(maps.Keys(p.devices.needs)) {
		needs := p.devices.needs[key]
		if nodes[needs] == nil {
			continue
		}
		q := &inquiry{p, survey, needs, nodes[needs], map[cluster.NodeID][]devices.Device{}}
		for _, c := range q.conditions() {
			// Nodes with and without a resource of their own have the pod's claims in common.
			at := slices.IndexFunc(conditions, func(seen Condition) bool { return seen.Path == c.Path && seen.Text.String() == c.Text.String() })
			if at >= 0 {
				conditions[at].Fails.Union(c.Fails)
			} else {
				conditions = append(conditions, c)
			}
		}
	}
	return conditions
}

func (q *inquiry) on(n cluster.NodeID) []devices.Device {
	if _, known := q.stock[n]; !known {
		q.stock[n] = q.Survey.On(n)
	}
	return q.stock[n]
}

func (q *inquiry) conditions() (conditions []Condition) {
	for _, r := range q.needs.Requests {
		if len(r.Options) == 1 {
			conditions = append(conditions, q.ofOption(r, r.Options[0])...)
		} else {
			conditions = append(conditions, q.ofAlternatives(r))
		}
	}
	rest := q.copyOf(q.nodes)
	for _, c := range conditions {
		rest.Subtract(c.Fails)
	}
	if !rest.Empty() {
		conditions = append(conditions, q.ofConstraints(rest)...)
	}
	if !rest.Empty() {
		conditions = append(conditions, q.ofTheWhole(rest))
	}
	return conditions
}

// source returns the pod's entry for one of the claims, if it has one, and where the pod asks for it.
func (q *inquiry) source(r devices.Request) (*devices.Claim, string) {
	if r.Claim < len(q.needs.entries) {
		return q.needs.entries[r.Claim], entryPath(q.needs.entries[r.Claim])
	}
	return nil, q.describeRequest(cluster.Amount{Name: q.resourceOf(r)}).Path
}

// resourceOf returns the extended resource that a request stands for.
func (q *inquiry) resourceOf(r devices.Request) corev1.ResourceName {
	return q.needs.resources[slices.IndexFunc(q.needs.resources, func(name corev1.ResourceName) bool {
		return devices.ClassFor(q.s, name).Name == r.Options[0].DeviceClassName
	})]
}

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

func (q *inquiry) ofOption(r devices.Request, o *devices.Option) (conditions []Condition) {
	claim, path := q.source(r)
	sieves, siftings := q.sieves(o), map[cluster.NodeID]sifting{}
	sift := func(n cluster.NodeID) sifting {
		if _, known := siftings[n]; !known {
			siftings[n] = q.sift(o, sieves, n)
		}
		return siftings[n]
	}
	add := func(part DevicePart, c Condition, fails func(sifting) bool) {
		part.Claim, part.Request, part.Option = claim, r.Index, o
		c.Path, c.Cause, c.Fails = path, part, q.newSet()
		for n := range q.nodes.All() {
			if fails(sift(n)) {
				c.Fails.Add(n)
			}
		}
		if !c.Fails.Empty() {
			conditions = append(conditions, c)
		}
	}
	for i, step := range sieves {
		step.Overall = func(nodes cluster.NodeSet, _ words.Text) words.Text { return q.overall(o, sieves, i, nodes) }
		step.Devices = func(n cluster.NodeID) []devices.Device { return sift(n).came[i] }
		step.Taint = func(n cluster.NodeID) *resourcev1.DeviceTaint {
			if tainted := kept(sift(n).came[i], func(d devices.Device) bool { return q.Untolerated(d, o) != nil }); tainted != nil {
				return q.Untolerated(tainted[0], o)
			}
			return nil
		}
		fact := func(n cluster.NodeID) words.Text { return step.fact(sift(n).came[i]) }
		add(step.DevicePart, Condition{Text: step.text, Fact: fact}, func(s sifting) bool { _, came := s.came[i]; return came })
	}
	text := words.Say("%s free for request %s", words.Count(int(o.Count), "device"), words.Name(o.Name))
	switch {
	case o.All():
		text = words.Say("every device free that matches request %s", words.Name(o.Name))
	case claim == nil:
		text = words.Say("%s of class %s free", words.Count(int(o.Count), "device"), words.Name(o.DeviceClassName))
	}
	add(DevicePart{
		Kind: DeviceCount, Uses: q.usesOn, Free: func(n cluster.NodeID) int { return len(sift(n).free) },
		Devices: func(n cluster.NodeID) []devices.Device { return sift(n).matching },
		Overall: func(nodes cluster.NodeSet, name words.Text) words.Text { return q.overallFree(o, sift, nodes, name) },
	}, Condition{
		Text:     text,
		Fact:     func(n cluster.NodeID) words.Text { return q.scarcity(o, sift(n), false) },
		Blockers: func(n cluster.NodeID) []*cluster.Pod { return q.UsersOf(q.usesOf(sift(n).matching)) },
	}, func(s sifting) bool { return s.short })
	return conditions
}

// scarcity says how many of a node's matching devices are free, and who has the others.
func (q *inquiry) scarcity(o *devices.Option, s sifting, impersonal bool) words.Text {
	verb := words.Plain("has")
	if impersonal && len(s.matching) == 1 {
		verb = "is"
	} else if impersonal {
		verb = "are"
	}
	text := words.Say("%s %s, %d free", verb, words.Count(len(s.matching), "matching device"), len(s.free))
	if shared := kept(s.matching, func(d devices.Device) bool { return d.Shared && !q.Holds(d, o, true) }); shared != nil {
		text = words.Say("%s: %s left", text, tallyDevices(shared, func(d devices.Device) words.Text { return q.Capacities(d, o, true) }))
	}
	if slices.ContainsFunc(s.matching, func(d devices.Device) bool { return !d.Taken && q.Overlapping(d) != nil }) {
		text = words.Say("%s, as other partitions of the hardware are in use", text)
	}
	return words.Say("%s%s", text, q.holders(q.usesOf(s.matching)))
}

// usesOn returns the claims on a node's devices that match any request.
func (q *inquiry) usesOn(n cluster.NodeID) (uses []cluster.Use) {
	for _, r := range q.needs.Requests {
		for _, o := range r.Options {
			uses = append(uses, q.usesOf(q.sift(o, q.sieves(o), n).matching)...)
		}
	}
	return uses
}

// usesOf returns the claims on some devices, and on those that overlap them.
func (q *inquiry) usesOf(all []devices.Device) (uses []cluster.Use) {
	for _, d := range all {
		if uses = append(uses, q.Uses(d)...); !d.Taken {
			for _, other := range q.Overlapping(d) {
				uses = append(uses, q.Uses(other)...)
			}
		}
	}
	return uses
}

// UsersOf returns by name the pods and holds behind some uses.
func (p *Plan) UsersOf(uses []cluster.Use) (pods []*cluster.Pod) {
	for _, use := range uses {
		paths := []string{use.Hold, use.Claim.Namespace + "/" + cluster.OwnerOf(use.Claim)}
		for _, user := range use.Claim.Status.ReservedFor {
			paths = append(paths, use.Claim.Namespace+"/"+user.Name)
		}
		if use.Hold != "" {
			paths = paths[:1]
		}
		for _, path := range paths {
			if pod := p.s.Pod(path); pod != nil && path != p.devices.self {
				pods = append(pods, pod)
			}
		}
	}
	return byPath(pods)
}

// holders names who has some devices, after a semicolon. A claim that outlives its pods is worth knowing of.
func (q *inquiry) holders(uses []cluster.Use) words.Text {
	var who []words.Text
	if pods := q.UsersOf(uses); pods != nil {
		who = append(who, listPods(pods))
	}
	if i := slices.IndexFunc(uses, func(use cluster.Use) bool { return q.UsersOf([]cluster.Use{use}) == nil }); i >= 0 {
		who = append(who, words.Say("claim %s, which no pod uses", words.Path(manifest.KeyOf(uses[i].Claim))))
	}
	if who == nil {
		return words.Text{}
	}
	return words.Say("; held by %s", words.Join(who, ", and by "))
}

// everywhere returns once each the devices that a function gives for some nodes.
func (q *inquiry) everywhere(nodes cluster.NodeSet, of func(cluster.NodeID) []devices.Device) (all []devices.Device) {
	seen := map[[2]string]bool{}
	for _, n := range slices.SortedFunc(nodes.All(), func(a, b cluster.NodeID) int { return cmp.Compare(q.s.Node(a).Name, q.s.Node(b).Name) }) {
		for _, d := range of(n) {
			if id := [...]string{d.Slice.Name, d.Name}; !seen[id] {
				seen[id], all = true, append(all, d)
			}
		}
	}
	return all
}

// overall words a sieve that no device of some nodes passes, and is otherwise empty.
func (q *inquiry) overall(o *devices.Option, sieves []sieve, at int, nodes cluster.NodeSet) words.Text {
	came, step := q.everywhere(nodes, q.on), sieves[at]
	for _, before := range sieves[:at] {
		if before.Kind != DeviceTerm || step.Kind != DeviceTerm {
			came = kept(came, before.keeps)
		}
	}
	class := words.Name(o.DeviceClassName)
	switch {
	case slices.ContainsFunc(came, step.keeps), at > 0 && came == nil:
		return words.Text{}
	case at > 0:
		return words.Say("it needs %s, and of class %s the cluster %s", step.text, class, step.fact(came))
	case q.s.Count("ResourceSlice") == 0:
		return words.Say("no driver publishes a device of class %s, nor any other: there is no ResourceSlice", class)
	case slices.ContainsFunc(came, func(d devices.Device) bool { return !q.Offered(d) }):
		return words.Say("the cluster %s", step.fact(came))
	case nodes.Len() < q.all.Len():
		return words.Text{}
	}
	return words.Say("no driver publishes a device of class %s", class)
}

// overallFree counts the free devices of some nodes, none of which has enough.
func (q *inquiry) overallFree(o *devices.Option, sift func(cluster.NodeID) sifting, nodes cluster.NodeSet, name words.Text) words.Text {
	most, largest := 0, 0
	for n := range nodes.All() {
		most, largest = max(most, len(sift(n).free)), max(largest, len(sift(n).matching))
	}
	matching := q.everywhere(nodes, func(n cluster.NodeID) []devices.Device { return sift(n).matching })
	free := q.everywhere(nodes, func(n cluster.NodeID) []devices.Device { return sift(n).free })
	held, needs := q.holders(q.usesOf(matching)), words.Say("it needs %s of class %s", words.Count(int(o.Count), "device"), words.Name(o.DeviceClassName))
	switch {
	case o.All():
		return words.Say("it needs all of a node's matching devices of class %s, and on %s some are in use%s", words.Name(o.DeviceClassName), name, held)
	case largest < int(o.Count):
		return words.Say("%s on one node, and the most that match on %s is %d", needs, name, largest)
	case len(free) == 0 || nodes.Len() == 1:
		return words.Say("%s, and on %s there %s", needs, name, q.scarcity(o, sifting{matching: matching, free: free}, true))
	}
	return words.Say("%s on one node; %d of the %d that match are free, but no node has more than %d%s", needs, len(free), len(matching), most, held)
}

// ofAlternatives is one condition, since a node needs only one of them.
func (q *inquiry) ofAlternatives(r devices.Request) Condition {
	claim, path := q.source(r)
	c := Condition{
		Path: path, Text: words.Say("one of the %d alternatives of request %s", len(r.Options), words.Name(r.Name)), Fails: q.copyOf(q.nodes),
		Cause: DevicePart{Kind: DeviceAlternatives, Uses: q.usesOn, Claim: claim, Request: r.Index},
	}
	each := words.Each(r.Options, func(o *devices.Option) []Condition { return q.ofOption(r, o) })
	for _, conditions := range each {
		fails := q.newSet()
		for _, part := range conditions {
			fails.Union(part.Fails)
		}
		c.Fails.Intersect(fails)
	}
	first := func(n cluster.NodeID, conditions []Condition) *Condition {
		return &conditions[slices.IndexFunc(conditions, func(part Condition) bool { return part.Fails.Has(n) })]
	}
	c.Fact = func(n cluster.NodeID) words.Text {
		if !slices.ContainsFunc(each, func(conditions []Condition) bool { return conditions == nil }) && q.nodes.Has(n) {
			var facts, named []words.Text
			for i, conditions := range each {
				facts = append(facts, first(n, conditions).Fact(n))
				named = append(named, words.Say("for %s, %s", words.Name(r.Options[i].Name), facts[i]))
			}
			if len(words.Compact(slices.Clone(facts))) == 1 {
				return facts[0]
			}
			return words.Say("has none of them: %s", words.Join(named, "; "))
		}
		return words.Say("has none of them")
	}
	return c
}

// ofConstraints takes from some nodes those that could meet the claims but for their constraints.
func (q *inquiry) ofConstraints(rest cluster.NodeSet) (conditions []Condition) {
	// meeting returns those of the nodes that can meet the claims with one constraint, or none.
	meeting := func(nodes cluster.NodeSet, claim, constraint int) cluster.NodeSet {
		claims := slices.Clone(q.needs.claims)
		for i := range claims {
			claims[i] = new(*claims[i])
			if all := &claims[i].Spec.Devices.Constraints; i == claim {
				*all = (*all)[constraint : constraint+1]
			} else {
				*all = nil
			}
		}
		demand, met := q.Survey.Demand(claims), q.newSet()
		for n := range nodes.All() {
			if demand.On(n).Fate == devices.Met {
				met.Add(n)
			}
		}
		return met
	}
	if !slices.ContainsFunc(q.needs.claims, func(c *resourcev1.ResourceClaim) bool { return c.Spec.Devices.Constraints != nil }) {
		return nil
	}
	unconstrained := meeting(rest, -1, 0)
	for i, claim := range q.needs.entries {
		for k, constraint := range claim.Object.Spec.Devices.Constraints {
			fails := meeting(unconstrained, i, k)
			if fails.Invert(unconstrained); fails.Empty() {
				continue
			}
			rest.Subtract(fails)
			name := ptr.Deref(constraint.MatchAttribute, ptr.Deref(constraint.DistinctAttribute, ""))
			text := words.Say("free devices with the same %s", words.Key(string(name)))
			if constraint.MatchAttribute == nil {
				text = words.Say("free devices that differ in %s", words.Key(string(name)))
			}
			conditions = append(conditions, Condition{
				Path: entryPath(claim), Text: text, Fails: fails, Cause: DevicePart{Kind: DeviceConstraint, Uses: q.usesOn, Claim: claim, Request: k},
				Fact: func(n cluster.NodeID) words.Text {
					return words.Say("has %s", q.byRequest(n, func(r devices.Request, o *devices.Option) bool {
						on := constraint.Requests
						return r.Claim == i && (on == nil || slices.Contains(on, r.Name) || slices.Contains(on, o.Name))
					}, func(free []devices.Device) words.Text {
						return tallyDevices(free, func(d devices.Device) words.Text { return devices.Attribute(d, name) })
					}))
				},
			})
		}
	}
	return conditions
}

// byRequest describes the free devices that a node has for some options.
func (q *inquiry) byRequest(n cluster.NodeID, wanted func(devices.Request, *devices.Option) bool, say func(free []devices.Device) words.Text) words.Text {
	var parts []words.Text
	for _, r := range q.needs.Requests {
		for _, o := range r.Options {
			if free := q.sift(o, q.sieves(o), n).free; wanted(r, o) && free != nil {
				parts = append(parts, words.Say("%s free for request %s", say(free), words.Name(o.Name)))
			}
		}
	}
	return words.Join(parts, "; ")
}

func (q *inquiry) ofTheWhole(nodes cluster.NodeSet) Condition {
	return Condition{
		Path: "spec.resourceClaims", Text: words.Say("devices for all its requests at once"), Fails: nodes, Cause: DevicePart{Kind: DevicesTogether, Uses: q.usesOn},
		Fact: func(n cluster.NodeID) words.Text {
			return words.Say("has %s, but cannot give all that is asked at once", q.byRequest(n, func(devices.Request, *devices.Option) bool { return true },
				func(free []devices.Device) words.Text { return words.Count(len(free), "device") }))
		},
	}
}
