//go:build etcd

package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	etcd "go.etcd.io/etcd/client/v3"

	"github.com/berthproject/berth/store"
)

func TestAWriteThatFillsEtcdLeavesNothingThere(t *testing.T) {
	c := startEtcd(t, "--quota-backend-bytes", fmt.Sprint(4<<20), "--backend-batch-limit=1")
	log := openWith(t, t.TempDir(), c.options())
	if err := increment(log, 20<<20); !errors.Is(err, store.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	if left := c.keys("/berth/stage/"); len(left) > 0 {
		t.Fatalf("%d chunks are left, which no compaction would free", len(left))
	}

	now, err := c.Get(t.Context(), "/berth/head")
	must(t, err)
	_, err = c.Compact(t.Context(), now.Header.Revision, etcd.WithCompactPhysical())
	must(t, err)
	_, err = c.Defragment(t.Context(), c.address)
	must(t, err)
	_, err = c.AlarmDisarm(t.Context(), &etcd.AlarmMember{})
	must(t, err)
	current(t, log)
	must(t, increment(log, 0))
	counts(t, log, 1)
}

func TestADisownedReplicaKeepsItsWrites(t *testing.T) {
	c, m := startEtcd(t), newModel()
	disowned := openWith(t, t.TempDir(), c.options())
	empty, err := c.Get(t.Context(), "/berth/head")
	must(t, err)
	must(t, write(disowned, []store.Commit{m.commit(put("a", "its only copy"))}))
	first := fmt.Sprintf("/berth/log/%020d", 1)
	_, err = c.Txn(t.Context()).Then(etcd.OpPut("/berth/head", string(empty.Kvs[0].Value)), etcd.OpDelete(first)).Commit()
	must(t, err)
	eventually(t, "it notices that etcd was wound back", func() bool { return disowned.Status().Trouble != nil })

	fresh := openWith(t, t.TempDir(), c.options())
	eventually(t, "the group trims its log", func() bool { must(t, increment(fresh, 0)); return len(c.keys(first)) == 0 })
	for range 2 { // each poll leaves a new error, and one may have begun before the trim
		last := disowned.Status().Trouble
		eventually(t, "it looks again", func() bool { return last == nil || !errors.Is(disowned.Status().Trouble, last) })
	}
	m.check(t, disowned)
}

func TestAReplicaSaysThatAnEntryIsMissing(t *testing.T) {
	c, lagging := startEtcd(t), t.TempDir()
	must(t, openWith(t, lagging, c.options()).Close())
	must(t, increment(openWith(t, t.TempDir(), c.options()), 1<<20))
	_, err := c.Delete(t.Context(), c.keys("/berth/stage/")[0])
	must(t, err)
	if trouble := openWith(t, lagging, c.options()).Status().Trouble; trouble == nil || !strings.Contains(trouble.Error(), "trimmed") {
		t.Errorf("the trouble is %v", trouble)
	}
}

// A server that has to Load, after a checkpoint, gets whatever has come since.
func TestABuildThatSawALaterRevisionIsCalledAgain(t *testing.T) {
	c := startEtcd(t)
	log, other := openWith(t, t.TempDir(), c.options()), openWith(t, t.TempDir(), c.options())
	must(t, log.Write(func(latest store.Revision) ([]store.Commit, error) {
		if latest == 0 {
			must(t, increment(other, 0))
			latest = <-log.Moved()
		}
		return []store.Commit{{Revision: latest + 1, Changes: []store.Change{put("count", "2")}}}, nil
	}))
	counts(t, other, 2)
}
