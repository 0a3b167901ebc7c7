package engine

import (
	"iter"

	"github.com/berthproject/berth/engine/internal/anonymous"
	"github.com/berthproject/berth/engine/manifest"
)

// Export yields records that, applied to an empty snapshot, give this one's
// answers. If redact is set they have stand-ins for all names, and give the same
// outcomes and scores. Holds cannot be applied, and are left out.
func (s *Snapshot) Export(redact bool) iter.Seq2[manifest.Record, error] {
	records := func(yield func(manifest.Record) bool) {
		for record := range s.List("", "", manifest.Key{}) {
			if record.Origin != manifest.Held && !yield(record) {
				return
			}
		}
	}
	if redact {
		return anonymous.Records(&s.state, records)
	}
	return func(yield func(manifest.Record, error) bool) {
		for record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}
