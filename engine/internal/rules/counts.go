package rules

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// counter counts some of a fork's pods. Once it has, it only follows their moves.
type counter interface {
	// recount starts afresh, and calls count for all that it may care about.
	recount(s *cluster.Snapshot)
	// count hears of pods of a shape that come to a node, or leave it.
	count(s *cluster.Snapshot, shape *cluster.Shape, n cluster.NodeID, pods int64)
	// serves reports whether its counts are, as the snapshot is now, also those of another.
	serves(s *cluster.Snapshot, other counter) bool
	books() *ledger
}

// ledger is what every counter keeps.
type ledger struct {
	nodes   cluster.NodeSet // those whose pods count
	started bool
	heard   int // of the fork's moves
	effort  int // about what counting afresh would take
	kept    bool
}

func (l *ledger) books() *ledger { return l }

// covers allows for a slot that is newer than the set.
func (l *ledger) covers(n cluster.NodeID) bool { return int(n>>6) < len(l.nodes) && l.nodes.Has(n) }

// worthKeeping is the effort from which a counter is offered to later plans.
const worthKeeping = 16

// current returns a counter that is up to date: one that the memory has, or else the plan's own.
func current[C counter](p *Plan, own C) C {
	c, s := own, p.s
	if !own.books().started {
		for _, kept := range p.memory.counters {
			if kept.serves(s, own) && slices.Equal(kept.books().nodes, own.books().nodes) {
				c = kept.(C)
				break
			}
		}
	}
	l := c.books()
	if moves, known := s.MovesSince(l.heard); l.started && known && len(moves) <= 2*(l.effort+worthKeeping) {
		for _, move := range moves {
			if move.By != 0 && l.covers(move.Node) {
				c.count(s, move.Shape, move.Node, int64(move.By))
			}
		}
	} else {
		l.effort = 0
		c.recount(s)
	}
	l.started, l.heard = true, s.Moved()
	if l.effort >= worthKeeping && !l.kept {
		l.nodes, l.kept = slices.Clone(l.nodes), true // they are in the plan's arena
		p.memory.keep(c)
	}
	return c
}

// selection counts by domain the pods that a query finds, and that some terms all select.
type selection struct {
	ledger
	census
	query cluster.Query
	terms []*cluster.Term
	live  bool // terminating pods do not count
}

// selectedBy returns the selection of some affinity terms, over one key.
func (p *Plan) selectedBy(key string, terms ...*cluster.Term) *selection {
	namespace := ""
	if first := terms[0]; len(first.Namespaces) == 1 && first.NamespaceSelector.Nothing {
		namespace = first.Namespaces[0]
	}
	return &selection{ledger: ledger{nodes: p.all}, census: *newCensus(p.s, division{key: key}), query: cluster.NewQuery(terms[0].Selector, namespace), terms: terms}
}

func (c *selection) selects(s *cluster.Snapshot, shape *cluster.Shape) bool {
	return c.query.Matches(shape) && (!c.live || !shape.Terminating) &&
		!slices.ContainsFunc(c.terms, func(t *cluster.Term) bool { return !t.Selects(s, shape) })
}

// shapes calls visit for those that it selects.
func (c *selection) shapes(s *cluster.Snapshot, visit func(*cluster.Shape)) {
	picky := slices.ContainsFunc(c.terms, func(t *cluster.Term) bool { return t.Selector.NamesOwnLabel() })
	try := func(shape *cluster.Shape) bool {
		if c.effort++; c.selects(s, shape) {
			visit(shape)
		}
		return true
	}
	for found := range s.Find(&c.query) {
		if picky { // the query is only the first term's
			s.Apart(found)(try)
		} else {
			try(found)
		}
	}
}

func (c *selection) recount(s *cluster.Snapshot) {
	c.reset()
	c.shapes(s, func(shape *cluster.Shape) {
		for n, pods := range s.NodesRunning(shape) {
			if c.effort++; c.covers(n) {
				c.add(n, int64(pods))
			}
		}
	})
}

func (c *selection) count(s *cluster.Snapshot, shape *cluster.Shape, n cluster.NodeID, pods int64) {
	if c.selects(s, shape) {
		c.effort += int(pods)
		c.add(n, pods)
	}
}

func (c *selection) serves(_ *cluster.Snapshot, other counter) bool {
	o, same := other.(*selection)
	return same && c.query.Equal(&o.query) && c.division == o.division && c.live == o.live && slices.EqualFunc(c.terms, o.terms, (*cluster.Term).SelectsAs)
}

// neighbours counts by domain the terms of running pods that are about one pod.
type neighbours struct {
	ledger
	subject   *cluster.Shape
	profile   *Profile
	repellers censuses // of required anti-affinity
	pulls     censuses // of the rest, by weight
	pulling   int64    // how many terms are in pulls, where weights may cancel
}

// others returns the plan's, up to date.
func (p *Plan) others() *neighbours {
	if p.neighbours == nil {
		p.neighbours = &neighbours{ledger: ledger{nodes: p.all}, subject: p.shape, profile: p.profile}
	}
	return current(p, p.neighbours)
}

// pull is the weight of a term in the affinity score.
func (p *Profile) pull(term *cluster.Term) int64 {
	switch {
	case term.Required && term.Anti:
		return 0
	case term.Required:
		return p.HardAffinityWeight
	case term.Anti:
		return -term.Weight
	}
	return term.Weight
}

func (c *neighbours) add(s *cluster.Snapshot, term *cluster.Term, n cluster.NodeID, pods int64) {
	if term.Required && term.Anti {
		c.repellers.of(s, term.TopologyKey).add(n, pods)
	} else if weight := c.profile.pull(term); weight != 0 && c.pulls.of(s, term.TopologyKey).add(n, weight*pods) {
		c.pulling += pods
	}
}

func (c *neighbours) recount(s *cluster.Snapshot) {
	c.repellers, c.pulls, c.pulling = nil, nil, 0
	for term := range s.TermsSelecting(c.subject) {
		for n, pods := range s.NodesRunning(term.Owner) {
			if c.effort++; c.covers(n) {
				c.add(s, term, n, int64(pods))
			}
		}
	}
}

func (c *neighbours) count(s *cluster.Snapshot, shape *cluster.Shape, n cluster.NodeID, pods int64) {
	for _, term := range shape.Terms {
		if term.Selects(s, c.subject) {
			c.effort += int(pods)
			c.add(s, term, n, pods)
		}
	}
}

// serves is true if the two pods differ only in labels that no term reads.
func (c *neighbours) serves(s *cluster.Snapshot, other counter) bool {
	o, same := other.(*neighbours)
	if !same || c.profile != o.profile || c.subject.Namespace != o.subject.Namespace {
		return false
	}
	agrees := func(labels, with map[string]string) bool {
		for key, value := range labels {
			if theirs, has := with[key]; (!has || theirs != value) && s.TermsRead(key) {
				return false
			}
		}
		return true
	}
	return agrees(c.subject.Labels, o.subject.Labels) && agrees(o.subject.Labels, c.subject.Labels)
}
