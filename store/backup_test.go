package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthproject/berth/store"
)

func backupOf(t *testing.T, log store.Log, m *model) []byte {
	t.Helper()
	var backup bytes.Buffer
	must(t, store.Backup(&backup, log, m.latest(), func(yield func(store.Object) bool) {
		for key, version := range m.states[m.latest()] {
			if !yield(store.Object{Key: key, Version: version}) {
				return
			}
		}
	}))
	return backup.Bytes()
}

func TestARestoredStoreIsTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		keep    store.Retention
		commits []int
	}{"empty": {}, "whole": {commits: []int{17_000, 1, 3, 17_000, 2}}, "trimmed": {store.Retention{Bytes: 500}, []int{9, 9, 9, 9, 9, 1}}} {
		t.Run(name, func(t *testing.T) {
			dir, m := t.TempDir(), newModel()
			log := openKeeping(t, dir, c.keep)
			for i, size := range c.commits {
				must(t, write(log, []store.Commit{m.commit(puts(size, fmt.Sprint(i))...)}))
			}
			oldest, backup := m.check(t, log), backupOf(t, log, m)
			must(t, log.Close())
			file, err := os.ReadFile(filepath.Join(dir, "berth.db"))
			must(t, err)
			for _, source := range [][]byte{backup, file} {
				dir := filepath.Join(t.TempDir(), "new")
				revision, err := store.Restore(dir, bytes.NewReader(source))
				must(t, err)
				restored := open(t, dir)
				if got := m.check(t, restored); got != oldest || revision != m.latest() {
					t.Errorf("revisions %d to %d were restored, want %d to %d", got, revision, oldest, m.latest())
				}
				must(t, write(restored, []store.Commit{{Revision: revision + 1, Changes: puts(1, "next")}}))
				if _, err := store.Restore(dir, bytes.NewReader(source)); err == nil || !strings.Contains(err.Error(), "replaces nothing") {
					t.Errorf("restoring over a store gave %v", err)
				}
			}
		})
	}
}

func TestABadBackupLeavesNothing(t *testing.T) {
	log, m := open(t, t.TempDir()), newModel()
	must(t, write(log, []store.Commit{m.commit(puts(2, "x")...), m.commit(put("key-0", "y"))}))
	backup := backupOf(t, log, m)
	bad := [][]byte{bytes.Replace(backup, []byte("format 1"), []byte("format 2"), 1)}
	for i := range backup {
		flipped := bytes.Clone(backup)
		flipped[i] ^= 4
		bad = append(bad, backup[:i], flipped)
	}
	dir := t.TempDir()
	for i, source := range bad {
		_, err := store.Restore(dir, bytes.NewReader(source))
		if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 || i == 0 && !strings.Contains(err.Error(), "a later one") {
			t.Fatalf("case %d gave %v, and left %v", i, err, left)
		}
	}
}

func TestCheckRefusesAnOpenStore(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	if _, err := store.Check(dir, nil); !errors.Is(err, store.ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
}
