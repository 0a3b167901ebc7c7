package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthproject/berth/store"
)

// model is the plainest log: every commit, and every state in full.
type model struct {
	commits []store.Commit // revision r is at r-1
	states  []state        // revision r is at r
}

func newModel() *model { return &model{states: []state{{}}} }

func (m *model) latest() store.Revision { return store.Revision(len(m.commits)) }

// commit adds a revision to the model, and returns it to be appended.
func (m *model) commit(changes ...store.Change) store.Commit {
	revision := m.latest() + 1
	commit := store.Commit{Revision: revision, Time: time.Unix(int64(revision), 7), Changes: changes}
	state, logged := maps.Clone(m.states[m.latest()]), commit
	logged.Changes = slices.SortedFunc(slices.Values(changes), func(a, b store.Change) int { return strings.Compare(a.Key, b.Key) })
	for i, c := range logged.Changes {
		logged.Changes[i].Previous = state[c.Key]
		state.set(c.Object)
	}
	m.states, m.commits = append(m.states, state), append(m.commits, logged)
	return commit
}

type state map[string]store.Version

func (s state) set(objects ...store.Object) state {
	for _, o := range objects {
		if s[o.Key] = o.Version; o.Data == nil {
			delete(s, o.Key)
		}
	}
	return s
}

// check compares all that a log can tell with the model, and returns its oldest revision.
func (m *model) check(t *testing.T, log store.Log) store.Revision {
	t.Helper()
	var objects []store.Object
	revision, err := log.Load(func(page []store.Object) error { objects = append(objects, page...); return nil })
	must(t, err)
	want := m.states[m.latest()]
	if revision != m.latest() || len(objects) != len(want) || !reflect.DeepEqual(state{}.set(objects...), want) {
		t.Fatalf("Load gave %d objects at revision %d, which are not the %d of revision %d", len(objects), revision, len(want), m.latest())
	}
	oldest, err := log.Oldest()
	must(t, err)
	if revision == 0 {
		return oldest
	}
	kept := slices.Clone(m.commits[oldest-1:])
	for _, want := range kept {
		at, err1 := log.At(want.Time)
		before, err2 := log.At(want.Time.Add(-1))
		if at != want.Revision || err1 != nil || (want.Revision == oldest) != errors.Is(err2, store.ErrNoHistory) || err2 == nil && before != at-1 {
			t.Fatalf("At gave %d (%v) at the time of revision %d, and %d (%v) just before", at, err1, want.Revision, before, err2)
		}
	}
	for _, ends := range [][2]store.Revision{{oldest, revision}, {revision, oldest}} {
		if got, _ := readWhole(t, log, ends[0], ends[1]); !reflect.DeepEqual(got, kept) {
			t.Fatalf("Read(%d, %d) differs from what was appended", ends[0], ends[1])
		}
		slices.Reverse(kept)
	}
	for to := range revision + 1 {
		undo, err := store.Undo(log, revision, to)
		if to+1 < oldest != errors.Is(err, store.ErrNoHistory) || err == nil && !reflect.DeepEqual(maps.Clone(want).set(undo...), m.states[to]) {
			t.Fatalf("Undo(%d, %d) is wrong, with %d the oldest: %v", revision, to, oldest, err)
		}
	}
	return oldest
}

func readWhole(t *testing.T, log store.Log, from, to store.Revision) (whole []store.Commit, parts int) {
	t.Helper()
	for part, err := range log.Read(from, to) {
		must(t, err)
		if last := len(whole) - 1; last >= 0 && whole[last].Partial {
			whole, part.Changes = whole[:last], append(whole[last].Changes, part.Changes...)
		}
		whole, parts = append(whole, part), parts+1
	}
	return whole, parts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) store.Log { return openKeeping(t, dir, store.Retention{}) }

func openKeeping(t *testing.T, dir string, keep store.Retention) store.Log {
	t.Helper()
	log, err := store.Open(dir, keep)
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func put(key, value string) store.Change {
	return store.Change{Object: store.Object{Key: key, Version: store.Version{Data: []byte(value)}}}
}

func puts(count int, value string) []store.Change {
	changes := make([]store.Change, count)
	for i := range changes {
		changes[i] = put(fmt.Sprint("key-", i), value)
	}
	return changes
}

// A tight retention keeps sweeps running, and there are more keys than one Append
// sweeps, so the log is reopened in the middle of them.
func TestRandomHistoryEqualsTheModel(t *testing.T) {
	for seed, keep := range []store.Retention{{}, {Bytes: 1}, {Bytes: 20_000}, {Age: 30 * time.Second}} {
		t.Run(fmt.Sprintf("seed %d keeping %+v", seed, keep), func(t *testing.T) {
			random, dir, m := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir(), newModel()
			log := openKeeping(t, dir, keep)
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
				must(t, log.Append(group))
				if round%7 == 4 {
					m.check(t, log)
					must(t, log.Close())
					log = openKeeping(t, dir, keep)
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

func TestTheFileStopsGrowingUnderChurn(t *testing.T) {
	dir := t.TempDir()
	log, revision := openKeeping(t, dir, store.Retention{Bytes: 1 << 20}), store.Revision(0)
	churn := func() int64 { // 20 MB
		for range 100 {
			revision++
			must(t, log.Append([]store.Commit{{Revision: revision, Changes: puts(100, strings.Repeat("x", 1000))}}))
		}
		info, err := os.Stat(filepath.Join(dir, "berth.db"))
		must(t, err)
		return info.Size()
	}
	if first, second := churn(), churn(); second > first {
		t.Errorf("the file grew from %d to %d bytes", first, second)
	}
}

func TestTimeNeverGoesBack(t *testing.T) {
	dir, noon := t.TempDir(), time.Unix(43_200, 0)
	for i, at := range []time.Time{noon, noon.Add(-time.Hour)} {
		log := open(t, dir)
		must(t, log.Append([]store.Commit{{Revision: store.Revision(i + 1), Time: at, Changes: puts(1, "x")}}))
		must(t, log.Close())
	}
	if got, _ := readWhole(t, open(t, dir), 2, 2); !got[0].Time.Equal(noon) {
		t.Errorf("the second commit is at %v, want %v", got[0].Time, noon)
	}
}

func TestAFlippedBitIsNoticed(t *testing.T) {
	for name, keep := range map[string]store.Retention{"in the log": {}, "in an object": {Bytes: 1}} {
		dir, m := t.TempDir(), newModel()
		log, path := openKeeping(t, dir, keep), filepath.Join(dir, "berth.db")
		for _, c := range []store.Change{put("a", "precious"), put("b", ""), put("c", "")} {
			must(t, log.Append([]store.Commit{m.commit(c)}))
		}
		must(t, log.Close())
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("precious"), []byte("prebious")), 0o600))
		if _, err := open(t, dir).Load(func([]store.Object) error { return nil }); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v, want it called damaged", name, err)
		}
	}
}

func TestLargeRevisionsAreReadInParts(t *testing.T) {
	for name, size := range map[string]struct{ objects, bytes int }{"many objects": {17_000, 1}, "large objects": {5, 600 << 10}} {
		t.Run(name, func(t *testing.T) {
			log, m := open(t, t.TempDir()), newModel()
			must(t, log.Append([]store.Commit{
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

func TestABadCommitWritesNothingOfItsGroup(t *testing.T) {
	for name, bad := range map[string]store.Commit{
		"a revision skipped":  {Revision: 4, Changes: puts(1, "x")},
		"a revision repeated": {Revision: 2, Changes: puts(1, "x")},
		"an empty key":        {Revision: 3, Changes: []store.Change{{}}},
		"an endless key":      {Revision: 3, Changes: []store.Change{put(strings.Repeat("a", 1<<16), "x")}},
		"a key twice":         {Revision: 3, Changes: []store.Change{put("a", "x"), put("b", "x"), put("a", "y")}},
	} {
		t.Run(name, func(t *testing.T) {
			log, m := open(t, t.TempDir()), newModel()
			must(t, log.Append([]store.Commit{m.commit(put("a", "1"))}))
			if log.Append([]store.Commit{{Revision: 2, Changes: []store.Change{put("a", "lost")}}, bad}) == nil {
				t.Fatal("the group was accepted")
			}
			m.check(t, log)
			must(t, log.Append([]store.Commit{m.commit(put("b", "2"))}))
			m.check(t, log)
		})
	}
}

func TestARevisionThatDoesNotExistIsNoHistory(t *testing.T) {
	for name, log := range map[string]store.Log{"file": open(t, t.TempDir()), "discard": store.Discard} {
		must(t, log.Append([]store.Commit{newModel().commit(put("a", "1"))}))
		_, undoAhead := store.Undo(log, 2, 1)
		_, tooEarly := log.At(time.Unix(0, 0))
		for i, err := range []error{undoAhead, tooEarly} {
			if !errors.Is(err, store.ErrNoHistory) {
				t.Errorf("%s, call %d: got %v, want ErrNoHistory", name, i, err)
			}
		}
	}
}
