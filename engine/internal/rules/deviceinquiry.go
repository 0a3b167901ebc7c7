package rules

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/words"
)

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
		q.stock[n] = q.On(n)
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
		demand, met := q.Demand(claims), q.newSet()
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
