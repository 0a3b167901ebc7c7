package handlers

import (
	"bufio"
	"bytes"
	"context"
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const backupPartBytes = 1 << 20

// Backup sends the latest revision and its history.
func (h *InventoryService) Backup(ctx context.Context, _ *berthv1.BackupRequest, send func(*berthv1.BackupResponse) error) error {
	latest := h.Inventory.Latest()
	w := bufio.NewWriterSize(writerFunc(func(data []byte) error {
		for part := range slices.Chunk(data, backupPartBytes) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := send(&berthv1.BackupResponse{Revision: uint64(latest.Revision), Data: bytes.Clone(part)}); err != nil {
				return err
			}
		}
		return nil
	}), backupPartBytes)
	if err := h.Inventory.Backup(w, latest); err != nil {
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

// Check reads all of the store, and fails if any of it is damaged.
func (h *InventoryService) Check(ctx context.Context, _ *berthv1.CheckRequest) (*berthv1.CheckResponse, error) {
	revision, err := h.Inventory.Verify(ctx)
	return &berthv1.CheckResponse{Revision: uint64(revision)}, err
}
