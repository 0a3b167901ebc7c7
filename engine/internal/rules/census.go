package rules

import "github.com/berthproject/berth/engine/internal/cluster"

// census counts something in each domain of one topology key. Its cost follows
// the domains that have a count, not the thousands that a key may have.
type census struct {
	key      string
	topology *cluster.Topology
	counted  []domainCount
	total    int64
	position []int32 // by domain: its index in counted, plus one
}

type domainCount struct {
	domain cluster.Domain
	count  int64
}

func (p *Plan) newCensus(key string) *census {
	topology := p.s.Topology(key)
	return &census{key: key, topology: topology, position: p.arena.positions.take(topology.Limit())}
}

func (c *census) reset() {
	for _, entry := range c.counted {
		c.position[entry.domain] = 0
	}
	c.counted, c.total = c.counted[:0], 0
}

func (c *census) add(d cluster.Domain, amount int64) {
	if c.position[d] == 0 {
		c.counted = append(c.counted, domainCount{domain: d})
		c.position[d] = int32(len(c.counted))
	}
	c.counted[c.position[d]-1].count += amount
	c.total += amount
}

// addPods adds weight for each pod of a shape that runs on one of nodes and in
// a domain.
func (c *census) addPods(s *cluster.Snapshot, shape *cluster.Shape, nodes cluster.NodeSet, weight int64) {
	for n, pods := range s.NodesRunning(shape) {
		if d := c.topology.Of(n); d != cluster.NoDomain && nodes.Has(n) {
			c.add(d, weight*int64(pods))
		}
	}
}

func (c *census) in(d cluster.Domain) int64 {
	if i := c.position[d]; i > 0 {
		return c.counted[i-1].count
	}
	return 0
}

// beside returns a test for the nodes that share a domain with n.
func (c *census) beside(n cluster.NodeID) func(cluster.NodeID) bool {
	d := c.topology.Of(n)
	return func(other cluster.NodeID) bool { return d != cluster.NoDomain && c.topology.Of(other) == d }
}

// cover adds to a set the nodes of every domain that has a count.
func (c *census) cover(set cluster.NodeSet) {
	for _, entry := range c.counted {
		c.topology.Members(entry.domain).AddTo(set)
	}
}

// censuses is a census for each of the few keys that some terms use.
type censuses []*census

func (cs *censuses) of(p *Plan, key string) *census {
	for _, c := range *cs {
		if c.key == key {
			return c
		}
	}
	c := p.newCensus(key)
	*cs = append(*cs, c)
	return c
}

func (cs *censuses) reset() {
	for _, c := range *cs {
		c.reset()
	}
}
