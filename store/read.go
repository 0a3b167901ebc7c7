package store

import (
	"bytes"
	"encoding/binary"
	"time"

	bolt "go.etcd.io/bbolt"
)

// A read transaction keeps the file from growing, and so can stall writes. Reads
// that run beside writes take at most this much from each.
const (
	pageChanges = 1000
	pageBytes   = 1 << 20
)

// loadChanges is how many objects Load hands over at a time.
const loadChanges = 16_384

func (f *file) Load(visit func([]Change) error) (latest Revision, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		if latest, err = latestIn(tx); err != nil {
			return err
		}
		defer readThrough(tx)()
		var page []Change
		cursor := tx.Bucket(objectsBucket).Cursor()
		for key, version := cursor.First(); key != nil; key, version = cursor.Next() {
			_, _, value, err := splitHeader(version)
			if err != nil {
				return err
			}
			if page = append(page, Change{string(key), bytes.Clone(value)}); len(page) == loadChanges {
				if err := visit(page); err != nil {
					return err
				}
				page = nil
			}
		}
		return visit(page)
	})
	return latest, err
}

func (f *file) Read(revision Revision, afterKey string) (commit Commit, more bool, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		prefix := number(revision)
		entry := tx.Bucket(revisionsBucket).Get(prefix)
		if entry == nil {
			return ErrNoHistory
		}
		nanos, origin, actor, err := splitHeader(entry)
		if err != nil {
			return err
		}
		commit = Commit{Revision: revision, Time: time.Unix(0, int64(nanos)), Origin: origin, Actor: string(actor)}
		size, cursor := 0, tx.Bucket(changedBucket).Cursor()
		for k, _ := cursor.Seek(changedKey(revision, afterKey+"\x00")); bytes.HasPrefix(k, prefix); k, _ = cursor.Next() {
			if more = len(commit.Changes) == pageChanges || size >= pageBytes; more {
				break
			}
			change, err := valueAt(tx, string(k[len(prefix):]), revision)
			if err != nil {
				return err
			}
			commit.Changes, size = append(commit.Changes, change), size+len(change.Value)
		}
		return nil
	})
	return commit, more, err
}

func (f *file) Undo(from, to Revision) (changes []Change, err error) {
	seen := map[string]bool{}
	for next := number(to + 1); next != nil && err == nil; {
		err = f.db.View(func(tx *bolt.Tx) error {
			if from > 0 && tx.Bucket(revisionsBucket).Get(number(from)) == nil {
				return ErrNoHistory
			}
			cursor, read := tx.Bucket(changedBucket).Cursor(), 0
			k, _ := cursor.Seek(next)
			for next = nil; k != nil && Revision(binary.BigEndian.Uint64(k)) <= from; k, _ = cursor.Next() {
				if read++; read > pageChanges {
					next = bytes.Clone(k)
					break
				}
				if key := string(k[8:]); !seen[key] {
					change, err := valueAt(tx, key, to)
					if err != nil {
						return err
					}
					changes, seen[key] = append(changes, change), true
				}
			}
			return nil
		})
	}
	return changes, err
}

// valueAt finds the version that the next change after a revision replaced, or
// else the current one. If that was itself written later, there was no object.
func valueAt(tx *bolt.Tx, key string, revision Revision) (Change, error) {
	from := replacedKey(key, revision+1)
	found, version := tx.Bucket(replacedBucket).Cursor().Seek(from)
	if !bytes.HasPrefix(found, from[:len(key)+1]) {
		version = tx.Bucket(objectsBucket).Get([]byte(key))
	}
	if version == nil {
		return Change{Key: key}, nil
	}
	written, _, value, err := splitHeader(version)
	if err != nil || Revision(written) > revision {
		return Change{Key: key}, err
	}
	return Change{key, bytes.Clone(value)}, nil
}
