package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/berthproject/berth/store"
)

func TestASecondOpenerIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "there", "yet")
	first := open(t, dir)
	if _, err := store.Open(dir, store.Retention{}); !errors.Is(err, store.ErrLocked) || !strings.Contains(err.Error(), dir) {
		t.Fatalf("got %v, want ErrLocked with the folder's name", err)
	}
	must(t, first.Close())
	open(t, dir)
}

// A crash just after the file was created leaves it empty.
func TestAnEmptyFileIsANewStore(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "berth.db"), nil, 0o600))
	newModel().check(t, open(t, dir))
}

func TestAnUnreadableFileIsRefusedAndLeftAlone(t *testing.T) {
	cutTo := func(pages int) func(string) error {
		return func(path string) error { return os.Truncate(path, int64(pages*os.Getpagesize())) }
	}
	edit := func(change func(*bolt.Tx) error) func(string) error {
		return func(path string) error {
			db, err := bolt.Open(path, 0o600, nil)
			if err != nil {
				return err
			}
			return errors.Join(db.Update(change), db.Close())
		}
	}
	for name, c := range map[string]struct {
		damage func(path string) error
		want   string
	}{
		"cut among its objects":  {cutTo(20), "cut short"},
		"cut after its headers":  {cutTo(2), "cut short"},
		"cut within its headers": {cutTo(1), "berth.db"},
		"a newer format": {edit(func(tx *bolt.Tx) error {
			return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte{0, 0, 0, 0, 0, 0, 0, 99})
		}), "has format 99"},
		"another program's": {edit(func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte("meta")) }), "not a Berth store"},
		"a bucket missing":  {edit(func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte("log")) }), "damaged"},
		"not a database": {func(path string) error {
			return os.WriteFile(path, bytes.Repeat([]byte("text\n"), 10_000), 0o600)
		}, "berth.db"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			log, path := open(t, dir), filepath.Join(dir, "berth.db")
			must(t, log.Append([]store.Commit{newModel().commit(puts(500, strings.Repeat("x", os.Getpagesize()/4))...)}))
			must(t, log.Close())
			must(t, c.damage(path))
			before, err := os.ReadFile(path)
			must(t, err)

			if _, err := store.Open(dir, store.Retention{}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
			if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
				t.Errorf("the file was changed (%v)", err)
			}
		})
	}
}
