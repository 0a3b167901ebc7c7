package parallel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/parallel"
)

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		visits := make([]int, n)
		err := parallel.Each(n, func(i int) error { visits[i]++; return nil })
		if err != nil || !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("Each(%d) = %v, with visits %v", n, err, visits)
		}
	}
}

func TestEachReturnsTheLowestFailure(t *testing.T) {
	for range 100 {
		err := parallel.Each(100, func(i int) error {
			if i >= 40 {
				return fmt.Errorf("index %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "index 40" {
			t.Fatalf("got %v, want index 40", err)
		}
	}
}

func TestEachPanicsInItsCaller(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "broken invariant") || !strings.Contains(got, "parallel_test.go") {
			t.Errorf("recovered %q, want the cause and where it arose", got)
		}
	}()
	_ = parallel.Each(10, func(int) error { panic("broken invariant") })
}
