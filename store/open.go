package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrLocked is the error for a folder that another process has open.
var ErrLocked = errors.New("another Berth server is using it")

const fileName = "berth.db"

// file is a Log in a bbolt file.
type file struct {
	alone
	db        *bolt.DB
	retention Retention

	mu      sync.Mutex // held for a write, and to use backlog
	backlog *backlog   // nil until it has been replayed
}

// Options say how to keep a log. The zero value keeps all of it, for one process.
type Options struct {
	Retention Retention
	// Group, if not nil, makes the folder one replica's copy of a shared log.
	Group *Group
}

// Open opens the log in a folder, creating both if need be.
//
// Deprecated: only Berth's server needs this. Use server.Open.
func Open(dir string, options Options) (Log, error) {
	f, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the data folder %s: %w", dir, err)
	}
	f.retention = options.Retention
	var log Log = f
	at, err := f.meta(headKey)
	switch {
	case err != nil:
	case options.Group != nil:
		log, err = join(f, head(at), *options.Group)
	case at != "":
		err = fmt.Errorf("it is a replica's: give its etcd endpoints or, to serve it alone, restore its %s into an empty folder", fileName)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the data folder %s: %w", dir, err), f.Close())
	}
	return log, nil
}

func (f *file) meta(key []byte) (value string, err error) {
	err = f.view(func(tx *bolt.Tx) error { value = string(tx.Bucket(metaBucket).Get(key)); return nil })
	return value, err
}

func (f *file) view(read func(*bolt.Tx) error) error {
	return surviving(func() error { return f.db.View(read) })
}

// surviving returns an error where a damaged page makes bbolt panic, or read
// outside its file.
func surviving(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s cannot be read (%v): %w", fileName, cause, ErrDamaged)
		}
	}()
	return use()
}

func open(dir string) (*file, error) {
	if err := create(dir); err != nil {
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
	// An earlier Berth named the file first, and may have crashed before it laid it out.
	if err := errors.Join(layOut(db), tidyFolder(dir)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &file{db: db}, nil
}

func openBolt(path string, options bolt.Options) (db *bolt.DB, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 { // bbolt would take it for a new one
		return nil, fmt.Errorf("%s is cut short: it is empty: %w", fileName, ErrDamaged)
	}
	options.Timeout = 100 * time.Millisecond // zero would wait for the lock for ever
	err = surviving(func() (err error) {
		db, err = bolt.Open(path, 0o600, &options)
		return err
	})
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrLocked
	case err == nil, fromSystem, errors.Is(err, ErrDamaged):
		return db, err
	}
	return nil, fmt.Errorf("%s: %w: %w", fileName, err, ErrDamaged)
}

// inspect refuses a file that this Berth cannot use. It opens the file read-only:
// opening for writing loads the list of free pages, and if that lies past the end
// of a truncated file the process dies of SIGBUS.
func inspect(path string) error {

	db, err := openBolt(path, bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	return errors.Join((&file{db: db}).view(check), db.Close())
}

func check(tx *bolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%s is cut short: it has %d of %d bytes: %w", fileName, info.Size(), tx.Size(), ErrDamaged)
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
			return fmt.Errorf("%s has no bucket %q: %w", fileName, name, ErrDamaged)
		}
	}
	return nil
}

func (f *file) Close() error { return f.db.Close() }
