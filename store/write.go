package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

func (f *file) Append(commits []Commit) error {
	err := f.db.Update(func(tx *bolt.Tx) error {
		latest, err := latestIn(tx)
		if err != nil {
			return err
		}
		for _, commit := range commits {
			if latest++; commit.Revision != latest {
				return fmt.Errorf("revision %d is next, not %d", latest, commit.Revision)
			}
			if err := write(tx, commit); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(revisionKey, number(latest))
	})
	if err != nil {
		return fmt.Errorf("write to the store: %w", err)
	}
	return nil
}

func latestIn(tx *bolt.Tx) (Revision, error) {
	latest, err := readNumber(tx.Bucket(metaBucket).Get(revisionKey))
	return Revision(latest), err
}

func write(tx *bolt.Tx, commit Commit) error {
	objects, replaced := tx.Bucket(objectsBucket), tx.Bucket(replacedBucket)
	revisions, changed := tx.Bucket(revisionsBucket), tx.Bucket(changedBucket)
	revisions.FillPercent, changed.FillPercent = 1, 1 // they only grow at the end
	if len(commit.Changes) > 1000 {
		objects.FillPercent, replaced.FillPercent = 0.9, 0.9
	}
	entry := withHeader(uint64(commit.Time.UnixNano()), commit.Origin, []byte(commit.Actor))
	if err := revisions.Put(number(commit.Revision), entry); err != nil {
		return err
	}
	// bbolt splits pages only when it commits, so keys out of order are quadratic.
	byKey := func(a, b Change) int { return strings.Compare(a.Key, b.Key) }
	changes := slices.SortedFunc(slices.Values(commit.Changes), byKey)
	for i, change := range changes {
		// Any of these would be written without complaint, and spoil the history.
		if change.Key == "" || strings.Contains(change.Key, "\x00") || i > 0 && change.Key == changes[i-1].Key {
			return fmt.Errorf("the key %q is empty, has a zero byte or is repeated", change.Key)
		}
		key := []byte(change.Key)
		err := changed.Put(changedKey(commit.Revision, change.Key), nil)
		if previous := objects.Get(key); previous != nil {
			err = errors.Join(err, replaced.Put(replacedKey(change.Key, commit.Revision), bytes.Clone(previous)))
		}
		if change.Value == nil {
			err = errors.Join(err, objects.Delete(key))
		} else {
			err = errors.Join(err, objects.Put(key, withHeader(uint64(commit.Revision), commit.Origin, change.Value)))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", change.Key, err)
		}
	}
	return nil
}
