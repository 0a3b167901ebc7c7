package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

func (f *file) Write(build func(Revision) ([]Commit, error)) error {
	latest, err := f.latest()
	if err != nil {
		return err
	}
	commits, err := build(latest)
	if err != nil || len(commits) == 0 {
		return err
	}
	return f.append(commits, "")
}

// latest asks the file after a failed write, which may have reached it after all.
func (f *file) latest() (Revision, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.backlog == nil {
		if err := f.view(f.replayLocked); err != nil {
			return 0, err
		}
	}
	return f.backlog.latest, nil
}

// replayLocked makes sure of f.backlog.
func (f *file) replayLocked(tx *bolt.Tx) (err error) {
	if f.backlog == nil {
		f.backlog, err = replay(tx)
	}
	return err
}

// update runs a write transaction, and tells the disk's refusals from change's own.
func (f *file) update(change func(*bolt.Tx) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.updateLocked(change)
}

func (f *file) updateLocked(change func(*bolt.Tx) error) error {
	committing := false
	err := surviving(func() error {
		return f.db.Update(func(tx *bolt.Tx) error {
			err := change(tx)
			committing = err == nil
			return err
		})
	})
	if err != nil {
		f.backlog = nil // it has run ahead of the file
	}
	if err != nil && committing && !errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}

// transactionBytes is about the most that one transaction writes. bbolt holds all of that in
// memory, twice.
const transactionBytes = 8 << 20

// append logs commits. A replica also gives the head that they bring it to.
//
// It may take several transactions. The commits count from the one that puts their revision in
// the totals: until then their parts lie past the end of the log, where nothing reads them.
func (f *file) append(commits []Commit, at head) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := appending{commits: commits}
	for made := false; !made; {
		err := f.updateLocked(func(tx *bolt.Tx) (err error) {
			if err := f.replayLocked(tx); err != nil {
				return err
			}
			b, log := f.backlog, tx.Bucket(logBucket)
			if made, err = a.goOn(b, log, tx.Bucket(objectsBucket).Cursor()); err != nil || !made {
				return err
			}
			blocked, err := b.trim(log, f.retention, a.logged)
			if err != nil {
				return err
			}
			b.planSweep(a.changes, blocked)
			return cmp.Or(b.sweepOn(tx), putMeta(tx, b.totals, at))
		})
		if err != nil {
			return err
		}
	}
	// The commits are made, so a failure from here on is for the next write to meet.
	for f.backlog != nil && f.backlog.due > 0 {
		_ = f.updateLocked(func(tx *bolt.Tx) error { return cmp.Or(f.backlog.sweepOn(tx), putMeta(tx, f.backlog.totals, "")) })
	}
	return nil
}

// appending is some commits on their way into the log.
type appending struct {
	commits []Commit // that have not begun
	open    *Commit  // what is left of the one that has
	next    position
	changes int
	logged  uint64
}

// goOn logs as much as one transaction takes, and reports whether that is all.
func (a *appending) goOn(b *backlog, log *bolt.Bucket, objects *bolt.Cursor) (done bool, err error) {
	if a.logged == 0 {
		if err := dropAfter(log, b.latest); err != nil {
			return false, err
		}
	}
	log.FillPercent = 1 // it only grows at the end
	for most := a.logged + transactionBytes; a.open != nil || len(a.commits) > 0; {
		if a.logged >= most {
			return false, nil
		}
		if a.open == nil {
			a.open, a.commits = new(a.commits[0]), a.commits[1:]
			if err := b.admit(objects, a.open); err != nil {
				return false, err
			}
			a.next, a.changes = position{revision: a.open.Revision}, a.changes+len(a.open.Changes)
		}
		key := a.next.key()
		part, rest := encodePart(key, *a.open)
		if err := log.Put(key, part); err != nil {
			return false, err
		}
		size := uint64(len(part))
		a.next.part, a.logged, b.bytes, b.logged = a.next.part+1, a.logged+size, b.bytes+size, b.logged+size
		if a.open.Changes = rest; len(rest) == 0 {
			a.open = nil
		}
	}
	return true, nil
}

// dropAfter removes the parts of commits that were never made.
func dropAfter(log *bolt.Bucket, latest Revision) error {
	var left [][]byte
	cursor := log.Cursor()
	for key, _ := cursor.Seek(position{revision: latest + 1}.key()); key != nil; key, _ = cursor.Next() {
		left = append(left, key)
	}
	for _, key := range left { // a cursor skips entries if they are deleted under it
		if err := log.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func putMeta(tx *bolt.Tx, t totals, at head) error {
	meta := tx.Bucket(metaBucket)
	if at == "" {
		return meta.Put(totalsKey, t.encode())
	}
	return errors.Join(meta.Put(totalsKey, t.encode()), meta.Put(headKey, []byte(at)))
}

// replace makes the file hold one revision's objects, and no history.
func (f *file) replace(all Commit, at head) error {
	return f.update(func(tx *bolt.Tx) error {
		f.backlog = nil
		for _, name := range [...][]byte{logBucket, objectsBucket} {
			if err := tx.DeleteBucket(name); err != nil {
				return err
			}
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		changes, err := inKeyOrder(all.Changes)
		if err != nil {
			return err
		}
		objects := tx.Bucket(objectsBucket)
		objects.FillPercent = 0.9
		for _, c := range changes {
			if err := objects.Put([]byte(c.Key), encodeVersion([]byte(c.Key), c.Version)); err != nil {
				return err
			}
		}
		return putMeta(tx, totals{checkpoint: all.Revision, latest: all.Revision, objects: uint64(len(changes))}, at)
	})
}

// inKeyOrder also checks the keys. One that bbolt refuses would be logged, and then
// fail every sweep.
func inKeyOrder(changes []Change) ([]Change, error) {
	changes = slices.Clone(changes)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	for i, c := range changes {
		if c.Key == "" || len(c.Key) > MaxKeyBytes || i > 0 && c.Key == changes[i-1].Key {
			return nil, fmt.Errorf("the key %.100q is empty, too long or repeated", c.Key)
		}
	}
	return changes, nil
}

// admit takes in one commit, and gives it the versions that it replaces.
func (b *backlog) admit(objects *bolt.Cursor, commit *Commit) (err error) {
	if b.latest++; commit.Revision != b.latest {
		return fmt.Errorf("revision %d is next, not %d", b.latest, commit.Revision)
	}
	if at := commit.Time.Round(0); at.After(b.latestTime) { // by the wall clock, which is what is stored
		b.latestTime = at
	}
	commit.Time = b.latestTime
	if commit.Changes, err = inKeyOrder(commit.Changes); err != nil {
		return err
	}
	for i := range commit.Changes {
		c := &commit.Changes[i]
		if c.Previous, err = b.current(objects, c.Key); err != nil {
			return err
		}
		b.versions[c.Key], b.objects = c.Version, b.objects+c.count()-c.Previous.count()
	}
	return nil
}

func (v Version) count() uint64 {
	if v.Data == nil {
		return 0
	}
	return 1
}

func putCommit(log *bolt.Bucket, commit Commit) (size uint64, err error) {
	for at := (position{revision: commit.Revision}); err == nil && (at.part == 0 || len(commit.Changes) > 0); at.part++ {
		var part []byte
		key := at.key()
		part, commit.Changes = encodePart(key, commit)
		size, err = size+uint64(len(part)), log.Put(key, part)
	}
	return size, err
}
