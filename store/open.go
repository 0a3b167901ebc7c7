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
type file struct {
	db        *bolt.DB
	retention Retention
	backlog   *backlog // the appender's; nil until it has been replayed
}

// Open opens the log in a folder, creating both if need be.
func Open(dir string, keep Retention) (Log, error) {
	f, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the data folder %s: %w", dir, err)
	}
	f.retention = keep
	return f, nil
}

func open(dir string) (*file, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fileName)
	if err := inspect(path); err != nil {
		return nil, err
	}
	db, err := openBolt(path, bolt.Options{
		// Address space, not memory. Growing the map copies every dirty page.
		InitialMmapSize: 1 << 30,
		FreelistType:    bolt.FreelistMapType,
	})
	if err != nil {
		return nil, err
	}
	f := &file{db: db}
	if err := f.layOut(dir); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return f, nil
}

func openBolt(path string, options bolt.Options) (*bolt.DB, error) {
	options.Timeout = 100 * time.Millisecond // zero would wait for the lock for ever
	db, err := bolt.Open(path, 0o600, &options)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	return db, nil
}

// inspect refuses a file that this Berth cannot use. It opens the file read-only:
// opening for writing loads the list of free pages, and if that lies past the end
// of a truncated file the process dies of SIGBUS.
func inspect(path string) error {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	db, err := openBolt(path, bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	return errors.Join(db.View(check), db.Close())
}

func check(tx *bolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%s is cut short: it has %d of %d bytes", fileName, info.Size(), tx.Size())
	}
	if isNew(tx) {
		return nil
	}
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return fmt.Errorf("%s is not a Berth store", fileName)
	}
	found, err := readNumber(meta.Get(formatKey))
	if err != nil {
		return err
	}
	if found != format {
		return fmt.Errorf("%s has format %d and this Berth reads format %d: use the version that wrote it, or a later one", fileName, found, format)
	}
	for _, name := range buckets {
		if tx.Bucket(name) == nil {
			return fmt.Errorf("%s is damaged: it has no bucket %q", fileName, name)
		}
	}
	return nil
}

func isNew(tx *bolt.Tx) bool {
	first, _ := tx.Cursor().First()
	return first == nil
}

// layOut gives a new file its buckets.
func (f *file) layOut(dir string) error {
	var fresh bool
	if err := f.db.View(func(tx *bolt.Tx) error { fresh = isNew(tx); return nil }); err != nil || !fresh {
		return err
	}
	err := f.db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		meta := tx.Bucket(metaBucket)
		zero := number(uint64(0))
		return errors.Join(meta.Put(formatKey, number(uint64(format))), meta.Put(checkpointKey, zero), meta.Put(loggedKey, zero))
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
