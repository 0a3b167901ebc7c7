package traffic

import (
	"slices"
	"testing"
)

func confined(name string) Caller { return Caller{name, func() bool { return true }} }

func TestWhatGreedyCallersGet(t *testing.T) {
	admin, shim := Caller{Name: "admin"}, Caller{Name: "shim"}
	for name, c := range map[string]struct {
		callers []Caller
		want    []int
	}{
		"without access control":          {[]Caller{{}}, []int{16}},
		"each takes half of what is left": {[]Caller{admin, shim, {Name: "third"}}, []int{8, 4, 2}},
		"tenants leave a quarter": {
			[]Caller{confined("a"), confined("b"), confined("c"), confined("d"), confined("e"), admin, shim}, []int{6, 3, 2, 1, 0, 2, 1},
		},
	} {
		var got []int
		heavy := New(Budget{}).heavy
		for _, who := range c.callers {
			taken := 0
			for heavy.enter(who) == nil {
				taken++
			}
			got = append(got, taken)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
