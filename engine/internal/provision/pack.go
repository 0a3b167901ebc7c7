package provision

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/pace"
)

// item is a class as the packing sees it.
type item struct {
	class
	size []int64 // by dimension
	// worth is what one pod costs at best: its share of the node that suits it most.
	worth float64
}

// bin is a template as the packing sees it.
type bin struct {
	index int
	free  []int64
	// yield is the worth that a node holds for its price. As pods are packed it
	// can only fall, so an old value is an upper bound.
	yield float64
}

type packing struct {
	items    []*item // in the order to pack them
	smallest []int64
	left     []int64
	taken    []int          // by item, in the last fill
	kin      map[string]int // likewise, by kin
}

// pack returns counts with enough more nodes for the classes, each time choosing
// the template that holds the most worth for its price. It packs loosely if any
// classes have been crowded out of a tight packing.
func (p *planner) pack(classes []*class, counts []int, crowded []*class) []int {
	counts = slices.Clone(counts)
	k, bins := p.newPacking(classes)
	if len(crowded) > 0 {
		p.loosen(k, bins, crowded)
	}
	total, left := 0, p.left(counts)
	for _, count := range counts {
		total += count
	}
	refresh := func(b *bin) { b.yield = k.fill(b) / max(p.templates[b.index].price, 1e-9) }
	for _, b := range bins {
		refresh(b)
	}
	for total < MaxNodes && pace.Yield(p.ctx) == nil {
		// Only the leaders are worth looking at again.
		const leaders = 6
		bins = slices.DeleteFunc(bins, func(b *bin) bool { return b.yield == 0 || p.more(b.index, counts, left) <= 0 })
		if len(bins) == 0 {
			break
		}
		slices.SortStableFunc(bins, func(a, b *bin) int { return cmp.Compare(b.yield, a.yield) })
		best := bins[0]
		for i, b := range bins {
			if i > 0 && (b.yield <= best.yield || i >= leaders && len(k.items) > 100) {
				break
			}
			if refresh(b); b.yield > best.yield {
				best = b
			}
		}
		if k.fill(best) > 0 {
			times := k.take(min(p.more(best.index, counts, left), MaxNodes-total))
			left.Take(p.templates[best.index].offer, times)
			counts[best.index], total = counts[best.index]+times, total+times
		}
	}
	return counts
}

func (p *planner) newPacking(classes []*class) (k *packing, bins []*bin) {
	dimensions := []corev1.ResourceName{corev1.ResourcePods}
	for _, c := range classes {
		for _, request := range slices.Concat(c.shape.Requests, c.devices) {
			if request.Value > 0 && !slices.Contains(dimensions, request.Name) && !c.profile.Ignores(request.Name) {
				dimensions = append(dimensions, request.Name)
			}
		}
	}
	for i, t := range p.templates {
		b := &bin{index: i}
		for _, name := range dimensions {
			b.free = append(b.free, max(t.free[name], 0))
		}
		bins = append(bins, b)
	}
	k = &packing{kin: map[string]int{}, smallest: slices.Repeat([]int64{math.MaxInt64}, len(dimensions)), left: make([]int64, len(dimensions))}
	for _, c := range classes {
		it := &item{class: *c, size: []int64{1}}
		for _, name := range dimensions[1:] {
			it.size = append(it.size, c.shape.Requests.Of(name)+c.devices.Of(name))
		}
		it.worth = p.worthOf(it, bins)
		if c.count == 0 || math.IsInf(it.worth, 1) {
			continue
		}
		for d, size := range it.size {
			k.smallest[d] = min(k.smallest[d], size)
		}
		k.items = append(k.items, it)
	}
	// Pods that keep apart go first: any that are left over need a node each.
	slices.SortStableFunc(k.items, func(a, b *item) int { return cmp.Or(cmp.Compare(a.perNode, b.perNode), cmp.Compare(b.worth, a.worth)) })
	return k, bins
}

func (p *planner) worthOf(it *item, bins []*bin) float64 {
	worth := math.Inf(1)
	for i, b := range bins {
		if !it.fits[i] {
			continue
		}
		if n := it.fitting(b.free); n > 0 {
			worth = min(worth, max(p.templates[i].price, 1e-9)/float64(n))
		}
	}
	return worth
}

// loosen allows for a scheduler that fills all nodes evenly, with pods as they come.
// A pod that comes late needs every node to be one that it can use, where that costs
// little more, and to have room to spare, which large nodes afford best.
func (p *planner) loosen(k *packing, bins []*bin, crowded []*class) {
	const premium, heeded = 1.3, 4
	slices.SortStableFunc(crowded, func(a, b *class) int { return b.count - a.count })
	for _, it := range k.items {
		for _, c := range crowded[:min(len(crowded), heeded)] {
			shared := *it
			shared.fits = make([]bool, len(bins))
			for i := range bins {
				shared.fits[i] = it.fits[i] && c.fits[i]
			}
			if p.worthOf(&shared, bins) <= premium*it.worth {
				it.fits = shared.fits
			}
		}
	}
	for _, b := range bins {
		for d, room := range b.free {
			smallest, largest := room, int64(0)
			for _, it := range k.items {
				if size := it.size[d]; it.fits[b.index] && size > 0 && size <= room {
					smallest, largest = min(smallest, size), max(largest, size)
				}
			}
			b.free[d] = max(room-max(largest-smallest, 0), largest)
		}
	}
}

// fitting returns how many would fit in some room, were there no end to them
// and no rule to keep them apart.
func (it *item) fitting(room []int64) int {
	for d, size := range it.size {
		if size > room[d] {
			return 0
		}
	}
	n := int64(math.MaxInt32)
	for d, size := range it.size {
		if size > 0 {
			n = min(n, room[d]/size)
		}
	}
	return int(n)
}

// fill packs one node, first fit, and returns the worth that it holds.
func (k *packing) fill(b *bin) (worth float64) {
	copy(k.left, b.free)
	k.taken = k.taken[:0]
	clear(k.kin)
	for _, it := range k.items {
		n := 0
		if it.fits[b.index] {
			n = min(it.fitting(k.left), it.count)
		}
		if n > 0 && it.kin != "" {
			n = max(min(n, it.perNode-k.kin[it.kin]), 0)
			k.kin[it.kin] += n
		}
		k.taken = append(k.taken, n)
		if n == 0 {
			continue
		}
		worth += float64(n) * it.worth
		full := false
		for d, size := range it.size {
			k.left[d] -= int64(n) * size
			full = full || k.left[d] < k.smallest[d]
		}
		if full {
			break
		}
	}
	return worth
}

// take repeats the last fill as often as there are pods for it, up to most times.
func (k *packing) take(most int) (times int) {
	times = most
	for i, n := range k.taken {
		if n > 0 {
			times = min(times, k.items[i].count/n)
		}
	}
	for i, n := range k.taken {
		k.items[i].count -= n * times
	}
	k.items = slices.DeleteFunc(k.items, func(it *item) bool { return it.count == 0 })
	return times
}
