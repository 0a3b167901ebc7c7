package provision

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/words"
)

// trim looks for a cheaper set that places as many pods, trying the largest saving
// first, and starting over whenever one works.
func (p *planner) trim(best, first *trial) (*trial, error) {
	var demand map[corev1.ResourceName]int64
	if len(best.failures) == len(first.failures)-podsIn(first.left) { // all must be placed
		demand = demandOf(first.left)
	}
	tried := map[string]bool{}
	for improved := true; improved && !p.spent(); {
		improved = false
		for _, counts := range p.cheaper(best.counts, demand) {
			key := fmt.Sprint(counts)
			if tried[key] {
				continue
			}
			tried[key] = true
			if p.spent() {
				return best, nil
			}
			t, err := p.try(counts)
			if err != nil {
				return nil, err
			}
			improved = t.leavesAtMost(len(best.failures))
			if improved {
				best = t
				break
			}
		}
	}
	return best, nil
}

// spent reports, and notes, that another trial would pass the bound.
func (p *planner) spent() bool {
	if p.work+len(p.pods) <= maxWork {
		return false
	}
	p.limit(words.Say("the search for a cheaper plan stopped at its bound of %d placements", maxWork))
	return true
}

func podsIn(classes []*class) (pods int) {
	for _, c := range classes {
		pods += c.count
	}
	return pods
}

func demandOf(classes []*class) map[corev1.ResourceName]int64 {
	demand := map[corev1.ResourceName]int64{}
	for _, c := range classes {
		for _, request := range c.shape.Requests {
			if !c.profile.Ignores(request.Name) {
				demand[request.Name] += int64(c.count) * request.Value
			}
		}
	}
	return demand
}

// swap is some nodes of one or two templates. An index of -1 is none.
type swap struct {
	a, b  int
	times int // of a
}

// cheaper returns the sets near counts that cost less and are large enough in
// total, cheapest first: some nodes fewer, with up to two others in their place.
func (p *planner) cheaper(counts []int, demand map[corev1.ResourceName]int64) (sets [][]int) {
	var used, usable []int
	for i, count := range counts {
		if count > 0 {
			used = append(used, i)
		}
		if p.useful[i] {
			usable = append(usable, i)
		}
	}
	const few = 20 // pairs of more templates than this are too many
	drops, adds := swapsOf(used, len(used) <= few), append(swapsOf(usable, len(usable) <= few), swap{-1, -1, 0})
	for _, i := range used {
		for times := 3; times <= counts[i]; times += (times + 1) / 2 {
			drops = append(drops, swap{i, -1, times})
		}
	}
	total := func(s swap, value func(*template) float64) (sum float64) {
		if s.a >= 0 {
			sum = float64(s.times) * value(p.templates[s.a])
		}
		if s.b >= 0 {
			sum += value(p.templates[s.b])
		}
		return sum
	}
	price := func(t *template) float64 { return t.price }
	slack := map[corev1.ResourceName]float64{}
	for name, needed := range demand {
		for _, i := range used {
			slack[name] += float64(counts[i]) * float64(max(p.templates[i].free[name], 0))
		}
		slack[name] -= float64(needed)
	}

	type move struct {
		drop, add swap
		saving    float64
	}
	var moves []move
	for _, drop := range drops {
		if pace.Yield(p.ctx) != nil {
			return nil
		}
		for _, add := range adds {
			saving := total(drop, price) - total(add, price)
			enough := (saving > 1e-9 || saving == 0 && add.a < 0) && p.keepsWeight(drop, add)
			for name, spare := range slack {
				room := func(t *template) float64 { return float64(max(t.free[name], 0)) }
				enough = enough && spare+total(add, room) >= total(drop, room)
			}
			if enough {
				moves = append(moves, move{drop, add, saving})
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(b.saving, a.saving) })
	for _, m := range moves[:min(len(moves), maxWork/10)] {
		set := slices.Clone(counts)
		if m.drop.applyTo(set, -1, p.templates) && m.add.applyTo(set, 1, p.templates) && !p.left(set).Overdrawn(p.market.Allowance) {
			sets = append(sets, set)
		}
	}
	return sets
}

// keepsWeight is false of a move to a lighter pool, which only a heavier one's limit can justify.
func (p *planner) keepsWeight(drop, add swap) bool {
	for _, from := range [...]int{drop.a, drop.b} {
		for _, to := range [...]int{add.a, add.b} {
			if from >= 0 && to >= 0 && p.templates[to].offer.Pool.Weight < p.templates[from].offer.Pool.Weight {
				return false
			}
		}
	}
	return true
}

func swapsOf(templates []int, pairs bool) (swaps []swap) {
	for i, a := range templates {
		swaps = append(swaps, swap{a, -1, 1}, swap{a, -1, 2})
		for j := i + 1; pairs && j < len(templates); j++ {
			swaps = append(swaps, swap{a, templates[j], 1})
		}
	}
	return swaps
}

// applyTo reports whether the counts stay within their bounds.
func (s swap) applyTo(counts []int, sign int, templates []*template) bool {
	change := func(i, by int) bool {
		if i < 0 {
			return true
		}
		counts[i] += by
		return counts[i] >= 0 && counts[i] <= templates[i].offer.Most
	}
	return change(s.a, sign*s.times) && change(s.b, sign)
}
