package cluster

import (
	"iter"
	"math"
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
		index, shortest, size := s.byNamespace, []string{q.namespace}, math.MaxInt
		if q.namespace != "" {
			size = index.Get(q.namespace).Len()
		}
		for _, r := range q.selector.Requirements {
			if size <= 1 || IsOwnLabel(r.Key) {
				continue
			}
			tags, total := tags(r), 0
			for _, tag := range tags {
				total += s.byLabel.Get(tag).Len()
			}
			if tags != nil && total < size {
				index, shortest, size = s.byLabel, tags, total
			}
		}
		switch size {
		case 0:
			return
		case math.MaxInt:
			shortest = nil
			for namespace := range index.All() {
				shortest = append(shortest, namespace)
			}
		}
		for _, tag := range shortest {
			for _, family := range index.Get(tag).All() {
				if q.namespace != "" && q.namespace != family.Namespace {
					continue
				}
				for shape := range s.Matching(family, q.selector) {
					if !yield(shape) {
						return
					}
				}
			}
		}
	}
}
