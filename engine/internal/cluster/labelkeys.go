package cluster

import "iter"

// LabelKeys yields in order the keys of the nodes' labels.
func (s *Snapshot) LabelKeys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for key, topology := range s.labels.All() {
			if !topology.Nodes.Empty() && !yield(key) {
				return
			}
		}
	}
}

// Values yields in order the values that the label has.
func (t *Topology) Values() iter.Seq[string] {
	return func(yield func(string) bool) {
		for value := range t.Domains() {
			if !yield(value) {
				return
			}
		}
	}
}
