// Package cow has the two copy-on-write containers that snapshots are made of.
//
// Both are small values: copying one takes a snapshot of it, and writes nothing,
// so any goroutine may do so. A write names an Owner. It changes in place the
// memory that this owner allocated and copies the rest, so a builder pays for a
// path once, however often it writes to it. To freeze what an owner has built,
// stop using that owner.
package cow

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Owner is the identity of one builder. Make one with new.
type Owner struct{ _ byte } // not empty, or all owners would share an address

// fanout trades look-up depth against the bytes that a first write copies.
const fanout = 32

// Map is an ordered map, as a B+ tree. The zero value is empty.
//
// An immutable radix tree from a library spends a channel and two nodes on each
// key, which is more than the pod record that the key leads to.
type Map[K cmp.Ordered, V any] struct {
	root *node[K, V]
	size int
}

// node is a leaf, with a value for each key, or a branch, with a child for each
// key. A branch's keys[i] separates children i-1 and i; its keys[0] is not read.
// Nodes are dropped when empty and never merged.
type node[K cmp.Ordered, V any] struct {
	owner    *Owner
	keys     []K
	values   []V
	children []*node[K, V]
	// borrowed says that keys is another node's array. Most nodes on the path of
	// a write keep their keys, which are most of their bytes.
	borrowed bool
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.size }

// Get returns a key's value, or the zero value.
func (m Map[K, V]) Get(key K) V {
	value, _ := m.Lookup(key)
	return value
}

// Lookup returns a key's value and whether it has one.
func (m Map[K, V]) Lookup(key K) (value V, ok bool) {
	n := m.root
	if n == nil {
		return value, false
	}
	for n.children != nil {
		n = n.children[n.childFor(key)]
	}
	if i, found := search(n.keys, key); found {
		return n.values[i], true
	}
	return value, false
}

// search returns where a key is or belongs. Unlike slices.BinarySearch, it spends nothing on
// the chance that a key is NaN.
func search[K cmp.Ordered](keys []K, key K) (at int, found bool) {
	above := firstAbove(keys, key)
	if above > 0 && keys[above-1] == key {
		return above - 1, true
	}
	return above, false
}

func firstAbove[K cmp.Ordered](keys []K, key K) (low int) {
	for high := len(keys); low < high; {
		if middle := int(uint(low+high) >> 1); key < keys[middle] {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (n *node[K, V]) childFor(key K) int { return firstAbove(n.keys[1:], key) }

// Set gives a key a value.
func (m *Map[K, V]) Set(o *Owner, key K, value V) { *m.Edit(o, key) = value }

// Edit returns a key's value for writing, adding a zero value if it has none.
// The pointer is good until the next write to the map.
func (m *Map[K, V]) Edit(o *Owner, key K) *V {
	if m.root == nil {
		m.root = &node[K, V]{owner: o}
	}
	if len(m.root.keys) == fanout {
		m.root = &node[K, V]{owner: o, keys: make([]K, 1), children: []*node[K, V]{m.root}}
	}
	m.root = m.root.own(o)
	n := m.root
	for n.children != nil {
		i := n.childFor(key)
		n.children[i] = n.children[i].own(o)
		if len(n.children[i].keys) == fanout {
			n.split(i)
			i = n.childFor(key)
		}
		n = n.children[i]
	}
	i, found := search(n.keys, key)
	if !found {
		var zero V
		n.keys, n.values = slices.Insert(n.ownKeys(), i, key), slices.Insert(n.values, i, zero)
		m.size++
	}
	return &n.values[i]
}

func (n *node[K, V]) own(o *Owner) *node[K, V] {
	if n.owner == o {
		return n
	}
	return &node[K, V]{o, n.keys, slices.Clone(n.values), slices.Clone(n.children), true}
}

// ownKeys returns the keys for writing.
func (n *node[K, V]) ownKeys() []K {
	if n.borrowed {
		n.keys, n.borrowed = append(make([]K, 0, len(n.keys)+1), n.keys...), false
	}
	return n.keys
}

// split halves child i, which is full. The left half gets new, tight arrays:
// when keys arrive in order, as they do at start-up, it never grows again.
func (n *node[K, V]) split(i int) {
	right := n.children[i]
	left := &node[K, V]{owner: n.owner}
	left.keys, right.keys = halve(right.ownKeys())
	pack(left.keys)
	pack(right.keys)
	left.values, right.values = halve(right.values)
	left.children, right.children = halve(right.children)
	n.keys = slices.Insert(n.ownKeys(), i+1, right.keys[0])
	n.children = slices.Insert(n.children, i, left)
}

// pack puts the bytes of keys that are strings side by side. Scattered, each step of a search misses the processor's caches.
func pack[K cmp.Ordered](keys []K) {
	texts, _ := any(keys).([]string)
	packed := strings.Join(texts, "")
	for i, text := range texts {
		texts[i], packed = packed[:len(text)], packed[len(text):]
	}
}

func halve[T any](s []T) (left, right []T) {
	left = slices.Clone(s[:len(s)/2])
	return left, slices.Delete(s, 0, len(left))
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(o *Owner, key K) {
	if _, found := m.Lookup(key); !found {
		return
	}
	m.size--
	m.root = m.root.without(o, key)
	for m.root != nil && len(m.root.children) == 1 {
		m.root = m.root.children[0]
	}
}

func (n *node[K, V]) without(o *Owner, key K) *node[K, V] {
	n = n.own(o)
	if n.children == nil {
		i, _ := search(n.keys, key)
		n.keys, n.values = slices.Delete(n.ownKeys(), i, i+1), slices.Delete(n.values, i, i+1)
	} else {
		i := n.childFor(key)
		n.children[i] = n.children[i].without(o, key)
		if n.children[i] == nil {
			n.keys, n.children = slices.Delete(n.ownKeys(), i, i+1), slices.Delete(n.children, i, i+1)
		}
	}
	if len(n.keys) == 0 {
		return nil
	}
	return n
}

// All yields the entries in key order. The map's owner must not write meanwhile.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.walk(nil, yield) }
}

// From is All, beginning at the first key that is not below from.
func (m Map[K, V]) From(from K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.walk(&from, yield) }
}

// WithPrefix yields, in order, the entries whose keys begin with prefix.
func WithPrefix[V any](m Map[string, V], prefix string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		m.root.walk(&prefix, func(key string, value V) bool {
			return strings.HasPrefix(key, prefix) && yield(key, value)
		})
	}
}

func (n *node[K, V]) walk(from *K, yield func(K, V) bool) bool {
	if n == nil {
		return true
	}
	first := 0
	if n.children == nil {
		if from != nil {
			first, _ = search(n.keys, *from)
		}
		for i := first; i < len(n.keys); i++ {
			if !yield(n.keys[i], n.values[i]) {
				return false
			}
		}
		return true
	}
	if from != nil {
		first = n.childFor(*from)
	}
	for _, child := range n.children[first:] {
		if !child.walk(from, yield) {
			return false
		}
		from = nil
	}
	return true
}
