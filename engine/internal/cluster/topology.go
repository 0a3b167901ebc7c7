package cluster

import (
	"cmp"
	"iter"

	"github.com/berthproject/berth/engine/internal/cow"
)

// Topology is the index of one node label: its values divide the nodes that
// have it into domains.
type Topology struct {
	// Nodes have the label, with any value.
	Nodes Posting

	ids      cow.Map[string, Domain]
	idPool   idPool
	members  cow.Column[Posting] // by Domain
	domainOf cow.Column[Domain]  // by NodeID
	owner    *cow.Owner
}

// Domain stands for one value of a label, within one snapshot.
type Domain int32

// NoDomain is the domain of a node that lacks the label. It has no members.
const NoDomain Domain = 0

var noTopology Topology

// Topology returns the index of a label, which is empty if no node has it. That of a fork's view
// is good until a node changes.
func (s *Snapshot) Topology(key string) *Topology { return cmp.Or(s.labels.Get(key), &noTopology) }

func (f *Fork) editTopology(key string) *Topology {
	t := f.state.Topology(key)
	if t.owner != f.owner {
		t = new(*t)
		t.owner = f.owner
		f.state.labels.Set(f.owner, key, t)
	}
	return t
}

// Of returns a node's domain.
func (t *Topology) Of(n NodeID) Domain { return t.domainOf.Get(int(n)) }

// Named returns the domain of a value, or NoDomain.
func (t *Topology) Named(value string) Domain { return t.ids.Get(value) }

// Members returns a domain's nodes.
func (t *Topology) Members(d Domain) Posting { return t.members.Get(int(d)) }

// Domains yields each value with its domain.
func (t *Topology) Domains() iter.Seq2[string, Domain] { return t.ids.All() }

// Size returns the number of domains.
func (t *Topology) Size() int { return t.ids.Len() }

// Limit returns a number above every Domain, to size an array by.
func (t *Topology) Limit() int { return int(t.idPool.next) + 1 }

func (t *Topology) set(o *cow.Owner, n NodeID, value string, add bool) {
	d := t.ids.Get(value)
	if d == NoDomain {
		d = Domain(t.idPool.take() + 1)
		t.ids.Set(o, value, d)
	}
	t.Nodes.set(o, n, add)
	members := t.members.Edit(o, int(d))
	if members.set(o, n, add); members.Empty() {
		t.ids.Delete(o, value)
		t.idPool.give(int32(d) - 1)
	}
	if !add {
		d = NoDomain
	}
	*t.domainOf.Edit(o, int(n)) = d
}
