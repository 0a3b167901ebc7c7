package collector

import (
	"runtime/debug"
	"testing"
)

func TestTheLatestWishCountsAndTheUsualPaceReturns(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	expect := func(want int) {
		t.Helper()
		if got := debug.SetGCPercent(want); got != want {
			t.Fatalf("the pace is %d, want %d", got, want)
		}
	}
	first, second, third := Pace(400), Pace(50), Pace(200)
	expect(200)
	first()
	expect(200)
	third()
	expect(50)
	second()
	expect(77)

	t.Setenv("GOGC", "77")
	defer Pace(400)()
	expect(77)
}
