package server

import (
	"io"

	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/store"
)

// Restore makes a data folder from a backup, or from another folder's berth.db, and
// returns its revision. It replaces nothing.
func Restore(dataDir string, backup io.Reader) (uint64, error) {
	revision, err := store.Restore(dataDir, backup)
	return uint64(revision), err
}

// Check reads all of a data folder that no server is using, and returns its
// revision. It changes nothing.
func Check(dataDir string) (uint64, error) {
	revision, err := inventory.CheckFolder(dataDir)
	return uint64(revision), err
}
