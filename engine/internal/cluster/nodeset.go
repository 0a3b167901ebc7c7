package cluster

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/berthproject/berth/engine/internal/cow"
)

// NodeID is a node's slot in the columns. It depends on the order in which
// nodes arrived, so no answer may depend on it.
type NodeID int32

// NodeSet is a set of nodes, one bit a slot. Word w covers chunk w of a column.
// Sets that meet in an operation must come from snapshots with the same slots.
type NodeSet []uint64

// Has reports whether n is in the set.
func (s NodeSet) Has(n NodeID) bool { return s[n>>6]&(1<<(n&63)) != 0 }

// Add puts n in the set.
func (s NodeSet) Add(n NodeID) { s[n>>6] |= 1 << (n & 63) }

// Remove takes n out of the set.
func (s NodeSet) Remove(n NodeID) { s[n>>6] &^= 1 << (n & 63) }

// Union adds the nodes of t.
func (s NodeSet) Union(t NodeSet) {
	for w, word := range t {
		s[w] |= word
	}
}

// Intersect keeps only the nodes of t.
func (s NodeSet) Intersect(t NodeSet) {
	for w, word := range t {
		s[w] &= word
	}
}

// Subtract removes the nodes of t.
func (s NodeSet) Subtract(t NodeSet) {
	for ; len(t) >= 4 && len(s) >= 4; s, t = s[4:], t[4:] { // each decision does this for each check
		s[0], s[1], s[2], s[3] = s[0]&^t[0], s[1]&^t[1], s[2]&^t[2], s[3]&^t[3]
	}
	for w, word := range t {
		s[w] &^= word
	}
}

// Invert makes s the nodes of all that it does not have.
func (s NodeSet) Invert(all NodeSet) {
	for w, word := range all {
		s[w] = word &^ s[w]
	}
}

// Meets reports whether s and t share a node.
func (s NodeSet) Meets(t NodeSet) bool {
	for w, word := range t {
		if s[w]&word != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether the set has no node.
func (s NodeSet) Empty() bool { return !s.Meets(s) }

// Len returns the number of nodes.
func (s NodeSet) Len() (count int) {
	for ; len(s) >= 4; s = s[4:] {
		count += bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) + bits.OnesCount64(s[2]) + bits.OnesCount64(s[3])
	}
	return count + s.Shared(s)
}

// Words yields those that are not zero. It is quick where few are.
func (s NodeSet) Words() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for w := 0; w < len(s); w++ {
			if rest := s[w:]; len(rest) >= 8 && rest[0]|rest[1]|rest[2]|rest[3]|rest[4]|rest[5]|rest[6]|rest[7] == 0 {
				w += 7
			} else if rest[0] != 0 && !yield(w, rest[0]) {
				return
			}
		}
	}
}

// Shared returns the number of nodes in both s and t.
func (s NodeSet) Shared(t NodeSet) int {
	count := 0
	for w, word := range t {
		count += bits.OnesCount64(s[w] & word)
	}
	return count
}

// First returns the lowest slot, of a set that is not empty.
func (s NodeSet) First() NodeID {
	w := slices.IndexFunc(s, func(word uint64) bool { return word != 0 })
	return NodeID(w<<6 | bits.TrailingZeros64(s[w]))
}

// All yields the nodes. The caller may remove the one that it was just given.
func (s NodeSet) All() iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for w, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(NodeID(w<<6 | bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Posting is a set of nodes as an index keeps it: only the words that are not
// zero, so that a hostname costs one word and a zone no more than a NodeSet.
type Posting struct {
	owner *cow.Owner
	words []postingWord // ascending
}

type postingWord struct {
	at   int
	bits uint64
}

// Empty reports whether the posting has no node.
func (p Posting) Empty() bool { return len(p.words) == 0 }

// Len returns the number of nodes.
func (p Posting) Len() int {
	count := 0
	for _, w := range p.words {
		count += bits.OnesCount64(w.bits)
	}
	return count
}

// AddTo adds the posting's nodes to s.
func (p Posting) AddTo(s NodeSet) {
	for _, w := range p.words {
		s[w.at] |= w.bits
	}
}

// RemoveFrom removes the posting's nodes from s.
func (p Posting) RemoveFrom(s NodeSet) {
	for _, w := range p.words {
		s[w.at] &^= w.bits
	}
}

// Meets reports whether the posting has a node of s.
func (p Posting) Meets(s NodeSet) bool {
	for _, w := range p.words {
		if s[w.at]&w.bits != 0 {
			return true
		}
	}
	return false
}

// Words yields the words of the posting, as a NodeSet has them, that are not zero.
func (p Posting) Words() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for _, w := range p.words {
			if !yield(w.at, w.bits) {
				return
			}
		}
	}
}

// Within yields the posting's nodes that are in s.
func (p Posting) Within(s NodeSet) iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for _, w := range p.words {
			for word := w.bits & s[w.at]; word != 0; word &= word - 1 {
				if !yield(NodeID(w.at<<6 | bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// set puts n in the posting or takes it out.
func (p *Posting) set(o *cow.Owner, n NodeID, member bool) {
	p.SetLanes(o, int(n>>6), 1<<(n&63), member)
}

// SetLanes puts some nodes of one chunk in the posting, or takes them out.
func (p *Posting) SetLanes(o *cow.Owner, at int, lanes uint64, member bool) {
	if p.owner != o {
		p.owner, p.words = o, slices.Clone(p.words)
	}
	i, found := slices.BinarySearchFunc(p.words, at, func(w postingWord, at int) int { return w.at - at })
	switch {
	case member && found:
		p.words[i].bits |= lanes
	case member:
		p.words = slices.Insert(p.words, i, postingWord{at, lanes})
	case found && p.words[i].bits&^lanes == 0:
		p.words = slices.Delete(p.words, i, i+1)
	case found:
		p.words[i].bits &^= lanes
	}
}

// idPool hands out small integers and takes them back, so that columns stay
// dense. Copying a pool snapshots it.
type idPool struct {
	next int32 // every id is below this
	free *freeID
}

type freeID struct {
	id   int32
	rest *freeID
}

func (p *idPool) take() (id int32) {
	if p.free != nil {
		id, p.free = p.free.id, p.free.rest
		return id
	}
	p.next++
	return p.next - 1
}

func (p *idPool) give(id int32) { p.free = &freeID{id, p.free} }
