package provision

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/words"
)

// line is one way of adding nodes, round by round.
type line struct {
	next      []int  // the counts to try
	last      *trial // the round before
	round     int
	fewest    int // failures in any round
	fruitless int // rounds since then
}

// grow adds nodes for the pods that are left, until that stops helping. It starts
// from a tight packing and, if the scheduler does not follow that, from a loose one
// too, and always goes on with whichever is cheaper.
func (p *planner) grow(first *trial) (*trial, error) {
	const patience = 3 // spread may need nodes in each of several zones before any helps
	best, all := first, p.match(first, evenly)
	hopeless := podsIn(first.left) - podsIn(all)
	start := func(crowded []*class) *line {
		return &line{next: p.pack(p.level(all, crowded), first.counts, crowded), last: first, fewest: len(first.failures)}
	}
	for lines := []*line{start(nil)}; len(lines) > 0; {
		slices.SortStableFunc(lines, func(a, b *line) int { return cmp.Compare(p.cost(a.next), p.cost(b.next)) })
		l := lines[0]
		if l.round == maxRounds {
			p.limit(words.Say("adding nodes stopped after %d rounds", maxRounds))
		}
		if l.round == maxRounds || l.fruitless == patience || slices.Equal(l.next, l.last.counts) {
			lines = lines[1:]
			continue
		}
		t, err := p.try(l.next)
		if err != nil {
			return nil, err
		}
		if podsIn(t.left) <= hopeless {
			return p.ease(l.last, t)
		}
		if l.last == first && best == first && len(lines) == 1 && len(t.failures) < len(first.failures) {
			if loose := start(p.match(t, whole)); !slices.Equal(loose.next, l.next) {
				lines = append(lines, loose)
			}
		}
		if len(t.failures) < len(best.failures) {
			best = t
		}
		if l.fruitless++; len(t.failures) < l.fewest {
			l.fewest, l.fruitless = len(t.failures), 0
		}
		l.round++
		classes := p.match(t, asItIs)
		// The scheduler spreads early pods over the new nodes too, so a large
		// batch needs more than the last of its pods take, and trials are dear.
		if len(p.pods) > maxWork/100 {
			for _, c := range classes {
				c.count <<= l.round
			}
		}
		l.next, l.last = p.pack(classes, t.counts, nil), t
	}
	return best, nil
}

// ease looks halfway between too few nodes and enough, since a round may overshoot.
func (p *planner) ease(few, enough *trial) (*trial, error) {
	const steps, near = 2, 1.03
	for range steps {
		counts, odd := slices.Clone(few.counts), 1
		for i := range counts {
			more := enough.counts[i] - counts[i] + odd
			counts[i], odd = counts[i]+more/2, more%2
		}
		if len(few.added) == 0 || p.cost(counts)*near >= p.cost(enough.counts) {
			break
		}
		t, err := p.try(counts)
		switch {
		case err != nil:
			return nil, err
		case t.leavesAtMost(len(enough.failures)):
			enough = t
		default:
			few = t
		}
	}
	return enough, nil
}

// makeWay tries what packing does not see. Nodes that the pods which are left cannot
// use may draw earlier pods off those that they can; and a small node can hold a
// spread back, so that one template by itself does better than a mix.
func (p *planner) makeWay(best *trial) (*trial, error) {
	for i, template := range p.templates {
		if !template.offer.Copies() && !p.useful[i] { // Karpenter starts no node that no waiting pod can use
			continue
		}
		placed := len(p.pods) - len(best.failures)
		one, many, alone := slices.Clone(best.counts), slices.Clone(best.counts), make([]int, len(best.counts))
		one[i], many[i], alone[i] = one[i]+1, many[i]+placed, len(p.pods)
		for _, counts := range [][]int{one, many, alone} {
			if len(best.left) == 0 || placed == 0 {
				return best, nil
			}
			wanted := counts[i]
			counts[i] = 0
			counts[i] = min(wanted, p.more(i, counts, p.left(counts)))
			if slices.Equal(counts, best.counts) {
				continue
			}
			// This also keeps the nodes within MaxNodes.
			if p.work+len(best.added)+2*len(p.pods) > min(maxWork/2, MaxNodes) {
				p.limit(words.Say("not every template was tried as a way to make room for the pods that are left"))
				return best, nil
			}
			t, err := p.try(counts)
			if err != nil {
				return nil, err
			}
			if t.leavesAtMost(len(best.failures) - 1) {
				best, p.useful[i] = t, true
			}
		}
	}
	return best, nil
}
