package cow_test

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/cow"
)

// mapTwin is a Map beside the plain map that it must equal.
type mapTwin struct {
	cow   cow.Map[string, int]
	plain map[string]int
}

func (m mapTwin) copy() mapTwin { return mapTwin{m.cow, maps.Clone(m.plain)} }

func TestMapEqualsAPlainMapAndFrozenCopiesNeverMove(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			key := func() string { return strconv.Itoa(random.IntN(3000)) } // enough for three levels
			frozen := []mapTwin{{plain: map[string]int{}}}
			for round := range 30 {
				// Mostly go on from the newest copy, and sometimes branch from an older one.
				from := len(frozen) - 1
				if random.IntN(5) == 0 {
					from = random.IntN(len(frozen))
				}
				m, owner := frozen[from].copy(), new(cow.Owner)
				for range random.IntN(1000) {
					switch k := key(); random.IntN(3) {
					case 0:
						m.cow.Set(owner, k, round)
						m.plain[k] = round
					case 1:
						*m.cow.Edit(owner, k)++
						m.plain[k]++
					case 2:
						m.cow.Delete(owner, k)
						delete(m.plain, k)
					}
				}
				// Deleting a run of keys empties leaves and branches, and at last the root.
				prefix := key()[:1]
				for k := range m.plain {
					if round%3 == 2 && strings.HasPrefix(k, prefix) || round == 20 {
						m.cow.Delete(owner, k)
						delete(m.plain, k)
					}
				}
				frozen = append(frozen, m)
			}
			for _, m := range frozen {
				m.check(t, key())
			}
		})
	}
}

func (m mapTwin) check(t *testing.T, probe string) {
	t.Helper()
	if m.cow.Len() != len(m.plain) {
		t.Fatalf("Len() = %d, want %d", m.cow.Len(), len(m.plain))
	}
	for i := range 3000 {
		key := strconv.Itoa(i)
		want, has := m.plain[key]
		if got, ok := m.cow.Lookup(key); got != want || ok != has {
			t.Fatalf("Lookup(%q) = %d, %t, want %d, %t", key, got, ok, want, has)
		}
	}
	sorted := slices.Sorted(maps.Keys(m.plain))
	yields := func(name string, entries iter.Seq2[string, int], wanted func(string) bool) {
		var got []string
		for key, value := range entries {
			if got = append(got, key); value != m.plain[key] {
				t.Fatalf("%s gives %q the value %d, want %d", name, key, value, m.plain[key])
			}
		}
		if want := slices.DeleteFunc(slices.Clone(sorted), func(k string) bool { return !wanted(k) }); !slices.Equal(got, want) {
			t.Fatalf("%s at %q yields %q, want %q", name, probe, got, want)
		}
		for range entries {
			break // an iterator that went on would panic
		}
	}
	prefix := probe[:(len(probe)+1)/2]
	yields("All", m.cow.All(), func(string) bool { return true })
	yields("From", m.cow.From(probe), func(k string) bool { return k >= probe })
	yields("WithPrefix", cow.WithPrefix(m.cow, prefix), func(k string) bool { return strings.HasPrefix(k, prefix) })
}
