package inventory

import (
	"context"
	"io"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/store"
)

// Backup writes a state of the inventory, with the history that leads to it.
func (inv *Inventory) Backup(w io.Writer, of State) error {
	return store.Backup(w, inv.log, of.Revision, func(yield func(store.Object) bool) {
		for record := range of.Snapshot.Records() {
			if !yield(toObject(record)) {
				return
			}
		}
	})
}

// Verify checks the store against its checksums, up to at least the revision that it returns.
func (inv *Inventory) Verify(ctx context.Context) (store.Revision, error) {
	if _, err := inv.Oldest(); err != nil {
		return 0, err
	}
	revision := inv.Latest().Revision
	return revision, inv.log.Verify(ctx)
}

// CheckFolder loads all of a data folder that no server is using, and returns its revision.
func CheckFolder(dataDir string) (store.Revision, error) {
	loaded := State{Snapshot: new(engine.Snapshot)}
	return store.Check(dataDir, loaded.restore)
}
