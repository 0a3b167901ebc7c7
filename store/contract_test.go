package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berthproject/berth/store"
)

// A form opens the log in a folder. Every form of Log keeps one contract.
type form func(t *testing.T, dir string, keep store.Retention) store.Log

func TestAFileKeepsTheContract(t *testing.T) { checkContract(t, openKeeping) }

func checkContract(t *testing.T, f form) {
	for name, clause := range map[string]func(*testing.T, form){
		"random history equals the model":              randomHistoryEqualsTheModel,
		"the file stops growing under churn":           theFileStopsGrowingUnderChurn,
		"time never goes back":                         timeNeverGoesBack,
		"large revisions are read in parts":            largeRevisionsAreReadInParts,
		"a bad commit writes nothing of its group":     aBadCommitWritesNothingOfItsGroup,
		"a revision that does not exist is no history": aRevisionThatDoesNotExistIsNoHistory,
		"it comes to lead":                             itComesToLead,
	} {
		t.Run(name, func(t *testing.T) { clause(t, f) })
	}
}

func itComesToLead(t *testing.T, f form) {
	log := f(t, t.TempDir(), store.Retention{})
	ctx, cancel := context.WithCancel(t.Context())
	leading, err := log.Lead(ctx)
	must(t, err)
	if status := log.Status(); leading.Err() != nil || !status.Leads || status.Trouble != nil {
		t.Errorf("the status is %+v, and the term's error %v", status, leading.Err())
	}
	cancel()
	<-leading.Done()
}

// A tight retention keeps sweeps running, and there are more keys than one write
// sweeps, so the log is reopened in the middle of them.
func randomHistoryEqualsTheModel(t *testing.T, f form) {
	for seed, keep := range []store.Retention{{}, {Bytes: 1}, {Bytes: 20_000}, {Age: 30 * time.Second}} {
		t.Run(fmt.Sprintf("seed %d keeping %+v", seed, keep), func(t *testing.T) {
			random, dir, m := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir(), newModel()
			log := f(t, dir, keep)
			m.check(t, log)
			for round := range 60 {
				var group []store.Commit
				for range 1 + random.IntN(3) {
					var changes []store.Change
					most := 4
					if round%7 == 2 {
						most = 500
					}
					for _, i := range random.Perm(600)[:1+random.IntN(most)] {
						c := put(fmt.Sprint("key-", i), fmt.Sprint(random.Int())[:random.IntN(5)])
						if c.Actor, c.Origin = fmt.Sprint("actor-", i%3), byte(random.IntN(3)); random.IntN(3) == 0 {
							c.Version = store.Version{}
						}
						changes = append(changes, c)
					}
					group = append(group, m.commit(changes...))
				}
				must(t, write(log, group))
				if round%7 == 4 {
					m.check(t, log)
					must(t, log.Close())
					log = f(t, dir, keep)
					m.check(t, log)
				}
			}
			switch oldest := m.check(t, log); {
			case (oldest == 1) != (keep == store.Retention{}):
				t.Errorf("the oldest of %d revisions is %d", m.latest(), oldest)
			case keep.Age > 0 && oldest > m.latest()-30: // they are a second apart
				t.Errorf("revision %d was dropped at %d, before its time", oldest-1, m.latest())
			}
		})
	}
}

func theFileStopsGrowingUnderChurn(t *testing.T, f form) {
	dir := t.TempDir()
	log, revision := f(t, dir, store.Retention{Bytes: 1 << 20}), store.Revision(0)
	churn := func() int64 { // 20 MB
		for range 100 {
			revision++
			must(t, write(log, []store.Commit{{Revision: revision, Changes: puts(100, strings.Repeat("x", 1000))}}))
		}
		info, err := os.Stat(filepath.Join(dir, "berth.db"))
		must(t, err)
		return info.Size()
	}
	if first, second := churn(), churn(); second > first {
		t.Errorf("the file grew from %d to %d bytes", first, second)
	}
}

func timeNeverGoesBack(t *testing.T, f form) {
	dir, noon := t.TempDir(), time.Unix(43_200, 0)
	for i, at := range []time.Time{noon, noon.Add(-time.Hour)} {
		log := f(t, dir, store.Retention{})
		must(t, write(log, []store.Commit{{Revision: store.Revision(i + 1), Time: at, Changes: puts(1, "x")}}))
		must(t, log.Close())
	}
	if got, _ := readWhole(t, f(t, dir, store.Retention{}), 2, 2); !got[0].Time.Equal(noon) {
		t.Errorf("the second commit is at %v, want %v", got[0].Time, noon)
	}
}

func largeRevisionsAreReadInParts(t *testing.T, f form) {
	for name, size := range map[string]struct{ objects, bytes int }{"many objects": {17_000, 1}, "large objects": {5, 600 << 10}} {
		t.Run(name, func(t *testing.T) {
			log, m := f(t, t.TempDir(), store.Retention{}), newModel()
			must(t, write(log, []store.Commit{
				m.commit(puts(size.objects, strings.Repeat("x", size.bytes))...),
				m.commit(puts(size.objects/4, "y")...),
			}))
			m.check(t, log)
			if _, parts := readWhole(t, log, 1, 1); parts < 2 {
				t.Error("the revision came in one part")
			}
		})
	}
}

func aBadCommitWritesNothingOfItsGroup(t *testing.T, f form) {
	for name, bad := range map[string]store.Commit{
		"a revision skipped":  {Revision: 4, Changes: puts(1, "x")},
		"a revision repeated": {Revision: 2, Changes: puts(1, "x")},
		"an empty key":        {Revision: 3, Changes: []store.Change{{}}},
		"an endless key":      {Revision: 3, Changes: []store.Change{put(strings.Repeat("a", 1<<16), "x")}},
		"a key twice":         {Revision: 3, Changes: []store.Change{put("a", "x"), put("b", "x"), put("a", "y")}},
	} {
		t.Run(name, func(t *testing.T) {
			log, m := f(t, t.TempDir(), store.Retention{}), newModel()
			must(t, write(log, []store.Commit{m.commit(put("a", "1"))}))
			if write(log, []store.Commit{{Revision: 2, Changes: []store.Change{put("a", "lost")}}, bad}) == nil {
				t.Fatal("the group was accepted")
			}
			m.check(t, log)
			must(t, write(log, []store.Commit{m.commit(put("b", "2"))}))
			m.check(t, log)
		})
	}
}

// It takes several transactions, of which the first have been committed when the bad commit is met.
func TestALargeWriteIsAllOrNothing(t *testing.T) {
	dir, m := t.TempDir(), newModel()
	log, large := open(t, dir), puts(20, strings.Repeat("x", 1<<20))
	for range 2 { // on an empty log, and on one that is not
		if write(log, []store.Commit{{Revision: m.latest() + 1, Changes: large}, {Revision: 9, Changes: puts(1, "x")}}) == nil {
			t.Fatal("a revision was skipped")
		}
		m.check(t, log)
		must(t, log.Close())
		log = open(t, dir)
		m.check(t, log)
		must(t, write(log, []store.Commit{m.commit(put(fmt.Sprint("small-", m.latest()), "y"))}))
		m.check(t, log)
	}
	must(t, write(log, []store.Commit{m.commit(large...)}))
	must(t, log.Close())
	m.check(t, open(t, dir))
}

func aRevisionThatDoesNotExistIsNoHistory(t *testing.T, f form) {
	for name, log := range map[string]store.Log{"kept": f(t, t.TempDir(), store.Retention{}), "discard": store.Discard} {
		must(t, write(log, []store.Commit{newModel().commit(put("a", "1"))}))
		_, undoAhead := store.Undo(log, 2, 1)
		_, tooEarly := log.At(time.Unix(0, 0))
		for i, err := range []error{undoAhead, tooEarly} {
			if !errors.Is(err, store.ErrNoHistory) {
				t.Errorf("%s, call %d: got %v, want ErrNoHistory", name, i, err)
			}
		}
	}
}
