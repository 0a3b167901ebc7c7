//go:build etcd

package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	etcd "go.etcd.io/etcd/client/v3"

	"github.com/berthproject/berth/store"
)

func marked(request []byte) bool { return bytes.Contains(request, []byte("marked")) }

func TestAReplicaKeepsTheContract(t *testing.T) {
	c := startEtcd(t)
	checkContract(t, func(t *testing.T, dir string, keep store.Retention) store.Log {
		options := c.options()
		options.Retention, options.Group.Prefix = keep, dir
		return openWith(t, dir, options)
	})
}

// current waits until a replica has every commit so far, and returns the latest.
func current(t *testing.T, log store.Log) (latest store.Revision) {
	t.Helper()
	eventually(t, "the replica is current", func() bool {
		return log.Write(func(at store.Revision) ([]store.Commit, error) { latest = at; return nil, nil }) == nil
	})
	return latest
}

// increment adds one to the number that the latest commit has.
func increment(log store.Log, padding int) error {
	return log.Write(func(latest store.Revision) ([]store.Commit, error) {
		n := 0
		if latest > 0 {
			objects, err := store.Redo(log, latest-1, latest)
			if err != nil {
				return nil, err
			}
			n, _ = strconv.Atoi(string(objects[0].Data))
		}
		return []store.Commit{{Revision: latest + 1, Changes: []store.Change{put("count", fmt.Sprint(n+1)), put("marked", strings.Repeat("x", padding))}}}, nil
	})
}

func counts(t *testing.T, log store.Log, want int) {
	t.Helper()
	got := state{}
	current(t, log)
	_, err := log.Load(func(page []store.Object) error { got.set(page...); return nil })
	if count := string(got["count"].Data); err != nil || count != fmt.Sprint(want) {
		t.Errorf("the count is %q (%v), want %d", count, err, want)
	}
}

func TestRacingReplicasLoseNoUpdateAndStarveNoLargeWrite(t *testing.T) {
	c := startEtcd(t)
	options := c.options()
	options.Group = store.Hurried(*options.Group, 1e6)
	logs := []store.Log{openWith(t, t.TempDir(), options), openWith(t, t.TempDir(), options), openWith(t, t.TempDir(), options)}
	var writers sync.WaitGroup
	racing, stop := context.WithCancel(t.Context())
	made := []int{3, 0, 0}
	for i := 1; i < 3; i++ {
		writers.Go(func() {
			for ; racing.Err() == nil || made[i] < 30; made[i]++ {
				if err := increment(logs[i], 0); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range made[0] {
		if err := increment(logs[0], 5<<20); err != nil { // over etcd's limit for a request
			t.Error(err)
		}
	}
	stop()
	writers.Wait()
	for _, log := range logs {
		counts(t, log, made[0]+made[1]+made[2])
	}
}

func TestAWriteWhoseAnswerIsLostIsMadeOnce(t *testing.T) {
	wire := startEtcd(t).wire()
	log := openWith(t, t.TempDir(), through(wire.address))
	wire.loseAnswer.Store(true)
	must(t, increment(log, 0))
	if wire.loseAnswer.Load() {
		t.Fatal("no answer was lost")
	}
	counts(t, log, 1)
}

func TestReplicasCatchUpAfterTheLogIsTrimmed(t *testing.T) {
	c, lagging, m := startEtcd(t), t.TempDir(), newModel()
	first, second := openWith(t, t.TempDir(), c.options()), openWith(t, lagging, c.options())
	must(t, write(first, []store.Commit{m.commit(puts(2000, strings.Repeat("x", 500))...)}))
	if got := <-second.Moved(); got != 1 || m.check(t, second) != 1 {
		t.Fatalf("the second replica moved to %d", got)
	}
	must(t, second.Close())
	imported := c.keys("/berth/stage/")
	_, err := c.Put(t.Context(), "/berth/stage/abandoned/00000000", "x")
	must(t, err)
	must(t, write(first, []store.Commit{m.commit(slices.Concat(puts(1, ""), deletions(1, 2000))...)}))
	eventually(t, "the log is trimmed and its stages are deleted", func() bool {
		must(t, write(first, []store.Commit{m.commit(put("n", fmt.Sprint(m.latest())))}))
		return len(imported) > 0 && len(c.keys("/berth/stage/"))+len(c.keys("/berth/owner/")) == 0
	})
	now, err := c.Get(t.Context(), "/berth/head")
	must(t, err)
	_, err = c.Compact(t.Context(), now.Header.Revision)
	must(t, err)
	eventually(t, "revision 2 is gone too", func() bool {
		must(t, write(first, []store.Commit{m.commit(put("n", fmt.Sprint(m.latest())))}))
		return len(c.keys(fmt.Sprintf("/berth/log/%020d", 2))) == 0
	})
	for _, dir := range []string{lagging, t.TempDir()} {
		log := openWith(t, dir, c.options())
		must(t, write(log, []store.Commit{m.commit(put("n", dir))}))
		if oldest := m.check(t, log); oldest <= 2 {
			t.Errorf("a replica that began at a checkpoint has revision %d", oldest)
		}
	}
	current(t, first)
	m.check(t, first)
}

func deletions(from, to int) []store.Change {
	changes := puts(to, "")[from:]
	for i := range changes {
		changes[i].Data = nil
	}
	return changes
}

func TestWithoutEtcdAReplicaReadsAndRefusesWrites(t *testing.T) {
	c, dir := startEtcd(t), t.TempDir()
	log, impatient := openWith(t, dir, c.options()), store.Options{Group: store.Impatient(*c.options().Group)}
	must(t, errors.Join(increment(log, 0), log.Close()))
	log = openWith(t, dir, impatient)
	leading, err := log.Lead(t.Context())
	must(t, err)
	c.kill()
	<-leading.Done()
	must(t, log.Close())

	log = openWith(t, dir, impatient)
	if err := increment(log, 0); !errors.Is(err, store.ErrUnavailable) || log.Status().Trouble == nil {
		t.Errorf("a write gave %v, with the status %+v", err, log.Status())
	}
	readWhole(t, log, 1, 1)
	if _, err := store.Open(t.TempDir(), impatient); err == nil || !strings.Contains(err.Error(), "first time") || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("a new replica gave %v", err)
	}
	c.start()
	eventually(t, "it takes a write again", func() bool {
		return log.Write(func(latest store.Revision) ([]store.Commit, error) {
			if latest > 1 { // an earlier try was made after all
				return nil, nil
			}
			return []store.Commit{{Revision: 2, Changes: []store.Change{put("count", "2")}}}, nil
		}) == nil
	})
	counts(t, log, 2)
}

func TestADeposedLeaderCannotWriteAsLeader(t *testing.T) {
	c := startEtcd(t)
	old := openWith(t, t.TempDir(), c.options())
	leading, err := old.Lead(t.Context())
	must(t, err)
	candidacy := c.keys("/berth/leader/")[0]
	next := openWith(t, t.TempDir(), c.options())
	old.Announce([]byte("all is well"))
	eventually(t, "the note arrives", func() bool { return string(next.Status().Note) == "all is well" })

	err = old.Write(func(latest store.Revision) ([]store.Commit, error) {
		if leading.Err() != nil {
			return nil, leading.Err()
		}
		_, err := c.Delete(t.Context(), candidacy) // as its lease would, during a pause
		return []store.Commit{{Revision: latest + 1, Changes: puts(1, "as leader")}}, err
	})
	if !errors.Is(err, context.Canceled) || current(t, next) != 0 {
		t.Errorf("the write gave %v", err)
	}
	_, err = next.Lead(t.Context())
	must(t, err)
	must(t, increment(old, 0))
}

func TestWhoMayJoin(t *testing.T) {
	c, seed, m := startEtcd(t), t.TempDir(), newModel()
	refuses := func(dir string, options store.Options, want string) {
		t.Helper()
		if log, err := store.Open(dir, options); err == nil {
			t.Errorf("it opened; want %q", want)
			must(t, log.Close())
		} else if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	single := open(t, seed)
	must(t, write(single, []store.Commit{m.commit(puts(2000, strings.Repeat("x", 500))...), m.commit(put("a", "1"))}))
	must(t, single.Close())
	founder := openWith(t, seed, c.options())
	joiner := openWith(t, t.TempDir(), c.options())
	must(t, write(joiner, []store.Commit{m.commit(put("a", "2"))}))
	current(t, founder)
	if kept, joined := m.check(t, founder), m.check(t, joiner); kept != 1 || joined != 3 {
		t.Errorf("the founder has revisions from %d and the joiner from %d", kept, joined)
	}
	must(t, errors.Join(founder.Close(), joiner.Close()))
	refuses(seed, store.Options{}, "it is a replica's")

	file, err := os.Open(filepath.Join(seed, "berth.db"))
	must(t, err)
	defer file.Close()
	alone, other := t.TempDir(), c.options()
	_, err = store.Restore(alone, file)
	must(t, err)
	refuses(alone, c.options(), "revisions of its own")
	other.Group.Prefix = "/other"
	refuses(seed, other, "etcd has no group")
	m.check(t, openWith(t, alone, other))
	refuses(seed, other, "another group")

	// etcd is wound back a revision, and the group goes on from there.
	before, err := c.Get(t.Context(), "/berth/head")
	must(t, err)
	founder = openWith(t, seed, c.options())
	must(t, errors.Join(write(founder, []store.Commit{{Revision: 4, Changes: puts(1, "lost")}}), founder.Close()))
	_, err = c.Txn(t.Context()).Then(etcd.OpPut("/berth/head", string(before.Kvs[0].Value)), etcd.OpDelete(fmt.Sprintf("/berth/log/%020d", 4))).Commit()
	must(t, err)
	refuses(seed, c.options(), "restored from a snapshot")
	fresh := openWith(t, t.TempDir(), c.options())
	must(t, errors.Join(write(fresh, []store.Commit{m.commit(put("a", "3"))}), write(fresh, []store.Commit{m.commit(put("a", "4"))})))
	refuses(seed, c.options(), "restored from a snapshot")
}

func TestAFullEtcdRefusesWritesAndRecovers(t *testing.T) {
	c := startEtcd(t, "--quota-backend-bytes", fmt.Sprint(4<<20))
	log, made := openWith(t, t.TempDir(), c.options()), 0
	err := increment(log, 100<<10)
	for ; err == nil && made < 1000; made++ {
		err = increment(log, 100<<10)
	}
	if !errors.Is(err, store.ErrFull) {
		t.Fatalf("write %d gave %v, want ErrFull", made, err)
	}

	c.kill()
	c.args[1] = fmt.Sprint(1 << 30)
	c.start()
	_, err = c.AlarmDisarm(t.Context(), &etcd.AlarmMember{})
	must(t, err)
	current(t, log)
	must(t, increment(log, 0))
	counts(t, log, made+1)
}
