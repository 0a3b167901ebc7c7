package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// A limit on the size of the server's files stands in for the disk.
func TestAFullDiskFailsOnlyWritesAndOnlyUntilThereIsRoom(t *testing.T) {
	dir := t.TempDir()
	d := startDaemon(t, dir)
	_, err := d.apply(t, putNode("roomy", "", roomyCPUs))
	file, errFile := os.Stat(filepath.Join(dir, "berth.db"))
	var usual unix.Rlimit
	noError(t, err, errFile, unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	noError(t, unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(file.Size()), Max: usual.Max}, nil))

	// The file grows ahead of need, and has room for some more.
	var changes []*berthv1.Change
	var written uint64
	for revision := uint64(1); err == nil; revision, err = d.apply(t, changes...) {
		written, changes = revision, nil
		for i := range 500 {
			changes = append(changes, putNode(fmt.Sprint("node-", i), fmt.Sprint(written+1), 0))
		}
	}
	if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "file too large") {
		t.Fatalf("the write failed with %v, want RESOURCE_EXHAUSTED and the system's reason", err)
	}

	expect := func(revision uint64) {
		t.Helper()
		found, at := holdingsOf(t, d)
		if mark := cmp.Or(found["node-0"], "1"); at != revision || mark != fmt.Sprint(revision) {
			t.Fatalf("revision %d has the nodes of revision %s, want both to be %d", at, mark, revision)
		}
	}
	expect(written)
	backup := filepath.Join(t.TempDir(), "berth.backup")
	d.ask(t, "backup", backup)
	if got, want := runBerth(t, 0, "check", backup), fmt.Sprintf("Sound, at revision %d.\n", written); got != want {
		t.Errorf("check says %q of the backup, want %q", got, want)
	}

	noError(t, unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	_, err = d.apply(t, changes...)
	noError(t, err)
	expect(written + 1)
	d.kill()
	runBerth(t, 0, "check", "--data-dir", dir)
	d = startDaemon(t, dir)
	expect(written + 1)
}
