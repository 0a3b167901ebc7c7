package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// DynamicResources is the plugin that allocates devices.
const DynamicResources Rule = "DynamicResources"

// devicePlan is the part of a plan that is about a pod's devices.
type devicePlan struct {
	*deviceSearch
	self string // the pod of the last Filter

	// abort is the check that allocating ends in no error. It is nil if there is nothing to allocate.
	abort   *Check
	aborted bool
	faultAt cluster.NodeID
	// unavailable has the check of each claim that is allocated already.
	unavailable map[*Check]*resourcev1.ResourceClaim
	uncreated   []*Check // the vetoes that name the pod
}

func filterDevices(p *Plan) {
	var provided []corev1.ResourceName
	for _, request := range p.shape.Requests {
		if request.Value > 0 && devices.ClassFor(p.s, request.Name) != nil {
			provided = append(provided, request.Name)
		}
	}
	if provided == nil && p.shape.DeviceClaims == nil {
		return
	}
	d := &devicePlan{deviceSearch: p.searchDevices(provided)}
	p.devices = d
	if p.vetoDevices() || !slices.Contains(p.profile.Filters, DynamicResources) {
		return
	}
	p.requireListed()
	if provided != nil || slices.ContainsFunc(d.claims, func(c devices.Claim) bool { return c.Waits() }) {
		p.requireAllocation()
	}
	for i := range d.claims {
		if c := &d.claims[i]; !c.Waits() {
			p.requireReach(c)
		}
	}
}

// vetoDevices refuses a pod whose claims are not all there. kube-scheduler looks at their classes last.
func (p *Plan) vetoDevices() (vetoed bool) {
	for _, forClass := range [...]bool{false, true} {
		for i := range p.devices.claims {
			if c := &p.devices.claims[i]; !c.Refusal.Empty() && (c.MissingClass != "") == forClass {
				check := &Check{Rule: DynamicResources, Stage: Veto, Reason: c.Refusal, Fails: p.all, describe: func() []Condition { return only(p.describeVeto(c)) }}
				if p.add(check); c.Object == nil && c.Claim == "" {
					p.devices.uncreated = append(p.devices.uncreated, check)
				}
				vetoed = true
			}
		}
	}
	return vetoed
}

// requireListed has a pod that gets some resources from a class keep to the nodes that list its
// others, even those that NodeResourcesFit ignores.
func (p *Plan) requireListed() {
	for _, request := range p.shape.Requests {
		name := request.Name
		if p.devices.provided == nil || request.Value == 0 || !cluster.IsExtended(name) || slices.Contains(p.devices.provided, name) ||
			!p.profile.Ignores(name) && slices.Contains(p.profile.Filters, NodeResourcesFit) {
			continue
		}
		unlisted := p.lacking(name)
		for n := range unlisted.All() {
			if _, listed := cluster.Get[*corev1.Node](p.s, "", p.s.Node(n).Name).Status.Allocatable[name]; listed {
				unlisted.Remove(n)
			}
		}
		p.add(&Check{Rule: DynamicResources, Reason: words.Say("cannot fit resource"), Fails: unlisted, describe: func() []Condition {
			return only(Condition{Text: words.Say("resource %s", words.Resource(name)), Fact: always(words.Say("has no %s", words.Resource(name)))})
		}})
	}
}

// lacking returns the nodes that have none of a resource.
func (p *Plan) lacking(name corev1.ResourceName) cluster.NodeSet {
	nodes, has := p.copyOf(p.all), p.s.Resource(name).Allocatable
	for n := range nodes.All() {
		if has.Get(int(n)) > 0 {
			nodes.Remove(n)
		}
	}
	return nodes
}

// sparingDevices makes NodeResourcesFit's check of a resource pass the nodes that get it from a class.
func (p *Plan) sparingDevices(name corev1.ResourceName, c *Check) *Check {
	if p.profile.kubelet || devices.ClassFor(p.s, name) == nil {
		return c
	}
	spared, refresh, try := p.lacking(name), c.refresh, c.try
	c.refresh = func() {
		refresh()
		c.Fails.Subtract(spared)
	}
	c.try = func(n cluster.NodeID) trial {
		if spared.Has(n) {
			return settled(true)
		}
		return try(n)
	}
	return c
}

// AllocationError is the reason against a node on which kube-scheduler meets an error, and no plain refusal.
const AllocationError = "node(s) cannot be judged, as allocating devices ends in an error"

// requireAllocation has no trial: kube-scheduler does not count on the devices of its victims.
func (p *Plan) requireAllocation() {
	d := p.devices
	d.abort = &Check{Rule: DynamicResources, Reason: words.Say(AllocationError), Fails: p.newSet(), describe: p.describeFault}
	invalid := &Check{Rule: DynamicResources, Reason: words.Say("invalid resource pools were encountered"), Fails: d.failing[devices.InvalidPool], describe: func() []Condition {
		return only(Condition{Text: words.Say("valid pools of devices"), Fact: always(words.Say("lacks the devices, and has a pool that its driver has published wrongly"))})
	}}
	unmet := &Check{Rule: DynamicResources, Reason: words.Say("cannot allocate all claims"), Fails: d.failing[devices.Unmet]}
	unmet.describe = func() []Condition { return p.describeNeeds(unmet.Fails) }
	unmet.refresh = func() {
		d.catchUp(p.all)
		copy(d.abort.Fails, d.failing[devices.Fault])
	}
	p.add(d.abort)
	p.add(invalid)
	p.add(unmet)
}

// requireReach keeps a pod where the devices are that its claim has already.
func (p *Plan) requireReach(c *devices.Claim) {
	away := p.selected(c.Object.Status.Allocation.NodeSelector)
	if _, failed := devices.Binding(c.Object); failed && p.version.Has(versions.DeviceExtensions) {
		clear(away)
	}
	away.Invert(p.all)
	check := &Check{Rule: DynamicResources, Reason: words.Say("resourceclaim not available on the node"), Fails: away, describe: func() []Condition {
		return only(p.describeReach(c))
	}}
	if p.devices.unavailable == nil {
		p.devices.unavailable = map[*Check]*resourcev1.ResourceClaim{}
	}
	p.devices.unavailable[check] = c.Object
	p.add(check)
}

// examinedBy returns the nodes that kube-scheduler would bring as far as a check.
func (p *Plan) examinedBy(check *Check) cluster.NodeSet {
	nodes := p.spareSet(0, p.among)
	for _, c := range p.checks[:slices.Index(p.checks, check)] {
		nodes.Subtract(c.Fails)
	}
	return nodes
}

// settleDevices ends a Filter's checks. An error on one node ends the pod's whole turn, unless
// it has been nominated for another that fits.
func (p *Plan) settleDevices(self string) {
	d := p.devices
	if d == nil {
		return
	}
	d.self, d.aborted = self, false
	for _, c := range d.uncreated {
		c.Reason = devices.NotCreated(p.shape.Namespace, p.podName())
	}
	faulty := d.failing[devices.Fault]
	if d.abort == nil || faulty.Empty() {
		return
	}
	if n, exists := p.s.NodeNamed(p.pod.Status.NominatedNodeName); exists && !slices.ContainsFunc(p.checks, func(c *Check) bool { return c.Fails.Has(n) }) {
		return
	}
	for n := range p.examinedBy(d.abort).All() {
		if faulty.Has(n) && (!d.aborted || p.s.Node(n).Name < p.s.Node(d.faultAt).Name) {
			d.aborted, d.faultAt = true, n
		}
	}
	if d.aborted {
		copy(d.abort.Fails, p.all)
	}
}

func (p *Plan) podName() string {
	return p.devices.self[min(len(p.shape.Namespace)+1, len(p.devices.self)):]
}

// Aborted returns kube-scheduler's error if the last Filter ended in one, or is empty.
func (p *Plan) Aborted() words.Text {
	if p.devices == nil || !p.devices.aborted {
		return words.Text{}
	}
	return words.Say("running \"DynamicResources\" filter plugin: %s", p.faultOn(p.devices.faultAt))
}

func (p *Plan) faultOn(n cluster.NodeID) words.Word {
	needs := p.devices.needsOn(n)
	named := words.Each(needs.claims, func(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
		own, _ := devices.For(p.s, claim, p.devices.self)
		if devices.IsForResources(claim) {
			own.Name = "<extended-resources>"
		}
		return own
	})
	if err := needs.Fault(n, named); err != nil {
		return words.Prose(err.Error())
	}
	return words.Word{}
}

// DevicesInDoubt reports whether the last Filter came to a node on which the search for devices is too long.
func (p *Plan) DevicesInDoubt() bool {
	d := p.devices
	return d != nil && d.abort != nil && !d.doubtful.Empty() && p.examinedBy(d.abort).Meets(d.doubtful)
}

// DevicesInDoubtOn reports that of one node, which preemption may come to though Filter did not.
func (p *Plan) DevicesInDoubtOn(n cluster.NodeID) bool {
	return p.devices != nil && p.devices.abort != nil && p.devices.doubtful.Has(n)
}

// Outdated reports whether a claim or a device has changed in a way that no pod's move tells of.
func (p *Plan) Outdated() bool { return p.devices != nil && p.devices.epoch != p.s.DeviceEpoch() }

// IdleClaim returns a claim whose devices keep the pod off some node that the last Filter came
// to, and that no other pod uses, or nil. If no node fits, kube-scheduler allocates it afresh.
func (p *Plan) IdleClaim() *resourcev1.ResourceClaim {
	if p.devices == nil || !p.profile.FreesClaims {
		return nil
	}
	var reached cluster.NodeSet
	for _, c := range p.checks {
		claim := p.devices.unavailable[c]
		if claim != nil && reached == nil {
			reached = p.examinedBy(c)
		}
		if claim != nil && c.Fails.Meets(reached) && devices.Idle(claim, p.podName()) && p.s.HeldClaim(claim.Namespace, claim.Name) == nil {
			return claim
		}
	}
	return nil
}

// Claims returns the pod's ResourceClaims as they are once it has taken a node that fits, in
// the order of its entries. One has no devices if the search was too long.
func (p *Plan) Claims(n cluster.NodeID) (claims []*resourcev1.ResourceClaim) {
	d := p.devices
	if d == nil {
		return nil
	}
	var results []resourcev1.AllocationResult
	needs := p.devices.needsOn(n)
	if needs.Demand != nil && d.abort != nil {
		results = needs.Allocate(n)
	}
	add := func(claim *resourcev1.ResourceClaim) {
		allocation := claim.Status.Allocation
		if i := slices.Index(needs.claims, claim); i >= 0 && results != nil {
			allocation = &results[i]
		}
		own, _ := devices.For(p.s, claim, d.self)
		claims = append(claims, devices.Reserved(own, allocation, p.podName()))
	}
	for _, c := range d.claims {
		if c.Object != nil {
			add(c.Object)
		}
	}
	if needs.resources != nil {
		add(needs.claims[len(needs.claims)-1])
	}
	return claims
}

// scoreDevices favours the nodes that have the earlier alternatives.
func scoreDevices(p *Plan) *scorer {
	d := p.devices
	if d == nil || d.abort == nil || !p.version.Has(versions.DeviceAlternativesScored) {
		return nil
	}
	var settled int64
	for _, c := range d.claims {
		if !c.Waits() {
			settled += int64(devices.Score(c.Object, c.Object.Status.Allocation))
		}
	}
	return &scorer{scale: shareOfHighest, raw: func(_ cluster.NodeSet, out *cells) bool {
		if settled > 0 {
			out.addSet(p.all, settled)
		}
		for bit, nodes := range d.scores {
			out.addSet(nodes, 1<<bit)
		}
		return true
	}}
}

// countDevices has a scored resource that a class provides count that class's devices, on the
// nodes that have none of their own.
func (p *Plan) countDevices(scored *demand) {
	if p.devices == nil || !slices.Contains(p.devices.provided, scored.name) {
		return
	}
	survey, class, owner := p.devices.Survey(), devices.ClassFor(p.s, scored.name), new(cow.Owner)
	for n := range p.feasible.All() {
		if scored.has.Get(int(n)) > 0 {
			continue
		}
		var has, uses int64
		for _, d := range survey.On(n) {
			if survey.InClass(d, class) {
				has, uses = has+1, uses+oneIf(d.Taken || d.Shared)
			}
		}
		*scored.has.Edit(owner, int(n)), *scored.uses.Edit(owner, int(n)) = has, uses
	}
}
