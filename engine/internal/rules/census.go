package rules

import (
	"iter"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
)

// division is a way to divide nodes into domains.
type division struct {
	key string
	// byNode makes each node a domain, whatever its labels.
	byNode bool
	// blank counts the nodes that lack the label with those where it is empty.
	blank bool
}

// census counts something in each domain. Reading it costs its distinct counts, and not the
// thousands of domains that a key may have.
type census struct {
	division
	topology *cluster.Topology
	counts   map[cluster.Domain]int64 // none is zero
	total    int64

	// levels has the domains by their count, if there may be many.
	levels map[int64]*level
	owner  *cow.Owner
}

// level is some domains that have the same count.
type level struct {
	count   int64
	domains int
	nodes   cluster.Posting
}

// fewDomains are quicker to go through one by one than to keep in levels.
const fewDomains = 8

func newCensus(s *cluster.Snapshot, by division) *census {
	return &census{division: by, topology: s.Topology(by.key)}
}

func (c *census) reset() { c.counts, c.levels, c.total = nil, nil, 0 }

func (c *census) domainOf(n cluster.NodeID) cluster.Domain {
	if c.byNode {
		return cluster.Domain(n + 1)
	}
	return c.topology.Of(n)
}

// at returns the count in a node's domain.
func (c *census) at(n cluster.NodeID) int64 { return c.counts[c.domainOf(n)] }

// add counts something on a node, if that is in a domain, and reports whether it is.
func (c *census) add(n cluster.NodeID, amount int64) bool {
	d := c.domainOf(n)
	if d == cluster.NoDomain && c.blank {
		d = c.topology.Named("")
	}
	if d == cluster.NoDomain {
		return false
	}
	if c.counts == nil {
		c.counts = map[cluster.Domain]int64{}
		if c.byNode || c.topology.Size() > fewDomains {
			c.levels, c.owner = map[int64]*level{}, new(cow.Owner)
		}
	}
	before := c.counts[d]
	if c.counts[d], c.total = before+amount, c.total+amount; before+amount == 0 {
		delete(c.counts, d)
	}
	if c.levels != nil {
		c.file(n, d, before, false)
		c.file(n, d, before+amount, true)
	}
	return true
}

// file puts the domain of a node in a level, or takes it out.
func (c *census) file(n cluster.NodeID, d cluster.Domain, count int64, member bool) {
	if count == 0 {
		return
	}
	l := c.levels[count]
	if l == nil {
		l = &level{count: count}
		c.levels[count] = l
	}
	if l.domains += int(2*oneIf(member) - 1); l.domains == 0 {
		delete(c.levels, count)
	} else if c.byNode {
		l.nodes.SetLanes(c.owner, int(n>>6), 1<<(n&63), member)
	} else {
		for w, lanes := range c.topology.Members(d).Words() {
			l.nodes.SetLanes(c.owner, w, lanes, member)
		}
	}
}

// counted yields, in no order, the domains whose count is not zero.
func (c *census) counted() iter.Seq[level] {
	return func(yield func(level) bool) {
		if c.levels != nil {
			for _, l := range c.levels {
				if !yield(*l) {
					return
				}
			}
			return
		}
		for d, count := range c.counts {
			if !yield(level{count, 1, c.topology.Members(d)}) {
				return
			}
		}
	}
}

// beside returns a test for the nodes that share a domain with n.
func (c *census) beside(n cluster.NodeID) func(cluster.NodeID) bool {
	d := c.topology.Of(n)
	return func(other cluster.NodeID) bool { return d != cluster.NoDomain && c.topology.Of(other) == d }
}

// cover adds to a set the nodes of every domain that has a count.
func (c *census) cover(set cluster.NodeSet) {
	for l := range c.counted() {
		l.nodes.AddTo(set)
	}
}

// censuses is a census for each of the few keys that some terms use.
type censuses []*census

func (cs *censuses) of(s *cluster.Snapshot, key string) *census {
	for _, c := range *cs {
		if c.key == key {
			return c
		}
	}
	*cs = append(*cs, newCensus(s, division{key: key}))
	return (*cs)[len(*cs)-1]
}
