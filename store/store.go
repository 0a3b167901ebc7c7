// Package store keeps revisions of opaque objects on disk. It knows nothing of
// Kubernetes or scheduling.
package store

import (
	"errors"
	"iter"
	"time"
)

// Revision numbers a commit. The first is 1; an empty store is at 0.
type Revision uint64

// Version is what a key holds. Nil Data stands for no object.
type Version struct {
	Data []byte
	// Origin is the caller's note of where the object came from.
	Origin byte
}

// Object is a key, which must not be empty, and what it holds.
type Object struct {
	Key string
	Version
}

// Change gives a key a new version.
type Change struct {
	Object
	Actor string
	// Previous is the version that it replaced. Read sets it, and Append ignores it.
	Previous Version
}

// Commit is one revision or, from Read, a part of a large one.
type Commit struct {
	Revision Revision
	// Time never goes back: Append moves it up to the time of the commit before.
	Time    time.Time
	Changes []Change // at most one for a key
	// Partial says that the next commit from Read continues this one.
	Partial bool
}

// Log is a sequence of commits. One goroutine appends; any may read meanwhile.
// Data that goes in or comes out may be shared, and must not be changed.
type Log interface {
	// Load calls visit with all objects, some at a time, and returns their
	// revision. It must not run beside Append.
	Load(visit func([]Object) error) (Revision, error)
	// Append makes commits durable, all or none. They must continue the log.
	Append(commits []Commit) error
	// Read yields the commits from one revision to another, which may be earlier,
	// each with its changes in key order. It holds nothing while its caller works.
	Read(from, to Revision) iter.Seq2[Commit, error]
	// Oldest returns the first revision that Read still has, or else the next one.
	Oldest() (Revision, error)
	// At returns the revision that was the latest at a time.
	At(time.Time) (Revision, error)
	Close() error
}

// ErrNoHistory is the error for a revision that the log does not have.
var ErrNoHistory = errors.New("the store does not have that revision")

// Undo returns the objects as they were at one revision, of those that have
// changed between it and a later one.
func Undo(log Log, later, earlier Revision) (objects []Object, err error) {
	if later == earlier {
		return nil, nil
	}
	seen := map[string]bool{}
	for commit, err := range log.Read(earlier+1, later) {
		if err != nil {
			return nil, err
		}
		for _, c := range commit.Changes {
			if !seen[c.Key] {
				objects, seen[c.Key] = append(objects, Object{c.Key, c.Previous}), true
			}
		}
	}
	return objects, nil
}

// Discard is a log that keeps nothing, for an inventory that lives in memory.
var Discard Log = discard{}

type discard struct{}

func (discard) Load(func([]Object) error) (Revision, error) { return 0, nil }
func (discard) Append([]Commit) error                       { return nil }
func (discard) Oldest() (Revision, error)                   { return 0, ErrNoHistory }
func (discard) At(time.Time) (Revision, error)              { return 0, ErrNoHistory }
func (discard) Close() error                                { return nil }

func (discard) Read(_, _ Revision) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) { yield(Commit{}, ErrNoHistory) }
}
