package generate

import "math/rand/v2"

// theme is a family of rules. A case plays only a few, and those often: with all
// of them at once, the first filters would hide the rest.
type theme int

const (
	taints theme = iota
	nodeAffinity
	ports
	oddResources
	images
	spread
	controllers
	podAffinity
	claims
	disks
	features
	priorities
	nominations
	themeCount
)

type dice struct {
	*rand.Rand
	playing [themeCount]bool
}

func newDice(seed uint64) *dice {
	d := &dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	share := pick(d, 25, 40, 70)
	for t := range themeCount {
		d.playing[t] = d.percent(share)
	}
	return d
}

func (d *dice) percent(chance int) bool { return d.IntN(100) < chance }

// plays is percent for a theme that the case plays, and otherwise false.
func (d *dice) plays(t theme, chance int) bool { return d.playing[t] && d.percent(chance) }

// between includes both ends.
func (d *dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d *dice, options ...T) T { return options[d.IntN(len(options))] }

// some returns between one and most of the options, each at most once.
func some[T any](d *dice, most int, options ...T) []T {
	chosen := make([]T, d.between(1, min(most, len(options))))
	for i, j := range d.Perm(len(options))[:len(chosen)] {
		chosen[i] = options[j]
	}
	return chosen
}

// several returns between one and most results of roll.
func several[T any](d *dice, most int, roll func() T) []T {
	results := make([]T, d.between(1, most))
	for i := range results {
		results[i] = roll()
	}
	return results
}

// maybe returns nil or one of the options.
func maybe[T any](d *dice, chance int, options ...T) *T {
	if !d.percent(chance) {
		return nil
	}
	return new(pick(d, options...))
}
