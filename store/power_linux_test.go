package store_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berthproject/berth/store"
)

var losses = flag.Int("losses", 1, "the fewest states to reopen that a power loss could leave; each history gives some hundreds")

// TestMain is also the process whose writes are recorded.
func TestMain(m *testing.M) {
	dir := os.Getenv("BERTH_TEST_WRITE_IN")
	if dir == "" {
		os.Exit(m.Run())
	}
	seed, err := strconv.Atoi(os.Getenv("BERTH_TEST_SEED"))
	if err != nil {
		panic(err)
	}
	_, groups, options := history(seed)
	log, err := store.Open(dir, options)
	for _, group := range groups {
		if err == nil {
			err = write(log, group)
		}
		if err != nil {
			panic(err)
		}
		fmt.Println("acknowledged")
	}
}

// history returns groups of commits. With a tight retention they also trim and sweep.
func history(seed int) (m *model, groups [][]store.Commit, options store.Options) {
	random, m := rand.New(rand.NewPCG(uint64(seed), 0)), newModel()
	for round := range 8 {
		var group []store.Commit
		for range 1 + random.IntN(2) {
			var changes []store.Change
			for _, i := range random.Perm(300)[:1+random.IntN(3+250*(round%3/2))] {
				c := put(fmt.Sprint("key-", i), strings.Repeat(fmt.Sprint(round), random.IntN(300)))
				if random.IntN(4) == 0 {
					c.Version = store.Version{}
				}
				changes = append(changes, c)
			}
			group = append(group, m.commit(changes...))
		}
		groups = append(groups, group)
	}
	return m, groups, store.Options{Retention: store.Retention{Bytes: []uint64{1, 0, 20_000}[seed%3]}}
}

func recordHistory(t *testing.T, seed int) []event {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir, cmd := filepath.Join(parent, "data"), exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "BERTH_TEST_WRITE_IN="+dir, fmt.Sprint("BERTH_TEST_SEED=", seed))
	events := record(t, dir, cmd)

	var replayed image
	for _, e := range events {
		replayed.apply(e)
	}
	file, err := os.ReadFile(filepath.Join(dir, "berth.db"))
	must(t, err)
	if int64(len(file)) != replayed.size || !bytes.Equal(bytes.TrimRight(file, "\x00"), bytes.TrimRight(replayed.data, "\x00")) {
		t.Fatal("the recording misses some writes")
	}
	return events
}

// image is the content of a file. What follows data is zeros.
type image struct {
	data []byte
	size int64
}

func (m *image) apply(e event) {
	if e.kind != wrote && e.kind != resized {
		return
	}
	end := e.offset + int64(len(e.data))
	m.size = max(m.size, end)
	if e.kind == wrote {
		m.data = append(m.data, make([]byte, max(int(end)-len(m.data), 0))...)
		copy(m.data[e.offset:], e.data)
	}
}

// A remnant is what a power loss leaves.
type remnant struct {
	file         *image // nil if its name is lost
	acknowledged int    // groups
}

// remnants cuts the power before each sync and after each acknowledgement. What has not been
// synced may be on the disk or not, in any order and by the sector, and so may a name.
func remnants(events []event, random *rand.Rand) iter.Seq[remnant] {
	return func(yield func(remnant) bool) {
		var (
			durable           image
			pending           []event
			seen              = map[eventKind]int{}
			keptDir, keptName bool
		)
		for _, e := range events {
			seen[e.kind]++
			if e.kind == synced || e.kind == syncedFolder || e.kind == acknowledged {
				if (!keptDir || !keptName) && !yield(remnant{nil, seen[acknowledged]}) {
					return
				}
				for _, part := range partsOf(pending, random) {
					file := image{slices.Clone(durable.data), durable.size}
					for _, e := range part {
						file.apply(e)
					}
					if seen[named] > 0 && !yield(remnant{&file, seen[acknowledged]}) {
						return
					}
				}
			}
			switch e.kind {
			case wrote, resized:
				pending = append(pending, e)
			case synced:
				for _, e := range pending {
					durable.apply(e)
				}
				pending = nil
			case syncedParent:
				keptDir = seen[madeFolder] > 0
			case syncedFolder:
				keptName = seen[named] > 0
			default:
			}
		}
	}
}

// partsOf returns every choice among a few writes. Among more, it has each by itself and
// each left out. Then come some that are torn.
func partsOf(pending []event, random *rand.Rand) (parts [][]event) {
	const few, torn, sector = 5, 3, 512
	choose := func(from []event, takes func(int) bool) {
		var part []event
		for i, e := range from {
			if takes(i) {
				part = append(part, e)
			}
		}
		parts = append(parts, part)
	}
	if len(pending) <= few {
		for mask := range 1 << len(pending) {
			choose(pending, func(i int) bool { return mask>>i&1 == 1 })
		}
	} else {
		for one := -1; one < len(pending); one++ {
			choose(pending, func(i int) bool { return i == one })
			choose(pending, func(i int) bool { return i != one })
		}
	}
	var sectors []event
	for _, e := range pending {
		for at := 0; at == 0 || at < len(e.data); at += sector {
			sectors = append(sectors, event{e.kind, e.offset + int64(at), e.data[at:min(at+sector, len(e.data))]})
		}
	}
	for range min(torn, len(sectors)) {
		choose(sectors, func(int) bool { return random.IntN(2) == 0 })
	}
	return parts
}

// reopen demands all that was acknowledged, all or none of the next group, and a store that goes on.
func (r remnant) reopen(t *testing.T, dir string, m *model, groups [][]store.Commit, options store.Options) (err error) {
	path := filepath.Join(dir, "berth.db")
	must(t, os.RemoveAll(path))
	if r.file != nil {
		must(t, errors.Join(os.WriteFile(path, r.file.data, 0o600), os.Truncate(path, r.file.size)))
	}
	log, err := store.Open(dir, options)
	if err != nil {
		return err
	}
	got := state{}
	revision, err := log.Load(func(page []store.Object) error { got.set(page...); return nil })
	err = errors.Join(err, write(log, []store.Commit{{Revision: revision + 1, Changes: puts(1, "afterwards")}}), log.Close())
	if err != nil {
		return err
	}
	sure := len(slices.Concat(groups[:r.acknowledged]...))
	possible := len(slices.Concat(groups[:min(r.acknowledged+1, len(groups))]...))
	if int(revision) != sure && int(revision) != possible || !reflect.DeepEqual(got, m.states[revision]) {
		return fmt.Errorf("it has %d objects at revision %d, and had acknowledged %d", len(got), revision, sure)
	}
	_, err = store.Check(dir, func([]store.Object) error { return nil })
	return err
}

func TestAPowerLossLosesNoAcknowledgedWrite(t *testing.T) {
	dir, states, seed := t.TempDir(), 0, 0
	for ; states < *losses; seed++ {
		m, groups, options := history(seed)
		for r := range remnants(recordHistory(t, seed), rand.New(rand.NewPCG(uint64(seed), 1))) {
			states++
			if err := r.reopen(t, dir, m, groups, options); err != nil {
				t.Fatalf("seed %d, state %d: %v", seed, states, err)
			}
		}
	}
	t.Logf("%d states of %d histories", states, seed)
}

// This shows that the test above can fail.
func TestAPowerLossWouldShowAMissingSync(t *testing.T) {
	dir, events := t.TempDir(), recordHistory(t, 0)
	m, groups, options := history(0)
	for _, missing := range []eventKind{synced, syncedFolder, syncedParent} {
		shown := false
		for r := range remnants(slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.kind == missing }), rand.New(rand.NewPCG(0, 1))) {
			shown = r.reopen(t, dir, m, groups, options) != nil
			if shown {
				break
			}
		}
		if !shown {
			t.Errorf("nothing is lost without events of kind %d", missing)
		}
	}
}
