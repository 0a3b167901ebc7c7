package store_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berthproject/berth/store"
)

// model is the plainest log: every commit, and every state in full.
type model struct {
	commits []store.Commit      // revision r is at r-1
	states  []map[string]string // revision r is at r
}

func newModel() *model { return &model{states: []map[string]string{{}}} }

func (m *model) latest() store.Revision { return store.Revision(len(m.commits)) }

// commit adds a revision to the model, and returns it to be appended.
func (m *model) commit(changes ...store.Change) store.Commit {
	revision := m.latest() + 1
	commit := store.Commit{
		Revision: revision, Time: time.Unix(int64(revision), 7), Actor: fmt.Sprint("actor-", revision),
		Origin: store.FromAPI, Changes: changes,
	}
	m.states = append(m.states, changed(m.states[m.latest()], changes))
	m.commits = append(m.commits, commit)
	return commit
}

func changed(state map[string]string, changes []store.Change) map[string]string {
	state = maps.Clone(state)
	for _, c := range changes {
		if state[c.Key] = string(c.Value); c.Value == nil {
			delete(state, c.Key)
		}
	}
	return state
}

// check compares all that a log can tell with the model.
func (m *model) check(t *testing.T, log store.Log) {
	t.Helper()
	var objects []store.Change
	revision, err := log.Load(func(page []store.Change) error { objects = append(objects, page...); return nil })
	must(t, err)
	want := m.states[m.latest()]
	if revision != m.latest() || len(objects) != len(want) || !maps.Equal(changed(m.states[0], objects), want) {
		t.Fatalf("Load gave %d objects at revision %d, which are not the %d of revision %d", len(objects), revision, len(want), m.latest())
	}
	for _, want := range m.commits {
		want.Changes = slices.SortedFunc(slices.Values(want.Changes), func(a, b store.Change) int { return strings.Compare(a.Key, b.Key) })
		got, _ := readWhole(t, log, want.Revision)
		sameChange := func(a, b store.Change) bool {
			return a.Key == b.Key && slices.Equal(a.Value, b.Value) && (a.Value == nil) == (b.Value == nil)
		}
		if !cmp.Equal(want, got, cmpopts.IgnoreFields(got, "Changes")) || !slices.EqualFunc(want.Changes, got.Changes, sameChange) {
			t.Fatalf("Read(%d) (-want +got):\n%s", want.Revision, cmp.Diff(want, got))
		}
	}
	for from := range m.latest() + 1 {
		for to := range from + 1 {
			undo, err := log.Undo(from, to)
			must(t, err)
			if got := changed(m.states[from], undo); !maps.Equal(got, m.states[to]) {
				t.Fatalf("Undo(%d, %d) (-want +got):\n%s", from, to, cmp.Diff(m.states[to], got))
			}
		}
	}
}

func readWhole(t *testing.T, log store.Log, revision store.Revision) (whole store.Commit, pages int) {
	t.Helper()
	for after := ""; ; after = whole.Changes[len(whole.Changes)-1].Key {
		page, more, err := log.Read(revision, after)
		must(t, err)
		page.Changes = append(whole.Changes, page.Changes...)
		if whole, pages = page, pages+1; !more {
			return whole, pages
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) store.Log {
	t.Helper()
	log, err := store.Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func put(key, value string) store.Change { return store.Change{Key: key, Value: []byte(value)} }

func puts(count int, value string) []store.Change {
	changes := make([]store.Change, count)
	for i := range changes {
		changes[i] = put(fmt.Sprint("key-", i), value)
	}
	return changes
}

func TestRandomHistoryEqualsTheModel(t *testing.T) {
	// Few keys, so that each is deleted and made again; most are prefixes of others.
	keys := []string{"a", "a\x01", "a/", "a/b", "a/b/c", "aa", "a\xff", "b"}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, dir, m := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), newModel()
			log := open(t, dir)
			m.check(t, log)
			for round := range 15 {
				var group []store.Commit
				for range 1 + random.IntN(3) {
					var changes []store.Change
					for _, i := range random.Perm(len(keys))[:1+random.IntN(4)] {
						values := [][]byte{nil, nil, {}, fmt.Append(nil, random.Int()), fmt.Append(nil, random.Int())}
						changes = append(changes, store.Change{Key: keys[i], Value: values[random.IntN(len(values))]})
					}
					group = append(group, m.commit(changes...))
				}
				must(t, log.Append(group))
				if round%5 == 4 {
					m.check(t, log)
					must(t, log.Close())
					log = open(t, dir)
				}
			}
			m.check(t, log)
		})
	}
}

func TestLargeRevisionsAreReadInPages(t *testing.T) {
	for name, size := range map[string]struct{ objects, bytes int }{"many objects": {17_000, 1}, "large objects": {5, 600 << 10}} {
		t.Run(name, func(t *testing.T) {
			log, m := open(t, t.TempDir()), newModel()
			must(t, log.Append([]store.Commit{
				m.commit(puts(size.objects, strings.Repeat("x", size.bytes))...),
				m.commit(puts(size.objects/4, "y")...),
			}))
			m.check(t, log)
			if _, pages := readWhole(t, log, 1); pages < 2 {
				t.Error("the revision came in one page")
			}
		})
	}
}

func TestABadCommitWritesNothingOfItsGroup(t *testing.T) {
	for name, bad := range map[string]store.Commit{
		"a revision skipped":  {Revision: 4, Changes: puts(1, "x")},
		"a revision repeated": {Revision: 2, Changes: puts(1, "x")},
		"an empty key":        {Revision: 3, Changes: []store.Change{{}}},
		"a zero in a key":     {Revision: 3, Changes: []store.Change{put("a\x00", "x")}},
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
		_, _, readZero := log.Read(0, "")
		_, _, readAhead := log.Read(2, "")
		_, undoAhead := log.Undo(2, 1)
		for i, err := range []error{readZero, readAhead, undoAhead} {
			if !errors.Is(err, store.ErrNoHistory) {
				t.Errorf("%s, call %d: got %v, want ErrNoHistory", name, i, err)
			}
		}
	}
}
