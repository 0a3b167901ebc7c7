package store

import (
	"time"

	bolt "go.etcd.io/bbolt"
)

// Retention says how much history a log keeps. Revisions past either bound are
// dropped as new ones are appended, and their room is used again. The latest one
// always stays. A bound of zero is no bound.
type Retention struct {
	Age   time.Duration // counted back from the latest commit
	Bytes uint64
}

// minTrimBytes is how much a write may drop beyond twice what it adds. It keeps
// a write short when much has expired at once.
const minTrimBytes = 1 << 20

// trim drops the oldest revisions, whole. Those after the checkpoint are the only
// copy of their objects: it reports whether it stopped at one.
func (b *backlog) trim(log *bolt.Bucket, keep Retention, added uint64) (blocked bool, err error) {
	var dropped []position
	budget, cursor := int64(2*added+minTrimBytes), log.Cursor()
	for key, part := cursor.First(); key != nil; key, part = cursor.Next() {
		at, err := readPosition(key)
		if err != nil {
			return false, err
		}
		if at.part == 0 {
			written, _ := decodeTime(key, part) // a damaged entry reads as of 1970, and must not stop every write
			expired := keep.Bytes > 0 && b.logged > keep.Bytes || keep.Age > 0 && b.latestTime.Sub(written) > keep.Age
			if !expired || at.revision == b.latest || budget <= 0 {
				break
			}
			blocked = at.revision > b.checkpoint
			if blocked {
				break
			}
		}
		dropped, b.logged, budget = append(dropped, at), b.logged-uint64(len(part)), budget-int64(len(part))
	}
	for _, at := range dropped { // a cursor skips entries if they are deleted under it
		if err := log.Delete(at.key()); err != nil {
			return false, err
		}
	}
	return blocked, nil
}
