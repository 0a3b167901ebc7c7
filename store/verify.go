package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// Check reads all of a store that is not open, and changes nothing. It calls visit
// as Load does, and returns the latest revision.
//
// Deprecated: only Berth's server needs this. Use server.Check.
func Check(dir string, visit func([]Object) error) (_ Revision, err error) {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); err != nil {
		return 0, err
	}
	db, err := openBolt(path, bolt.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	f := &file{db: db}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := f.view(check); err != nil {
		return 0, err
	}
	if err := f.Verify(context.Background()); err != nil {
		return 0, err
	}
	// Last, because bbolt does this in a goroutine, where a wild page cannot be survived.
	err = f.view(func(tx *bolt.Tx) (first error) {
		for problem := range tx.Check() {
			first = cmp.Or(first, fmt.Errorf("%w: %w", problem, ErrDamaged))
		}
		return first
	})
	if err != nil {
		return 0, err
	}
	return f.Load(visit)
}

func (f *file) Verify(ctx context.Context) error {
	err := f.scan(ctx, objectsBucket, func(key, value []byte, _ bool) error {
		_, err := decodeVersion(key, value)
		return err
	})
	if err != nil {
		return err
	}
	var latest Revision
	if err := f.view(func(tx *bolt.Tx) (err error) { _, latest, err = span(tx); return err }); err != nil {
		return err
	}
	var next position
	return f.scan(ctx, logBucket, func(key, value []byte, oldest bool) error {
		at, err := readPosition(key)
		if err == nil && at.revision > latest && (oldest || next.revision > latest) { // it may be of a commit that is not made
			next = at
			return nil
		}
		if err != nil || !oldest && at != next {
			return errDamaged
		}
		part, err := decodePart(key, value)
		next = at.after(part, 1)
		return err
	})
}

// scan visits a bucket's entries in short transactions, and says which is the first
// that the bucket has by then.
func (f *file) scan(ctx context.Context, bucket []byte, visit func(key, value []byte, first bool) error) error {
	for from := []byte{}; from != nil; {
		err := f.view(func(tx *bolt.Tx) error {
			cursor := tx.Bucket(bucket).Cursor()
			first, _ := cursor.First()
			key, value := cursor.Seek(from)
			for size := 0; key != nil && size < pageBytes; key, value = cursor.Next() {
				if err := visit(key, value, bytes.Equal(key, first)); err != nil {
					return err
				}
				size += len(value)
			}
			from = bytes.Clone(key)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
