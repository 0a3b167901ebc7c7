// Package store keeps revisions of opaque objects on disk, for one server or for
// replicas that share them through etcd. It knows nothing of Kubernetes or scheduling.
package store

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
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

// MaxKeyBytes is the length of the longest key, which is bbolt's.
const MaxKeyBytes = 32768

// Object is a key, which must not be empty, and what it holds.
type Object struct {
	Key string
	Version
}

// Change gives a key a new version.
type Change struct {
	Object
	Actor string
	// Previous is the version that it replaced. Read sets it, and Write ignores it.
	Previous Version
}

// Commit is one revision or, from Read, a part of a large one.
type Commit struct {
	Revision Revision
	// Time never goes back: Write moves it up to the time of the commit before.
	Time    time.Time
	Changes []Change // at most one for a key
	// Partial says that the next commit from Read continues this one.
	Partial bool
}

// Log is a sequence of commits, which this process may share with others. One
// goroutine writes; any may read meanwhile. Data that goes in or comes out may be
// shared, and must not be changed.
type Log interface {
	// Load calls visit with all objects, some at a time, and returns their revision.
	// Commits wait for it.
	Load(visit func([]Object) error) (Revision, error)
	// Write makes the commits that build returns durable, all or none. They must
	// continue from the revision that build is given, which Read can already yield.
	//
	// If another process commits first, build is called again. Even when it returns
	// no commits, its last call saw every commit that was made before Write began.
	Write(build func(latest Revision) ([]Commit, error)) error
	// Read yields the commits from one revision to another, which may be earlier,
	// each with its changes in key order. It holds nothing while its caller works.
	Read(from, to Revision) iter.Seq2[Commit, error]
	// Oldest returns the first revision that Read still has, or else the next one.
	Oldest() (Revision, error)
	// At returns the revision that was the latest at a time.
	At(time.Time) (Revision, error)
	// Verify checks every entry on this process's disk against its checksum.
	Verify(context.Context) error

	// Moved receives the latest revision when another process has committed.
	Moved() <-chan Revision
	// Lead waits until this process is the one to do what only one may. The context
	// that it returns ends with that right: a build that finds it still alive either
	// commits as leader or is called again.
	Lead(context.Context) (context.Context, error)
	// Announce sets the note that the others find in Status while this process leads.
	Announce(note []byte)
	Status() Status

	Close() error
}

// Status is a process's standing among those that share a log.
type Status struct {
	Shared, Leads bool
	// Note is the leader's announcement, or nil if there is none.
	Note []byte
	// Current is when this process last knew that it had every commit, or else when it started.
	Current time.Time
	// Trouble is why it cannot know that now, or nil.
	Trouble error
}

// Errors that callers tell apart.
var (
	// ErrNoHistory is for a revision that the log does not have.
	ErrNoHistory = errors.New("the store does not have that revision")
	// ErrFull is for a write that the disk or etcd did not take, most likely for lack of room.
	ErrFull = errors.New("the store cannot take the write")
	// ErrUnavailable is for a write that was not made, and may be tried again.
	ErrUnavailable = errors.New("nothing was written")
	// ErrUncertain is for a write whose outcome could not be learnt.
	ErrUncertain = errors.New("the write may or may not have been made")
	// ErrDamaged is for stored data that is not as it was written.
	ErrDamaged = errors.New("the store is damaged; keep the file, and restore a backup into an empty folder")
)

// alone is the part of a Log that has nothing to do when no other process shares it.
type alone struct{}

func (alone) Moved() <-chan Revision                            { return nil }
func (alone) Lead(ctx context.Context) (context.Context, error) { return ctx, ctx.Err() }
func (alone) Announce([]byte)                                   {}
func (alone) Status() Status                                    { return Status{Leads: true} }

// Undo returns the objects as they were at one revision, of those that have
// changed between it and a later one.
//
// Deprecated: only Berth's server needs this.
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

// Redo is the opposite of Undo: it returns those objects as they are at the later
// revision, in key order.
//
// Deprecated: only Berth's server needs this.
func Redo(log Log, earlier, later Revision) ([]Object, error) {
	versions := map[string]Version{}
	for commit, err := range log.Read(earlier+1, later) {
		if err != nil {
			return nil, err
		}
		for _, c := range commit.Changes {
			versions[c.Key] = c.Version
		}
	}
	objects := make([]Object, 0, len(versions))
	for _, key := range slices.Sorted(maps.Keys(versions)) {
		objects = append(objects, Object{key, versions[key]})
	}
	return objects, nil
}

// Discard is a log that keeps nothing, for an inventory that lives in memory. It
// is always at revision zero, and takes any commits.
//
// Deprecated: only Berth's server needs this.
var Discard Log = discard{}

type discard struct{ alone }

func (discard) Load(func([]Object) error) (Revision, error) { return 0, nil }
func (discard) Verify(context.Context) error                { return nil }
func (discard) Oldest() (Revision, error)                   { return 0, ErrNoHistory }
func (discard) At(time.Time) (Revision, error)              { return 0, ErrNoHistory }
func (discard) Close() error                                { return nil }

func (discard) Write(build func(Revision) ([]Commit, error)) error {
	_, err := build(0)
	return err
}

func (discard) Read(_, _ Revision) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) { yield(Commit{}, ErrNoHistory) }
}
