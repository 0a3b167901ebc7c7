package store_test

import (
	"errors"
	"fmt"
	"maps"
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
	must(t, log.Verify(t.Context()))
	oldest, err := log.Oldest()
	must(t, err)
	if oldest > revision {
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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) store.Log { return openKeeping(t, dir, store.Retention{}) }

func openKeeping(t *testing.T, dir string, keep store.Retention) store.Log {
	t.Helper()
	log, err := store.Open(dir, store.Options{Retention: keep})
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

func write(log store.Log, commits []store.Commit) error {
	return log.Write(func(store.Revision) ([]store.Commit, error) { return commits, nil })
}
