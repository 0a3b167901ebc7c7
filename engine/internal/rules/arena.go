package rules

import (
	"sync"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// arena is a plan's working memory. A plan needs some twenty sets, and getting
// them from the garbage collector cost more than filling them.
type arena struct {
	words slab[uint64]
}

var arenas = sync.Pool{New: func() any { return new(arena) }}

type slab[T any] struct {
	all  []T
	used int
}

// maxSlab keeps one plan of thousands of sets from pinning their memory.
const maxSlab = 1 << 18

// take returns n zeros.
func (s *slab[T]) take(n int) []T {
	if s.all == nil || s.used+n > len(s.all) {
		s.all, s.used = make([]T, max(n, min(2*len(s.all), maxSlab))), 0
	}
	part := s.all[s.used : s.used+n : s.used+n]
	s.used += n
	clear(part)
	return part
}

// Release gives back the plan's memory, and with it every set that the plan has
// handed out. It is optional.
func (p *Plan) Release() {
	p.arena.words.used = 0
	arenas.Put(p.arena)
	*p = Plan{}
}

func (p *Plan) newSet() cluster.NodeSet { return p.arena.words.take(p.s.Words()) }

func (p *Plan) copyOf(from cluster.NodeSet) cluster.NodeSet {
	set := p.newSet()
	copy(set, from)
	return set
}

func (p *Plan) setOf(nodes cluster.Posting) cluster.NodeSet {
	set := p.newSet()
	nodes.AddTo(set)
	return set
}

// spareSet returns a set for a passing need. Unlike newSet, it does not make a
// plan that serves many pods grow with each.
func (p *Plan) spareSet(i int, from cluster.NodeSet) cluster.NodeSet {
	if p.spare[i] == nil {
		p.spare[i] = p.newSet()
	}
	copy(p.spare[i], from)
	return p.spare[i]
}

// emptySpare returns an empty set, which is good until the next call.
func (p *Plan) emptySpare() cluster.NodeSet {
	set := p.spareSet(3, nil)
	clear(set)
	return set
}
