package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestABackupTakenUnderWritesRestoresTheSameAnswers(t *testing.T) {
	original := startDaemon(t, t.TempDir(), "--load", "../../examples/cluster")
	_, errNode := original.apply(t, putNode("roomy", "", roomyCPUs))
	before, errGang := original.reserveGang(t, "kept")
	noError(t, errNode, errGang)

	var writer sync.WaitGroup
	var saved atomic.Bool
	writer.Go(func() {
		for i := 0; !saved.Load() && t.Context().Err() == nil; i++ {
			if _, err := original.apply(t, putNode(fmt.Sprint("busy-", i%50), fmt.Sprint(i), 4), putNode("busiest", fmt.Sprint(i), 4)); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(writer.Wait)
	backup, revision := filepath.Join(t.TempDir(), "berth.backup"), uint64(0)
	for revision <= before && !t.Failed() {
		_, err := fmt.Sscanf(original.ask(t, "backup", backup), "Saved revision %d", &revision)
		noError(t, err)
	}
	original.ask(t, "check")
	saved.Store(true)
	writer.Wait()

	dir, sound := t.TempDir(), fmt.Sprintf("Sound, at revision %d.\n", revision)
	runBerth(t, 0, "restore", backup, "--data-dir", dir)
	for _, got := range []string{runBerth(t, 0, "check", backup), runBerth(t, 0, "check", "--data-dir", dir)} {
		if got != sound {
			t.Errorf("check says %q, want %q", got, sound)
		}
	}
	restored := startDaemon(t, dir)
	for _, at := range []uint64{revision, before} {
		for question, mentions := range map[string]string{
			"export": "roomy", "history -o json": "tester", "reservations -o json": "default/gang-2",
			"explain -f ../../examples/checkout.yaml --all-nodes -o json": "roomy",
		} {
			args := append(strings.Fields(question), "--revision", fmt.Sprint(at))
			want, got := original.ask(t, args...), restored.ask(t, args...)
			if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(got, mentions) {
				t.Errorf("%q: want the original's (-) answer, with %q:\n%s", args, mentions, diff)
			}
		}
	}
	repeated, errRepeat := restored.reserveGang(t, "kept")
	next, errNext := restored.apply(t, putNode("new", "", 4))
	if noError(t, errRepeat, errNext); repeated != before || next != revision+1 {
		t.Errorf("a repeated reservation and a new write have revisions %d and %d, want %d and %d", repeated, next, before, revision+1)
	}
}

func TestAFileThatCannotBeUsedIsRefusedWithAdviceAndLeftAlone(t *testing.T) {
	dir, backup := t.TempDir(), filepath.Join(t.TempDir(), "berth.backup")
	d := startDaemon(t, dir)
	var nodes []*berthv1.Change
	for i := range 100 {
		nodes = append(nodes, putNode(fmt.Sprint("node-", i), fmt.Sprint("sound-", i), 4))
	}
	_, err := d.apply(t, nodes...)
	noError(t, err)
	d.ask(t, "backup", backup)
	d.kill()
	store, saved := contentOf(t, filepath.Join(dir, "berth.db")), contentOf(t, backup)

	db, err := bolt.Open(filepath.Join(dir, "berth.db"), 0o600, nil)
	noError(t, err)
	noError(t, db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte("format"), binary.BigEndian.AppendUint64(nil, 99))
	}), db.Close())

	const restore, upgrade = "restore a backup", "use the version that wrote it"
	flipped := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("sound-42"), []byte("wound-42")) }
	for _, c := range []struct {
		name, advice string
		data         []byte
		isBackup     bool
	}{
		{name: "a store cut short", advice: restore, data: store[:64<<10]},
		{name: "a store with a changed byte", advice: restore, data: flipped(store)},
		{name: "a store with no header", advice: restore, data: append(make([]byte, 32<<10), store[32<<10:]...)},
		{name: "a newer store", advice: upgrade, data: contentOf(t, filepath.Join(dir, "berth.db"))},
		{name: "a backup cut short", advice: "the backup cannot be read", data: saved[:len(saved)-1], isBackup: true},
		{name: "a backup with a changed byte", advice: "the backup cannot be read", data: flipped(saved), isBackup: true},
		{name: "a newer backup", advice: upgrade, data: bytes.Replace(saved, []byte("format 1"), []byte("format 99"), 1), isBackup: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, target := t.TempDir(), t.TempDir()
			path := filepath.Join(dir, "berth.db")
			noError(t, os.WriteFile(path, c.data, 0o600))
			refusals := []string{runBerth(t, 2, "restore", path, "--data-dir", target), runBerth(t, 2, "check", path)}
			if !c.isBackup {
				refusals = append(refusals, runBerth(t, 2, "check", "--data-dir", dir), runToEnd(t, 2, daemonCommand(dir)))
			}
			for _, refusal := range refusals {
				if t.Log(refusal); !strings.Contains(refusal, c.advice) {
					t.Errorf("want %q in: %s", c.advice, refusal)
				}
			}
			if !bytes.Equal(contentOf(t, path), c.data) {
				t.Error("the file has changed")
			}
			if left, err := os.ReadDir(target); len(left) > 0 || err != nil {
				t.Errorf("the restore has left %v, %v", left, err)
			}
		})
	}
}
