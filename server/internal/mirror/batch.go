package mirror

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// unknownActor stands in where Kubernetes does not say who made a change.
const unknownActor = "unknown"

// These bound a batch that cannot be committed for long.
const (
	maxVerdicts = 1000
	// maxVersions is of one object, and so also bounds the revisions of a batch.
	maxVersions = 32
	// maxEarlier is of all the versions that are not their object's latest.
	maxEarlier = 10_000
)

// Batch is what has happened in the cluster since the last commit. Of each object it keeps
// the latest version and, so that each has its due, the one that each earlier actor left.
type Batch struct {
	changes map[manifest.Key][]change // the oldest first
	earlier int                       // versions that another has been put after
	listed  map[manifest.Kind]bool    // changes has every object of these kinds

	// Verdicts are the scheduler's, in order. Dropped counts those that had no room.
	Verdicts []Verdict
	Dropped  int
	// Heard is when its first watch event arrived. It is zero if it has only lists.
	Heard time.Time
}

type change struct {
	data  []byte // nil for a deletion
	actor string
	// managed is the object's managedFields, if they may yet tell the actor.
	managed []metav1.ManagedFieldsEntry
}

func newBatch() *Batch {
	return &Batch{changes: map[manifest.Key][]change{}, listed: map[manifest.Kind]bool{}}
}

func (b *Batch) put(key manifest.Key, c change) {
	versions := b.changes[key]
	if len(versions) == 0 {
		b.changes[key] = []change{c}
		return
	}
	switch last := &versions[len(versions)-1]; {
	case bytes.Equal(last.data, c.data): // a heartbeat must not take the credit for the change before it
	case last.actor == c.actor && c.actor != "":
		last.data = c.data
	case len(versions) < maxVersions && b.earlier < maxEarlier:
		b.changes[key], b.earlier = append(versions, c), b.earlier+1
	default:
		*last = change{data: c.data}
	}
}

func (b *Batch) replace(kind manifest.Kind, records []manifest.Record) {
	maps.DeleteFunc(b.changes, func(key manifest.Key, _ []change) bool { return key.Kind == kind })
	for _, record := range records {
		b.changes[record.Key] = []change{{data: record.Data}}
	}
	b.listed[kind] = true
}

func (b *Batch) note(verdicts ...Verdict) {
	room := min(len(verdicts), maxVerdicts-len(b.Verdicts))
	b.Verdicts, b.Dropped = append(b.Verdicts, verdicts[:room]...), b.Dropped+len(verdicts)-room
}

// absorb adds the batch that came after b, whose commit has failed. Some of its steps may have
// been made, so it gives up its earlier versions, which would now take objects back in time.
func (b *Batch) absorb(later *Batch) {
	for key, versions := range b.changes {
		if last := len(versions) - 1; last > 0 {
			b.changes[key] = []change{{data: versions[last].data}}
		}
	}
	b.earlier = 0
	for kind := range later.listed {
		b.replace(kind, nil)
	}
	for key, versions := range later.changes {
		for _, c := range versions {
			b.put(key, c)
		}
	}
	b.note(later.Verdicts...)
	b.Dropped += later.Dropped
	b.Heard = cmp.Or(b.Heard, later.Heard)
}

// Step is the part of a batch that makes one revision, in which an object has one actor.
type Step struct {
	changes map[manifest.Key]change
	listed  map[manifest.Kind]bool // as in Batch, for the first
}

// Steps divides the batch for an inventory that has yet to get any of it. Most have one step.
func (b *Batch) Steps(s *engine.Snapshot) []Step {
	steps := []Step{{make(map[manifest.Key]change, len(b.changes)), b.listed}}
	for key, versions := range b.changes {
		before, made := s.Get(key), 0
		steps[0].changes[key] = versions[0] // even if it seems to change nothing: the inventory may move on
		for _, c := range versions {
			after := manifest.Record{Key: key, Data: c.data}
			if bytes.Equal(before.Data, after.Data) {
				continue
			}
			if c.actor == "" {
				c.actor = ownerOfChange(before, after, c.managed)
			}
			if made == 0 || steps[made-1].changes[key].actor != c.actor {
				made++
			}
			if made > len(steps) {
				steps = append(steps, Step{changes: map[manifest.Key]change{}})
			}
			steps[made-1].changes[key], before = c, after
		}
	}
	return steps
}

// Actor returns who made the change to an object.
func (step Step) Actor(key manifest.Key) string { return cmp.Or(step.changes[key].actor, unknownActor) }

// Records returns what takes an inventory through the step. The cluster's objects
// replace those of any origin, but it deletes only its own.
func (step Step) Records(s *engine.Snapshot) (records []manifest.Record) {
	for key, c := range step.changes {
		have := s.Get(key)
		if mirrored := have.Origin == manifest.Mirrored; mirrored && !bytes.Equal(have.Data, c.data) || !mirrored && c.data != nil {
			records = append(records, manifest.Record{Key: key, Data: c.data, Origin: manifest.Mirrored})
		}
	}
	for kind := range step.listed {
		for have := range s.List(kind, "", manifest.Key{}) {
			if _, exists := step.changes[have.Key]; !exists && have.Origin == manifest.Mirrored {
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
