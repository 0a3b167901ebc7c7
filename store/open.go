package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrLocked is the error for a folder that another process has open.
var ErrLocked = errors.New("another Berth server is using it")

const fileName = "berth.db"

// file is a Log in a bbolt file.
type file struct{ db *bolt.DB }

// Open opens the log in a folder, creating both if need be.
func Open(dir string) (Log, error) {
	f, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the data folder %s: %w", dir, err)
	}
	return f, nil
}

func open(dir string) (*file, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	db, err := bolt.Open(filepath.Join(dir, fileName), 0o600, &bolt.Options{
		Timeout: 100 * time.Millisecond, // zero would wait for the lock for ever
		// Address space, not memory. Growing the map copies every dirty page.
		InitialMmapSize: 1 << 30,
		FreelistType:    bolt.FreelistMapType,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, err
	}
	f := &file{db}
	if err := f.prepare(dir); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return f, nil
}

// prepare checks the file or, if it is new, lays it out.
func (f *file) prepare(dir string) error {
	info, err := os.Stat(f.db.Path())
	if err != nil {
		return err
	}
	fresh := false
	err = f.db.View(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() { // reading past the end would be a SIGBUS
			return fmt.Errorf("%s is cut short: it has %d of %d bytes", fileName, info.Size(), tx.Size())
		}
		if first, _ := tx.Cursor().First(); first == nil {
			fresh = true
			return nil
		}
		meta := tx.Bucket(metaBucket)
		if meta == nil {
			return fmt.Errorf("%s is not a Berth store", fileName)
		}
		found, err := readNumber(meta.Get(formatKey))
		if err == nil && found != format {
			return fmt.Errorf("%s has format %d and this Berth reads format %d: use the version that wrote it, or a later one", fileName, found, format)
		}
		return err
	})
	if err != nil || !fresh {
		return err
	}
	err = f.db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{metaBucket, objectsBucket, revisionsBucket, changedBucket, replacedBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		meta := tx.Bucket(metaBucket)
		return errors.Join(meta.Put(formatKey, number(uint64(format))), meta.Put(revisionKey, number(Revision(0))))
	})
	if err != nil {
		return err
	}
	// A new file survives a power cut only once its folder is synced too.
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (f *file) Close() error { return f.db.Close() }
