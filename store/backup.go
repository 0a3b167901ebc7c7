package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// A backup is a line, and then a stream: the objects, the history from the latest
// commit back, and an empty commit of revision zero.
const (
	backupPrefix = "Berth backup, format "
	backupLine   = backupPrefix + "1\n"
)

// Backup writes a revision, whose objects the caller has, and the history up to it.
// It keeps no transaction open and needs no room on the disk, so it can run beside
// writes, at its reader's pace, and when the disk is full.
//
// Deprecated: only Berth's server needs this. Call InventoryService.Backup.
func Backup(w io.Writer, log Log, revision Revision, objects iter.Seq[Object]) error {
	if _, err := io.WriteString(w, backupLine); err != nil {
		return err
	}
	if err := writeObjects(w, revision, objects); err != nil {
		return err
	}
	var whole Commit
	for part, err := range log.Read(revision, min(revision, 1)) {
		if errors.Is(err, ErrNoHistory) { // retention can get there first, even within a commit
			break
		} else if err != nil {
			return err
		}
		whole.Revision, whole.Time, whole.Changes = part.Revision, part.Time, append(whole.Changes, part.Changes...)
		if !part.Partial {
			if err := writeCommit(w, whole); err != nil {
				return err
			}
			whole = Commit{}
		}
	}
	return writeCommit(w, Commit{})
}

// Restore makes a store for one server, in a folder that has none, from a backup
// or from the file of a store that is not open. It returns the store's revision.
//
// Deprecated: only Berth's server needs this. Use server.Restore.
func Restore(dir string, from io.Reader) (Revision, error) {
	path := filepath.Join(dir, fileName)
	if _, err := os.Lstat(path); err == nil {
		return 0, fmt.Errorf("%s is there already, and restore replaces nothing: give an empty folder", path)
	}
	if err := makeFolder(dir); err != nil {
		return 0, err
	}
	// The file gets its name only when it is whole.
	scratch, err := os.MkdirTemp(dir, "restoring-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	source, restore := bufio.NewReader(from), copyFile
	if start, _ := source.Peek(len(backupPrefix)); string(start) == backupPrefix { // a failure shows in the next read
		restore = readBackup
	}
	if err := restore(scratch, source); err != nil {
		return 0, err
	}
	revision, err := Check(scratch, func([]Object) error { return nil })
	if err != nil {
		return 0, fmt.Errorf("it is neither a backup nor a sound store: %w", err)
	}
	return revision, errors.Join(os.Link(filepath.Join(scratch, fileName), path), syncFolder(dir))
}

// copyFile takes a store's file out of its group, if it has one.
func copyFile(dir string, from *bufio.Reader) error {
	copied, err := os.OpenFile(filepath.Join(dir, fileName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := io.Copy(copied, from)
	if err = errors.Join(err, copied.Sync(), copied.Close()); err != nil {
		return err
	} else if size == 0 {
		return errors.New("it is empty")
	}
	f, err := open(dir)
	if err != nil {
		return fmt.Errorf("it is neither a backup nor a sound store: %w", err)
	}
	return errors.Join(f.update(func(tx *bolt.Tx) error {
		return errors.Join(tx.Bucket(metaBucket).Delete(headKey), tx.Bucket(metaBucket).Put(idKey, newID()))
	}), f.Close())
}

func readBackup(dir string, from *bufio.Reader) (err error) {
	if line, _ := from.ReadSlice('\n'); string(line) != backupLine {
		return fmt.Errorf("the backup has format %.20q, which this Berth cannot read: use the version that wrote it, or a later one",
			strings.TrimSpace(string(line[len(backupPrefix):])))
	}
	next := func() (Commit, error) {
		commit, err := readCommit(from)
		if err != nil {
			return commit, fmt.Errorf("the backup cannot be read: %w", cutShort(err))
		}
		return commit, nil
	}
	objects, err := next()
	if err != nil {
		return err
	}
	f, err := open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := f.replace(objects, ""); err != nil {
		return err
	}
	var earlier []Commit
	for changes := 0; ; {
		commit, err := next()
		if err != nil {
			return err
		}
		if commit.Revision == 0 || changes >= loadObjects {
			if err := f.prepend(earlier); err != nil || commit.Revision == 0 {
				return err
			}
			earlier, changes = nil, 0
		}
		earlier, changes = append(earlier, commit), changes+len(commit.Changes)
	}
}

// prepend adds commits, the latest first, to the front of the log.
func (f *file) prepend(commits []Commit) error {
	return f.update(func(tx *bolt.Tx) error {
		t, err := decodeTotals(tx.Bucket(metaBucket).Get(totalsKey))
		if err != nil {
			return err
		}
		log := tx.Bucket(logBucket)
		log.FillPercent = 1
		for _, commit := range slices.Backward(commits) {
			size, err := putCommit(log, commit)
			if err != nil {
				return err
			}
			t.logged += size
		}
		return putMeta(tx, t, "")
	})
}
