package mirror

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// unknownActor stands in where Kubernetes does not say who made a change.
const unknownActor = "cluster"

// maxVerdicts bounds a batch that cannot be committed for long.
const maxVerdicts = 1000

// Batch is what has happened in the cluster since the last commit. It keeps only
// each object's latest state, so however long it waits it is no larger than the
// objects that it names.
type Batch struct {
	changes map[manifest.Key]change
	listed  map[manifest.Kind]bool // changes has every object of these kinds

	// Verdicts are the scheduler's, in order. Dropped counts those that had no room.
	Verdicts []Verdict
	Dropped  int
	// Heard is when its first watch event arrived. It is zero if it has only lists.
	Heard time.Time
}

type change struct {
	data  []byte // nil for a deletion
	actor string
}

func newBatch() *Batch {
	return &Batch{changes: map[manifest.Key]change{}, listed: map[manifest.Kind]bool{}}
}

func (b *Batch) put(key manifest.Key, c change) {
	// A heartbeat must not take the credit for the change before it.
	if before, ok := b.changes[key]; !ok || !bytes.Equal(before.data, c.data) {
		b.changes[key] = c
	}
}

func (b *Batch) replace(kind manifest.Kind, records []manifest.Record) {
	maps.DeleteFunc(b.changes, func(key manifest.Key, _ change) bool { return key.Kind == kind })
	for _, record := range records {
		b.changes[record.Key] = change{data: record.Data}
	}
	b.listed[kind] = true
}

func (b *Batch) note(verdicts ...Verdict) {
	room := min(len(verdicts), maxVerdicts-len(b.Verdicts))
	b.Verdicts, b.Dropped = append(b.Verdicts, verdicts[:room]...), b.Dropped+len(verdicts)-room
}

// absorb adds the batch that came after b.
func (b *Batch) absorb(later *Batch) {
	for kind := range later.listed {
		b.replace(kind, nil)
	}
	for key, c := range later.changes {
		b.put(key, c)
	}
	b.note(later.Verdicts...)
	b.Dropped += later.Dropped
	b.Heard = cmp.Or(b.Heard, later.Heard)
}

// Actor returns who made the change to an object.
func (b *Batch) Actor(key manifest.Key) string { return cmp.Or(b.changes[key].actor, unknownActor) }

// Records returns what brings an inventory up to date. The cluster's objects
// replace those of any origin, but it deletes only its own.
func (b *Batch) Records(s *engine.Snapshot) (records []manifest.Record) {
	for key, c := range b.changes {
		have := s.Get(key)
		if mirrored := have.Origin == manifest.Mirrored; mirrored && !bytes.Equal(have.Data, c.data) || !mirrored && c.data != nil {
			records = append(records, manifest.Record{Key: key, Data: c.data, Origin: manifest.Mirrored})
		}
	}
	for kind := range b.listed {
		for have := range s.List(kind, "", manifest.Key{}) {
			if _, exists := b.changes[have.Key]; !exists && have.Origin == manifest.Mirrored {
				records = append(records, manifest.Record{Key: have.Key, Origin: manifest.Mirrored})
			}
		}
	}
	// Replicas are cheapest to put side by side.
	slices.SortFunc(records, func(a, b manifest.Record) int {
		return cmp.Or(cmp.Compare(a.Key.Kind, b.Key.Kind), cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
	})
	return records
}
