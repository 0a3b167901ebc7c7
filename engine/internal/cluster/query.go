package cluster

import (
	"iter"
	"math"

	"github.com/berthproject/berth/engine/internal/cow"
)

// Query is a search for the shapes that match a selector.
type Query struct {
	selector  Selector
	namespace string
}

// NewQuery returns one for a namespace or, if that is empty, for all.
func NewQuery(selector Selector, namespace string) Query { return Query{selector, namespace} }

// Matches reports whether a search would find this shape.
func (q *Query) Matches(shape *Shape) bool {
	return (q.namespace == "" || q.namespace == shape.Namespace) && q.selector.Matches(shape.Labels)
}

// Equal reports whether two queries are written alike.
func (q *Query) Equal(other *Query) bool {
	return q.namespace == other.namespace && q.selector.Equal(other.selector)
}

// Find yields the shapes that match, reading the shortest list that has them all.
func (s *Snapshot) Find(q *Query) iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		if q.selector.Nothing {
			return
		}
		var shortest, tags []tag = nil, make([]tag, 0, 8)
		size := math.MaxInt
		for i := range q.selector.Requirements {
			r, from, total := &q.selector.Requirements[i], len(tags), 0
			if size <= 1 || IsOwnLabel(r.Key) {
				continue
			}
			tags = appendTags(tags, r)
			for _, tag := range tags[from:] {
				total += s.byLabel.Get(tag).Len()
			}
			if len(tags) > from && total < size {
				shortest, size = tags[from:], total
			}
		}
		among := func(families cow.Map[string, *Shape]) bool {
			for _, family := range s.listed(families) {
				if q.namespace != "" && q.namespace != family.Namespace {
					continue
				}
				for shape := range s.Matching(family, q.selector) {
					if !yield(shape) {
						return false
					}
				}
			}
			return true
		}
		switch {
		case size > 1 && q.namespace != "" && s.byNamespace.Get(q.namespace).Len() < size:
			among(s.byNamespace.Get(q.namespace))
		case shortest == nil:
			for _, families := range s.byNamespace.All() {
				if !among(families) {
					return
				}
			}
		default:
			for _, tag := range shortest {
				if size == 0 || !among(s.byLabel.Get(tag)) {
					return
				}
			}
		}
	}
}
