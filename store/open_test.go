package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/berthproject/berth/store"
)

func TestASecondOpenerIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "there", "yet")
	first := open(t, dir)
	if _, err := store.Open(dir, store.Options{}); !errors.Is(err, store.ErrLocked) || !strings.Contains(err.Error(), dir) {
		t.Fatalf("got %v, want ErrLocked with the folder's name", err)
	}
	must(t, first.Close())
	open(t, dir)
}

func TestACrashInTheFirstStartLeavesANewStore(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "berth.db.new-EMPTY"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "berth.db.new-TORN"), make([]byte, 5000), 0o600))
	newModel().check(t, open(t, dir))
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 {
		t.Errorf("the folder has %v (%v), want the store alone", left, err)
	}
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
		"cut to nothing":         {cutTo(0), "it is empty"},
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
			must(t, write(log, []store.Commit{newModel().commit(puts(500, strings.Repeat("x", os.Getpagesize()/4))...)}))
			must(t, log.Close())
			must(t, c.damage(path))
			before, err := os.ReadFile(path)
			must(t, err)

			if _, err := store.Open(dir, store.Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
			if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
				t.Errorf("the file was changed (%v)", err)
			}
		})
	}
}

func TestAFlippedBitIsNoticed(t *testing.T) {
	for name, keep := range map[string]store.Retention{"in the log": {}, "in an object": {Bytes: 1}} {
		dir, m := t.TempDir(), newModel()
		log, path := openKeeping(t, dir, keep), filepath.Join(dir, "berth.db")
		for _, c := range []store.Change{put("a", "precious"), put("b", ""), put("c", "")} {
			must(t, write(log, []store.Commit{m.commit(c)}))
		}
		must(t, log.Close())
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("precious"), []byte("prebious")), 0o600))
		if _, err := open(t, dir).Load(func([]store.Object) error { return nil }); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v, want it called damaged", name, err)
		}
	}
}

// Whatever one page becomes, the store is refused or gives what was written. The
// first two pages are left out: bbolt takes damage there for a commit that was torn.
func TestNoDamagedPageIsBelieved(t *testing.T) {
	dir, m := t.TempDir(), newModel()
	log, path := openKeeping(t, dir, store.Retention{Bytes: 100_000}), filepath.Join(dir, "berth.db")
	for i := range 6 {
		must(t, write(log, []store.Commit{m.commit(puts(300-40*i, strings.Repeat("x", 100+i))...)}))
	}
	must(t, log.Close())
	sound, err := os.ReadFile(path)
	must(t, err)
	size, refusals := os.Getpagesize(), 0
	for at := 2 * size; at < len(bytes.TrimRight(sound, "\x00")); at += size {
		for _, damage := range []func([]byte){func(page []byte) { clear(page) }, func(page []byte) { page[10]-- }} { // its count of entries
			damaged := bytes.Clone(sound)
			damage(damaged[at : at+size])
			must(t, os.WriteFile(path, damaged, 0o600))
			got, revision := state{}, store.Revision(0)
			log, err := store.Open(dir, store.Options{})
			if err == nil {
				revision, err = log.Load(func(page []store.Object) error { got.set(page...); return nil })
				must(t, log.Close())
			}
			after, _ := os.ReadFile(path)
			switch {
			case err == nil && (revision != m.latest() || !reflect.DeepEqual(got, m.states[m.latest()])):
				t.Errorf("page %d: it loaded %d objects at revision %d", at/size, len(got), revision)
			case !bytes.Equal(after, damaged):
				t.Errorf("page %d: the file was changed", at/size)
			case err != nil:
				refusals++
			}
			must(t, os.Remove(path)) // bbolt keeps its lock if it panics while opening
		}
	}
	if refusals == 0 {
		t.Error("no damage was noticed")
	}
}

func TestDamagedHistoryStopsNoWrite(t *testing.T) {
	dir, m, keep := t.TempDir(), newModel(), store.Retention{Bytes: 1000}
	log, path := openKeeping(t, dir, keep), filepath.Join(dir, "berth.db")
	for _, c := range []store.Change{put("a", strings.Repeat("x", 1000)), {Object: put("b", "").Object, Actor: "precious"}, put("c", "")} {
		must(t, write(log, []store.Commit{m.commit(c)}))
	}
	must(t, log.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("precious"), []byte("prebious")), 0o600))

	log = openKeeping(t, dir, keep)
	must(t, write(log, []store.Commit{m.commit(put("d", ""))}))
	if err := log.Verify(t.Context()); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("Verify gave %v, want ErrDamaged", err)
	}
	must(t, write(log, []store.Commit{m.commit(put("d", strings.Repeat("x", 1000)))}))
	m.check(t, log) // retention has dropped it
}
