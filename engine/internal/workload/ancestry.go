package workload

import (
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/manifest"
)

// longestChain is more owners than any operator puts above a pod. It also ends a loop.
const longestChain = 6

// operatorsAbove returns the custom workloads in the inventory that a controller is, or is
// beneath, the nearest first. Where the chain of owners has a gap, the labels of one of its
// pods bridge it. m may be nil.
func (m *Memo) operatorsAbove(s *cluster.Snapshot, key manifest.Key, labels map[string]string) (above []manifest.Key) {
	for i := 0; i < longestChain && key.Kind != "" && s.HasCustoms(); i++ {
		object := m.Object(s, key)
		if object == nil {
			key = bridge(s, key, labels)
			continue
		}
		if key.Kind.IsCustom() && Is(object) {
			above = append(above, key)
		}
		key = cluster.ControllerOf(object).In(key.Namespace)
	}
	return above
}

// bridge returns the custom workload that labels show to be above an owner, or else nothing.
func bridge(s *cluster.Snapshot, owner manifest.Key, labels map[string]string) manifest.Key {
	for _, row := range operators.Current().Rows {
		name := labels[row.Label]
		if row.Label == "" && labels[row.RevisionLabel] != "" {
			name = strings.TrimSuffix(owner.Name, "-"+labels[row.RevisionLabel])
		}
		if name == "" || !slices.Contains(row.Owners, owner.Kind.Name()) {
			continue
		}
		if key := (manifest.Key{Kind: manifest.Kind(row.Qualified()), Namespace: owner.Namespace, Name: name}); s.Record(key).Data != nil {
			return key
		}
	}
	return manifest.Key{}
}

// OperatorOf returns the topmost custom workload above a pod's controller, if there is one.
func (m *Memo) OperatorOf(s *cluster.Snapshot, owner manifest.Key, labels map[string]string) (top manifest.Key, found bool) {
	if above := m.operatorsAbove(s, owner, labels); len(above) > 0 {
		return above[len(above)-1], true
	}
	return top, false
}

// ownersBeneath returns the controllers of a custom workload's pods, other than itself.
func ownersBeneath(s *cluster.Snapshot, key manifest.Key) (owners []manifest.Key) {
	if row := operators.Current().Row(string(key.Kind)); row == nil || len(row.Owners) == 0 {
		return nil
	}
	stem := key.Name[:min(len(key.Name), 20)] // operators build names from it, and cut long ones
	for shape := range s.OwnersIn(key.Namespace) {
		owner := shape.Owner()
		if owner != key && strings.Contains(owner.Name, stem) && slices.Contains((*Memo)(nil).operatorsAbove(s, owner, shape.Labels), key) {
			owners = append(owners, owner)
		}
	}
	return owners
}
