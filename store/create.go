package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// draftPrefix begins the name of a file that is yet to become the store.
const draftPrefix = fileName + ".new-"

// create makes a folder's file, if it has none. The file gets its name only when it is
// whole and on disk. So a crash leaves no store or a sound one, and an empty file is damage.
func create(dir string) error {
	path := filepath.Join(dir, fileName)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(dir); err != nil {
		return err
	}
	draft := filepath.Join(dir, draftPrefix+string(newID()))
	defer os.Remove(draft)
	db, err := openBolt(draft, bolt.Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(layOut(db), db.Close()); err != nil {
		return err
	}
	// A link replaces nothing, should another server have been quicker. Not every file system has them.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(draft, path)
	}
	return nil
}

// makeFolder is os.MkdirAll, with names that survive a power cut.
func makeFolder(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(filepath.Clean(dir))
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncFolder(parent)
}

// tidyFolder deletes the drafts that crashes have left, and makes the store's name survive
// a power cut. The caller has the store's lock.
func tidyFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it only takes room
		}
	}
	return syncFolder(dir)
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func isNew(tx *bolt.Tx) bool {
	first, _ := tx.Cursor().First()
	return first == nil
}

// layOut gives a file its buckets, if it has none.
func layOut(db *bolt.DB) error {
	var fresh bool
	if err := db.View(func(tx *bolt.Tx) error { fresh = isNew(tx); return nil }); err != nil || !fresh {
		return err
	}
	return db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		meta := tx.Bucket(metaBucket)
		return errors.Join(meta.Put(formatKey, number(uint64(format))), meta.Put(idKey, newID()), putMeta(tx, totals{}, ""))
	})
}
