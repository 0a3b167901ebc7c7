package store

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// A group keeps these keys in etcd, under its prefix.
//
//	head               the head after the latest entry
//	head/next/LEASE    a replica that waits to commit; the one made first has the turn
//	log/REVISION       an entry: commits from that revision on
//	checkpoint         an entry: all the objects of one revision
//	stage/ID/NUMBER    a chunk of an entry that is too large for one request
//	owner/ID           says that the stage is in use: leased while it is being
//	                   written, and then holding the key of its entry
//	leader/LEASE       etcd's election; the value is the candidate's note
//
// The format is that of the file, and a change to either needs a new number.
type keys string

func (k keys) head() string                  { return string(k) + "head" }
func (k keys) log(first Revision) string     { return fmt.Sprintf("%slog/%020d", k, first) }
func (k keys) checkpoint() string            { return string(k) + "checkpoint" }
func (k keys) stages() string                { return string(k) + "stage/" }
func (k keys) stage(id string) string        { return k.stages() + id + "/" }
func (k keys) chunk(id string, n int) string { return fmt.Sprintf("%s%08d", k.stage(id), n) }
func (k keys) owner(id string) string        { return string(k) + "owner/" + id }
func (k keys) queue() string                 { return k.head() + "/next/" }
func (k keys) election() string              { return string(k) + "leader" }

// head names one state of one group's log, as "GROUP REVISION NONCE". The nonce
// tells apart two histories that reach the same revision, as when etcd is wound back.
type head string

func newID() []byte { return []byte(rand.Text()) }

// firstHead is where a group begins: at nothing, or at its founder's revision.
func firstHead(group string, revision Revision) head {
	return head(fmt.Sprint(group, " ", revision, " 0"))
}

func (h head) next(revision Revision) head {
	return head(fmt.Sprint(h.group(), " ", revision, " ", rand.Text()))
}

func (h head) group() string {
	group, _, _ := strings.Cut(string(h), " ")
	return group
}

func (h head) revision() Revision {
	_, rest, _ := strings.Cut(string(h), " ")
	text, _, _ := strings.Cut(rest, " ")
	revision, _ := strconv.ParseUint(text, 10, 64) // a malformed head follows no entry, and is refused for that
	return Revision(revision)
}

// entry is a stream of commits that leads from one head to another.
type entry struct {
	from, to head
	// The stream is in the chunks of a stage or, if there is none, in data.
	stage  string
	chunks int
	data   []byte
}

func (e entry) encode() string {
	value := append(number(uint64(format)), number(uint64(e.chunks))...)
	for _, field := range [...][]byte{[]byte(e.from), []byte(e.to), []byte(e.stage), e.data} {
		value = appendBytes(value, field)
	}
	return string(seal(nil, value))
}

func decodeEntry(value []byte) (entry, error) {
	d := unseal(nil, value)
	if found := d.number(); d.err == nil && found != format {
		return entry{}, fmt.Errorf("the group has format %d and this Berth reads format %d: use the version that the other replicas run", found, format)
	}
	e := entry{chunks: int(d.number()), from: head(d.bytes()), to: head(d.bytes()), stage: string(d.bytes()), data: d.bytes()}
	return e, d.err
}
