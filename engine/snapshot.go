// Package engine makes Berth's decisions. It is pure: a snapshot and a question
// go in, an answer comes out, and there is no I/O, clock or lock in between.
// The same inventory gives the same answer however it was arrived at.
package engine

import (
	"iter"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/manifest"
)

// Snapshot is an inventory at one moment. It never changes, so any number of
// goroutines may use it. The zero value is empty.
type Snapshot struct{ state cluster.Snapshot }

// Get returns an object's record, whose Data is nil if there is no such object.
func (s *Snapshot) Get(key manifest.Key) manifest.Record { return s.state.Record(key) }

// Count returns the number of objects of a kind. Holds are not among the pods.
func (s *Snapshot) Count(kind manifest.Kind) int {
	if kind == manifest.Pod {
		return s.state.Count(kind) - s.state.CountHolds()
	}
	return s.state.Count(kind)
}

// Records yields all that Restore needs to make this snapshot from an empty one.
func (s *Snapshot) Records() iter.Seq[manifest.Record] {
	return func(yield func(manifest.Record) bool) {
		for _, kind := range append(manifest.Kinds(), holds.Kind) {
			for record := range s.state.Records(kind, "") {
				if !yield(record) {
					return
				}
			}
		}
	}
}

// List yields the records that come after a key, by kind and then by path. An
// empty kind or namespace stands for all; a namespace leaves cluster-wide kinds
// as they are.
func (s *Snapshot) List(kind manifest.Kind, namespace string, after manifest.Key) iter.Seq[manifest.Record] {
	return func(yield func(manifest.Record) bool) {
		for _, k := range manifest.Kinds() {
			if kind != "" && k != kind || k < after.Kind {
				continue
			}
			prefix := ""
			if namespace != "" && k.Namespaced() {
				prefix = namespace + "/"
			}
			from := prefix
			if k == after.Kind {
				from = max(from, after.Path()+"\x00")
			}
			for record := range s.state.Records(k, from) {
				if prefix != "" && !strings.HasPrefix(record.Key.Path(), prefix) {
					break
				}
				if !yield(record) {
					return
				}
			}
		}
	}
}
