package store

import (
	"encoding/binary"
	"errors"
)

// The file has five buckets. Revisions are 8 bytes, big-endian, so they sort.
//
//	meta       "format", "revision"  a number
//	objects    key                   version: revision written, origin, value
//	revisions  revision              time in Unix nanoseconds, origin, actor
//	changed    revision, key         nothing: the keys that the revision changed
//	replaced   key, 0, revision      the version that the revision replaced or deleted
//
// Start-up reads objects alone. A value is stored once: it moves from objects to
// replaced, and a creation writes nothing there.
var (
	metaBucket      = []byte("meta")
	objectsBucket   = []byte("objects")
	revisionsBucket = []byte("revisions")
	changedBucket   = []byte("changed")
	replacedBucket  = []byte("replaced")
	buckets         = [][]byte{metaBucket, objectsBucket, revisionsBucket, changedBucket, replacedBucket}

	formatKey   = []byte("format")
	revisionKey = []byte("revision")
)

// format is the version of the layout above, and of the values that Berth keeps
// in it. A change to either needs a new number and a migration.
const format = 1

// headerSize is the length of the number and origin that begin a version and a
// revision's entry.
const headerSize = 9

var errDamaged = errors.New("the store is damaged: an entry is too short")

func number[T ~uint64](n T) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func readNumber(data []byte) (uint64, error) {
	if len(data) != 8 {
		return 0, errDamaged
	}
	return binary.BigEndian.Uint64(data), nil
}

func withHeader(n uint64, origin Origin, rest []byte) []byte {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, headerSize+len(rest)), n)
	return append(append(data, byte(origin)), rest...)
}

func splitHeader(data []byte) (n uint64, origin Origin, rest []byte, err error) {
	if len(data) < headerSize {
		return 0, 0, nil, errDamaged
	}
	return binary.BigEndian.Uint64(data), Origin(data[8]), data[headerSize:], nil
}

func changedKey(revision Revision, key string) []byte { return append(number(revision), key...) }

func replacedKey(key string, revision Revision) []byte {
	return binary.BigEndian.AppendUint64(append([]byte(key), 0), uint64(revision))
}
