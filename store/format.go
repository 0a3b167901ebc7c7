package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"time"
)

// The file has three buckets. Numbers in keys are big-endian, so they sort.
//
//	meta     "format"                          a number
//	meta     "id"                              what a group that this file founds is called
//	meta     "totals"                          checkpoint, latest revision, size of log's values, number of objects
//	meta     "head"                            in a replica: the head of its group that it is at
//	log      revision, part                    time, whether a part follows, changes
//	objects  key                               version
//
// A change is a key, an actor, the new version and the previous one. A version is
// an origin and data. Totals, and each value in log and objects, end with the
// CRC-32C of their key and themselves.
//
// Entries of log past the latest revision are of a commit that is under way or has failed.
//
// A commit is appended to log alone. objects follows later, and is whole up to the
// revision called checkpoint; backlog.go says why.
var (
	metaBucket    = []byte("meta")
	logBucket     = []byte("log")
	objectsBucket = []byte("objects")
	buckets       = [][]byte{metaBucket, logBucket, objectsBucket}

	formatKey = []byte("format")
	idKey     = []byte("id")
	totalsKey = []byte("totals")
	headKey   = []byte("head")
)

// format is the version of the layout above, and of the values that Berth keeps
// in it. A change to either needs a new number and a migration.
const format = 1

// partBytes is the size at which a commit goes on in another part.
const partBytes = 64 << 10

var errDamaged = fmt.Errorf("an entry is missing or fails its checksum: %w", ErrDamaged)

func number[T ~uint64](n T) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func readNumber(data []byte) (uint64, error) {
	if len(data) != 8 {
		return 0, errDamaged
	}
	return binary.BigEndian.Uint64(data), nil
}

// position is a key of the log.
type position struct {
	revision Revision
	part     uint32
}

func (p position) key() []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(make([]byte, 0, 12), uint64(p.revision)), p.part)
}

func readPosition(key []byte) (position, error) {
	if len(key) != 12 {
		return position{}, errDamaged
	}
	return position{Revision(binary.BigEndian.Uint64(key)), binary.BigEndian.Uint32(key[8:])}, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

// totals is what the meta bucket says of the others.
type totals struct {
	checkpoint, latest Revision
	logged, objects    uint64
}

func (t totals) encode() []byte {
	return seal(totalsKey, slices.Concat(number(t.checkpoint), number(t.latest), number(t.logged), number(t.objects)))
}

func decodeTotals(value []byte) (totals, error) {
	d := unseal(totalsKey, value)
	t := totals{Revision(d.number()), Revision(d.number()), d.number(), d.number()}
	return t, d.err
}

// appendBytes writes a length and then data. The length is one too many, so that
// nil differs from empty.
func appendBytes(to, data []byte) []byte {
	if data == nil {
		return append(to, 0)
	}
	return append(binary.AppendUvarint(to, uint64(len(data))+1), data...)
}

func appendVersion(to []byte, v Version) []byte { return appendBytes(append(to, v.Origin), v.Data) }

// framingBytes is more than a version or change takes beside its strings and data.
const framingBytes = 32

func encodeVersion(key []byte, v Version) []byte {
	return seal(key, appendVersion(make([]byte, 0, len(v.Data)+framingBytes), v))
}

// encodePart returns the first part of a commit, and the changes that are left.
func encodePart(key []byte, commit Commit) (part []byte, rest []Change) {
	changes, n, size := commit.Changes, 0, framingBytes
	for ; n < len(changes) && size < partBytes; n++ {
		c := &changes[n]
		size += len(c.Key) + len(c.Actor) + len(c.Data) + len(c.Previous.Data) + framingBytes
	}
	part = binary.BigEndian.AppendUint64(make([]byte, 0, size), uint64(commit.Time.UnixNano()))
	part = append(part, 0)
	if commit.Partial || n < len(changes) {
		part[len(part)-1] = 1
	}
	for _, c := range changes[:n] {
		part = appendBytes(appendBytes(part, []byte(c.Key)), []byte(c.Actor))
		part = appendVersion(appendVersion(part, c.Version), c.Previous)
	}
	return seal(key, part), changes[n:]
}

// decoder reads a sealed value. After an error it returns zeros.
type decoder struct {
	rest []byte
	err  error
}

func unseal(key, value []byte) decoder {
	end := len(value) - crc32.Size
	if end < 0 || checksum(key, value[:end]) != binary.BigEndian.Uint32(value[end:]) {
		return decoder{err: errDamaged}
	}
	return decoder{rest: value[:end]}
}

func (d *decoder) fail() { d.rest, d.err = nil, errDamaged }

func (d *decoder) fixed(n int) (data []byte) {
	if len(d.rest) < n {
		d.fail()
		return make([]byte, n)
	}
	data, d.rest = d.rest[:n], d.rest[n:]
	return data
}

func (d *decoder) bytes() []byte {
	length, n := binary.Uvarint(d.rest)
	if n <= 0 || length > uint64(len(d.rest)-n)+1 {
		d.fail()
		return nil
	}
	d.rest = d.rest[n:]
	if length == 0 {
		return nil
	}
	return d.fixed(int(length - 1))
}

func (d *decoder) number() uint64 { return binary.BigEndian.Uint64(d.fixed(8)) }

func (d *decoder) time() time.Time { return time.Unix(0, int64(d.number())) }

// version copies its data, which would last only as long as the transaction.
func (d *decoder) version() Version {
	origin := d.fixed(1)[0]
	return Version{bytes.Clone(d.bytes()), origin}
}

func decodeVersion(key, value []byte) (Version, error) {
	d := unseal(key, value)
	v := d.version()
	return v, d.err
}

func decodeTime(key, part []byte) (time.Time, error) {
	d := unseal(key, part)
	at := d.time()
	return at, d.err
}

// decodePart takes a key that begins with a revision.
func decodePart(key, part []byte) (Commit, error) {
	d := unseal(key, part)
	commit := Commit{Revision: Revision(binary.BigEndian.Uint64(key)), Time: d.time(), Partial: d.fixed(1)[0] != 0}
	for len(d.rest) > 0 {
		var c Change
		c.Key, c.Actor = string(d.bytes()), string(d.bytes())
		c.Version, c.Previous = d.version(), d.version()
		commit.Changes = append(commit.Changes, c)
	}
	return commit, d.err
}
