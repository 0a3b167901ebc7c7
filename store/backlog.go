package store

import (
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// backlog is what the log has and the objects bucket lacks.
//
// Changing an object in place rewrites its page and the branches above it, all
// scattered over the file: 64 such writes shared a sync and were still no faster
// than one. So changes gather here, and a sweep then writes them in key order, a
// stretch with each write, so that neighbours share pages and no write waits long.
//
// While a sweep runs, some objects are ahead of the checkpoint. That is harmless:
// replaying the log from the checkpoint gives each key its latest version.
type backlog struct {
	versions map[string]Version
	bytes    uint64 // logged since the last sweep began

	sweep   []string // the keys that it has yet to write
	due     int      // how many of those are owed for the last write
	through Revision // what it makes the checkpoint; zero if there is no sweep

	totals
	latestTime time.Time
}

const (
	// sweepBytes is how much is logged between sweeps. Start-up replays up to twice that.
	sweepBytes = 32 << 20
	// minStretch is the fewest keys that a write sweeps. It takes at least twice
	// as many as it changes, so the sweep keeps ahead, and an import is swept at once.
	minStretch = 128
)

// replay rebuilds the backlog from the file.
func replay(tx *bolt.Tx) (*backlog, error) {
	t, err := decodeTotals(tx.Bucket(metaBucket).Get(totalsKey))
	if err != nil {
		return nil, err
	}
	b := &backlog{versions: map[string]Version{}, totals: t}
	cursor := tx.Bucket(logBucket).Cursor()
	next := position{revision: b.checkpoint + 1}
	for key, part := cursor.Seek(next.key()); key != nil && next.revision <= b.latest; key, part = cursor.Next() {
		commit, err := decodePart(next.key(), part)
		if at, _ := readPosition(key); err != nil || at != next {
			return nil, errDamaged
		}
		for _, c := range commit.Changes {
			b.versions[c.Key] = c.Version
		}
		b.bytes, next = b.bytes+uint64(len(part)), next.after(commit, 1)
	}
	if next != (position{revision: b.latest + 1}) {
		return nil, errDamaged
	}
	key := position{revision: b.latest}.key()
	if part := tx.Bucket(logBucket).Get(key); part != nil {
		b.latestTime, err = decodeTime(key, part)
	}
	return b, err
}

// current returns what a key holds at the latest revision.
func (b *backlog) current(objects *bolt.Cursor, key string) (Version, error) {
	if v, ok := b.versions[key]; ok {
		return v, nil
	}
	if found, value := objects.Seek([]byte(key)); string(found) == key {
		return decodeVersion(found, value)
	}
	return Version{}, nil
}

// planSweep sets the stretch that a write of some changes owes. It begins a sweep if that is due, or wanted.
func (b *backlog) planSweep(changes int, wanted bool) {
	if b.through == 0 && (wanted || b.bytes >= sweepBytes) {
		b.sweep, b.through, b.bytes = slices.Sorted(maps.Keys(b.versions)), b.latest, 0
	}
	b.due = min(len(b.sweep), max(2*changes, minStretch))
}

// sweepOn writes as much of that as one transaction takes.
func (b *backlog) sweepOn(tx *bolt.Tx) error {
	if b.through == 0 {
		return nil
	}
	objects := tx.Bucket(objectsBucket)
	objects.FillPercent = 0.9
	for size := 0; b.due > 0 && size < transactionBytes; b.due, b.sweep = b.due-1, b.sweep[1:] {
		var err error
		key := b.sweep[0]
		v := b.versions[key]
		if size += len(v.Data); v.Data == nil {
			err = objects.Delete([]byte(key))
		} else {
			err = objects.Put([]byte(key), encodeVersion([]byte(key), v))
		}
		if err != nil {
			return err
		}
		delete(b.versions, key)
	}

	if len(b.sweep) > 0 {
		return nil
	}
	b.checkpoint, b.through, b.sweep = b.through, 0, nil
	b.versions = maps.Collect(maps.All(b.versions)) // a map keeps the room that an import took
	return nil
}
