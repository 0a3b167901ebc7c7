// Package store keeps revisions of opaque objects on disk. It knows nothing of
// Kubernetes or scheduling.
package store

import (
	"errors"
	"time"
)

// Revision numbers a commit. The first is 1; an empty store is at 0.
type Revision uint64

// Change is an object's value, or with a nil Value its absence. Keys must not
// be empty or contain a zero byte.
type Change struct {
	Key   string
	Value []byte
}

// Origin says how a change reached the store.
type Origin byte

// FromAPI marks what a caller wrote.
const FromAPI Origin = 1

// Commit is one revision.
type Commit struct {
	Revision Revision
	Time     time.Time
	Actor    string
	Origin   Origin
	Changes  []Change // at most one for a key
}

// Log is a sequence of commits. One goroutine appends; any may read meanwhile.
// Values that it returns belong to the caller.
type Log interface {
	// Load calls visit with all objects, some at a time, and returns their
	// revision. It must not run beside Append.
	Load(visit func([]Change) error) (Revision, error)
	// Append makes commits durable, all or none. They must continue the log.
	Append(commits []Commit) error
	// Read returns a commit with, in key order, some of its changes whose keys
	// come after a given one, and whether more follow.
	Read(revision Revision, afterKey string) (commit Commit, more bool, err error)
	// Undo returns the changes that take the objects back from one revision to
	// an earlier one.
	Undo(from, to Revision) ([]Change, error)
	Close() error
}

// ErrNoHistory is the error for a revision that the log does not have.
var ErrNoHistory = errors.New("the store does not have that revision")

// Discard is a log that keeps nothing, for an inventory that lives in memory.
var Discard Log = discard{}

type discard struct{}

func (discard) Load(func([]Change) error) (Revision, error) { return 0, nil }
func (discard) Append([]Commit) error                       { return nil }
func (discard) Read(Revision, string) (Commit, bool, error) { return Commit{}, false, ErrNoHistory }
func (discard) Undo(_, _ Revision) ([]Change, error)        { return nil, ErrNoHistory }
func (discard) Close() error                                { return nil }
