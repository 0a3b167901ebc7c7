package autoscale

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/supply"
)

// class is pods that are alike.
type class struct {
	supply.Want
	size    []int64
	welcome []bool // by shelf

	// The rest is for one round.
	needs    []*group // required, its own and others' against it
	wishes   []wish   // in the order that Karpenter gives them up
	counted  []*group // those in which it counts
	existing []*claim // nodes that have room for it, by name
}

// wish is a preference, which Karpenter takes for a requirement until that fails. It has one of its fields.
type wish struct {
	group *group
	term  *corev1.NodeSelectorTerm
	// untainted keeps it off pools with a PreferNoSchedule taint that it does not tolerate.
	untainted bool
}

func (c *class) constrained() bool {
	return len(c.needs) > 0 || len(c.Shape.Terms)+len(c.Pod.Spec.TopologySpreadConstraints) > 0
}

func (c *class) choosesZones() bool {
	return slices.ContainsFunc(c.needs, func(g *group) bool { return g.key != corev1.LabelHostname })
}

// claim is a node that has yet to be chosen: all the offers that suit its pods so far. Or else it is one that exists.
type claim struct {
	pool   *supply.Pool
	parts  []part
	node   *cluster.Node
	host   string
	guests []*guest
	used   []int64
	most   []int64 // the most room that any of its offers has
	ports  []corev1.ContainerPort
}

// part is a claim's offers from one shelf, the cheapest first.
type part struct {
	shelf  *supply.Shelf
	offers []*supply.Offer
}

func offersIn(parts []part) func(yield func(*supply.Offer) bool) {
	return func(yield func(*supply.Offer) bool) {
		for _, part := range parts {
			for _, o := range part.offers {
				if !yield(o) {
					return
				}
			}
		}
	}
}

func (c *claim) cheapest() *supply.Offer {
	return slices.MinFunc(c.parts, func(a, b part) int { return cmp.Compare(a.offers[0].Price, b.offers[0].Price) }).offers[0]
}

// values returns those that the node may have for a label.
func (c *claim) values(parts []part, key string) (values []string) {
	if key == corev1.LabelHostname {
		return []string{c.host}
	}
	if c.node != nil {
		if value, labelled := c.node.Labels[key]; labelled {
			values = []string{value}
		}
	}
	for _, part := range parts {
		if value, labelled := part.shelf.Label(key); labelled && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// packing is one round.
type packing struct {
	*grower
	topology
	allowance supply.Allowance
	claims    []*claim
	nodes     map[cluster.NodeID]*claim
	total     []int64 // scratch
}

func newPacking(g *grower, waiting []*guest) *packing {
	p := &packing{grower: g, allowance: g.allowance.Clone(), nodes: map[cluster.NodeID]*claim{}, total: make([]int64, len(g.market.Dimensions))}
	p.topology = topology{s: g.fork.View(), market: g.market, byIdentity: map[string]*group{}}
	var classes []*class
	seen := map[*class]bool{}
	for _, guest := range waiting {
		if !seen[guest.class] {
			seen[guest.class], classes = true, append(classes, guest.class)
		}
	}
	p.relate(g.ctx, classes)
	for _, c := range classes {
		if c.existing = nil; (len(c.needs) > 0 || len(g.Nodes) > 0) && pace.Yield(g.ctx) == nil {
			p.findRoom(c)
		}
	}
	return p
}

// findRoom is for a pod that spread or affinity may keep off nodes only until other pods are
// placed, or that has yet to be tried on the new ones.
func (p *packing) findRoom(c *class) {
	plan := rules.Compile(p.s, c.Profile.Without(rules.PodTopologySpread, rules.InterPodAffinity), c.Pod, c.Shape)
	defer plan.Release()
	for n := range plan.Filter("", nil).All() {
		if p.nodes[n] == nil {
			node := p.s.Node(n)
			p.nodes[n] = &claim{node: node, host: node.Name, used: make([]int64, len(c.size))}
			for _, name := range p.grower.market.Dimensions {
				r := p.s.Resource(name)
				p.nodes[n].most = append(p.nodes[n].most, r.Allocatable.Get(int(n))-r.Requested.Get(int(n)))
			}
		}
		c.existing = append(c.existing, p.nodes[n])
	}
	slices.SortFunc(c.existing, func(a, b *claim) int { return cmp.Compare(a.host, b.host) })
}

func (p *packing) existing() (claims []*claim) {
	for _, c := range p.nodes {
		claims = append(claims, c)
	}
	return claims
}

// pack returns the pods that have a place, in the order that they got it, and the rest. The
// largest go first, and one that fails is tried again as long as others succeed.
func (p *packing) pack(waiting []*guest) (order, left []*guest, err error) {
	left = slices.Clone(waiting)
	slices.SortFunc(left, func(a, b *guest) int {
		by := func(name corev1.ResourceName) int {
			return cmp.Compare(b.Shape.Requests.Of(name), a.Shape.Requests.Of(name))
		}
		return cmp.Or(by(corev1.ResourceCPU), by(corev1.ResourceMemory), a.index-b.index)
	})
	for before := -1; len(order) > before; {
		before = len(order)
		var failed *guest // the one before, if it did
		left = slices.DeleteFunc(left, func(g *guest) bool {
			if err = cmp.Or(err, pace.Yield(p.ctx)); err != nil || failed != nil && failed.class == g.class {
				g.stopped = cmp.Or(failed, g).stopped
				return false
			}
			for given := range len(g.wishes) + 1 {
				if p.place(g, g.wishes[given:]) {
					order, failed = append(order, g), nil
					return true
				}
			}
			failed = g
			return false
		})
	}
	return order, left, err
}

// place tries the nodes that exist, then the claims from the emptiest, and then a new one of each pool.
func (p *packing) place(g *guest, wishes []wish) bool {
	g.stopped = nil
	for _, c := range g.existing {
		if p.add(c, g, wishes) {
			return true
		}
	}
	for i, c := range p.claims {
		if p.add(c, g, wishes) {
			for ; i+1 < len(p.claims) && len(p.claims[i+1].guests) < len(c.guests); i++ {
				p.claims[i], p.claims[i+1] = p.claims[i+1], c
			}
			return true
		}
	}
	for _, pool := range p.grower.market.Pools {
		if c := p.newClaim(pool, g); len(p.Nodes)+len(p.claims) < limit.NewNodes && p.add(c, g, wishes) {
			p.allowance.TakeLargest(pool, offersIn(c.parts))
			at, _ := slices.BinarySearchFunc(p.claims, 2, func(c *claim, guests int) int { return len(c.guests) - guests })
			p.claims = slices.Insert(p.claims, at, c)
			return true
		}
	}
	return false
}

// newClaim has all that a pool can afford.
func (p *packing) newClaim(pool *supply.Pool, g *guest) *claim {
	c := &claim{pool: pool, host: "\x00" + strconv.Itoa(len(p.claims)), used: make([]int64, len(g.size))}
	for _, shelf := range p.grower.market.Shelves {
		if shelf.Pool != pool || !g.welcome[shelf.Index] {
			continue
		}
		offers := shelf.Offers
		if p.allowance[pool] != nil {
			offers = slices.DeleteFunc(slices.Clone(offers), func(o *supply.Offer) bool {
				beyond := p.allowance.Affords(o) == 0
				if beyond && g.stopped == nil && o.Holds(g.size) {
					g.stopped = o
				}
				return beyond
			})
		}
		if slices.ContainsFunc(offers, func(o *supply.Offer) bool { return o.Holds(g.size) }) {
			c.parts = append(c.parts, part{shelf, offers})
		}
	}
	return c
}

// add gives a claim one more pod, if some of its offers suit that too.
func (p *packing) add(c *claim, g *guest, wishes []wish) bool {
	for d, amount := range g.size {
		if p.total[d] = c.used[d] + amount; c.most != nil && amount > 0 && p.total[d] > c.most[d] {
			return false
		}
	}
	for _, port := range g.Shape.Ports {
		if slices.ContainsFunc(c.ports, func(taken corev1.ContainerPort) bool { return rules.PortsClash(port, taken) }) {
			return false
		}
	}
	for _, need := range g.needs { // the commonest refusal, before anything is copied
		if need.key == corev1.LabelHostname && !need.admitsHost(g.class, c.host) {
			return false
		}
	}
	parts, suits := p.narrow(c, g.class, wishes)
	if suits && c.node == nil {
		parts = holding(parts, p.total)
		suits = len(parts) > 0 && c.pool.Flexible(offersIn(parts))
	}
	if !suits {
		return false
	}
	c.parts, c.guests, c.ports = parts, append(c.guests, g), append(c.ports, g.Shape.Ports...)
	copy(c.used, p.total)
	if c.node == nil {
		c.most = make([]int64, len(c.used))
		for o := range offersIn(parts) {
			for d, room := range o.Room {
				c.most[d] = max(c.most[d], room)
			}
		}
	}
	for _, group := range g.counted {
		group.record(c.values(parts, group.key))
	}
	return true
}

// narrow returns the parts of a claim whose labels suit a pod.
func (p *packing) narrow(c *claim, pod *class, wishes []wish) (parts []part, suits bool) {
	keep := func(test func(*supply.Shelf) bool) {
		parts = slices.DeleteFunc(parts, func(part part) bool { return !test(part.shelf) })
	}
	parts = slices.Clone(c.parts)
	keep(func(shelf *supply.Shelf) bool { return pod.welcome[shelf.Index] })
	groups, preferred := slices.Clip(pod.needs), false
	for _, w := range wishes {
		switch {
		case w.group != nil:
			groups = append(groups, w.group)
		case w.term != nil && !preferred: // only the heaviest counts
			preferred = true
			keep(func(shelf *supply.Shelf) bool { return shelf.Meets(w.term) })
		case w.untainted && c.node == nil && shuns(pod.Pod, c.pool):
			return nil, false
		}
	}
	for _, group := range groups {
		allowed := group.allowed(pod, c.values(parts, group.key))
		if len(allowed) == 0 {
			return nil, false
		}
		if group.key != corev1.LabelHostname {
			keep(func(shelf *supply.Shelf) bool {
				value, labelled := shelf.Label(group.key)
				return labelled && slices.Contains(allowed, value)
			})
		}
	}
	return parts, true
}

// holding copies a part's offers only if it loses some, since most are a shelf's own.
func holding(parts []part, size []int64) []part {
	tooSmall := func(o *supply.Offer) bool { return !o.Holds(size) }
	for i, part := range parts {
		if first := slices.IndexFunc(part.offers, tooSmall); first >= 0 {
			parts[i].offers = slices.DeleteFunc(slices.Clone(part.offers), tooSmall)
		}
	}
	return slices.DeleteFunc(parts, func(part part) bool { return len(part.offers) == 0 })
}
