package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

func (f *file) Append(commits []Commit) error {
	err := f.db.Update(func(tx *bolt.Tx) error {
		b, err := f.backlogIn(tx)
		if err != nil {
			return err
		}
		changes, before := 0, b.logged
		log, objects := tx.Bucket(logBucket), tx.Bucket(objectsBucket).Cursor()
		log.FillPercent = 1 // it only grows at the end
		for _, commit := range commits {
			if err := b.log(log, objects, commit); err != nil {
				return err
			}
			changes += len(commit.Changes)
		}
		blocked, err := b.trim(log, f.retention, b.logged-before)
		if err != nil {
			return err
		}
		return errors.Join(b.sweepOn(tx, changes, blocked), tx.Bucket(metaBucket).Put(loggedKey, number(b.logged)))
	})
	if err != nil {
		f.backlog = nil // it has run ahead of the file
		return fmt.Errorf("write to the store: %w", err)
	}
	return nil
}

func (f *file) backlogIn(tx *bolt.Tx) (_ *backlog, err error) {
	if f.backlog == nil {
		f.backlog, err = replay(tx)
	}
	return f.backlog, err
}

// log appends one commit, with the versions that it replaces.
func (b *backlog) log(log *bolt.Bucket, objects *bolt.Cursor, commit Commit) (err error) {
	if b.latest++; commit.Revision != b.latest {
		return fmt.Errorf("revision %d is next, not %d", b.latest, commit.Revision)
	}
	if at := commit.Time.Round(0); at.After(b.latestTime) { // by the wall clock, which is what is stored
		b.latestTime = at
	}
	changes := slices.Clone(commit.Changes)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	for i := range changes {
		c := &changes[i]
		// A key that bbolt refuses would be logged, and then fail every sweep.
		if c.Key == "" || len(c.Key) > bolt.MaxKeySize || i > 0 && c.Key == changes[i-1].Key {
			return fmt.Errorf("the key %.100q is empty, too long or repeated", c.Key)
		}
		if c.Previous, err = b.current(objects, c.Key); err != nil {
			return err
		}
		b.versions[c.Key] = c.Version
	}
	for at := (position{revision: b.latest}); at.part == 0 || len(changes) > 0; at.part++ {
		var part []byte
		part, changes = encodePart(b.latestTime, changes)
		if err := log.Put(at.key(), part); err != nil {
			return err
		}
		b.bytes, b.logged = b.bytes+uint64(len(part)), b.logged+uint64(len(part))
	}
	return nil
}
