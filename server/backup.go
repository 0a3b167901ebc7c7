package server

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

const backupPartBytes = 1 << 20

func (h *handlers) backup(send func(*berthv1.BackupResponse) error) error {
	latest := h.inventory.latest.Load()
	w := bufio.NewWriterSize(writerFunc(func(data []byte) error {
		for part := range slices.Chunk(data, backupPartBytes) {
			if err := send(&berthv1.BackupResponse{Revision: uint64(latest.revision), Data: bytes.Clone(part)}); err != nil {
				return err
			}
		}
		return nil
	}), backupPartBytes)
	err := store.Backup(w, h.inventory.log, latest.revision, func(yield func(store.Object) bool) {
		for record := range latest.snapshot.Records() {
			if !yield(toObject(record)) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return w.Flush()
}

type writerFunc func([]byte) error

func (f writerFunc) Write(data []byte) (int, error) {
	if err := f(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (h *handlers) Check(ctx context.Context, _ *berthv1.CheckRequest) (*berthv1.CheckResponse, error) {
	if _, err := h.inventory.oldest(); err != nil {
		return nil, err
	}
	revision := h.inventory.latest.Load().revision
	return &berthv1.CheckResponse{Revision: uint64(revision)}, h.inventory.log.Verify(ctx)
}

// Restore makes a data folder from a backup, or from another folder's berth.db, and
// returns its revision. It replaces nothing.
func Restore(dataDir string, backup io.Reader) (uint64, error) {
	revision, err := store.Restore(dataDir, backup)
	return uint64(revision), err
}

// Check reads all of a data folder that no server is using, and returns its
// revision. It changes nothing.
func Check(dataDir string) (uint64, error) {
	loaded := state{snapshot: new(engine.Snapshot)}
	revision, err := store.Check(dataDir, loaded.restore)
	return uint64(revision), err
}
