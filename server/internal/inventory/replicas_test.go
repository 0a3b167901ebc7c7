package inventory

import (
	"iter"
	"testing"
	"testing/synctest"

	"github.com/berthproject/berth/store"
)

// newerGroup is a shared log in which another replica commits a kind that this one lacks.
type newerGroup struct {
	store.Log
	moved chan store.Revision
}

func (g newerGroup) Moved() <-chan store.Revision { return g.moved }

func (newerGroup) Status() store.Status { return store.Status{Shared: true} }

func (newerGroup) Read(_, _ store.Revision) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) {
		yield(store.Commit{Revision: 1, Changes: []store.Change{{Object: store.Object{Key: "Novelty/a", Version: store.Version{Data: []byte("x")}}}}}, nil)
	}
}

func TestAReplicaThatCannotLoadACommitIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := newerGroup{store.Discard, make(chan store.Revision)}
		inv := openTestInventory(t, group)
		group.moved <- 1
		synctest.Wait()
		if status := inv.Status(); status.Trouble == nil || status.Current.IsZero() {
			t.Errorf("the status is %+v", status)
		}
	})
}
