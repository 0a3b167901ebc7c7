package provision

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
)

// template is a kind of node that a plan may add.
type template struct {
	*nodetemplate.Template
	offer *supply.Offer
	price float64
	free  map[corev1.ResourceName]int64 // net of daemons
	// flexible is false if filling it would leave its pool's minValues too little choice.
	flexible bool
}

// manyTemplates is as many of the pools' offers as are worth searching.
const manyTemplates = 120

// readTemplates opens the market for the pods that are left, and keeps the offers that may be worth buying.
func (p *planner) readTemplates(from supply.Sources, left []*class) (err error) {
	if p.market, err = supply.Open(p.ctx, p.base, from, words.Each(left, (*class).want)); err != nil {
		return err
	}
	var lists [][]*supply.Offer
	demand, total := demandOf(left), 0
	for _, shelf := range p.market.Shelves {
		lists = append(lists, p.unbeaten(shelf, demand))
		total += len(lists[len(lists)-1])
	}
	for _, offers := range lists {
		if total > manyTemplates {
			offers = thinned(offers, math.Sqrt(float64(total)/manyTemplates))
		}
		for _, o := range offers {
			if err := cmp.Or(pace.Yield(p.ctx), p.base.Afford(len(p.templates)*pace.TemplateBytes)); err != nil {
				return err
			}
			p.templates = append(p.templates, &template{p.market.Template(o), o, o.Price, p.market.Free(o), isFlexible(o)})
		}
	}
	p.useful = make([]bool, len(p.templates))
	return nil
}

func isFlexible(o *supply.Offer) bool {
	if o.Copies() || !o.Pool.HasMinValues() {
		return true
	}
	load := slices.Clone(o.Room)
	load[0] = 0 // few nodes are filled by the number of their pods
	return o.Pool.Flexible(supply.Holding([]*supply.Shelf{o.Shelf}, o.Pool, load))
}

// unbeaten leaves out each offer that another is at least as large as, for no more. A smaller
// one still has its use where a limit is near, or under minValues.
func (p *planner) unbeaten(shelf *supply.Shelf, demand map[corev1.ResourceName]int64) (kept []*supply.Offer) {
	for _, o := range shelf.Offers {
		beats := func(other *supply.Offer) bool {
			return other.Holds(o.Room) && (slices.Equal(o.Room, other.Room) || !shelf.Pool.HasMinValues() && !p.isNearLimit(other, demand))
		}
		if p.market.Allowance.Affords(o) > 0 && !slices.ContainsFunc(kept, beats) {
			kept = append(kept, o)
		}
	}
	return kept
}

// isNearLimit reports whether an offer's pool could not buy several times what all the pods need of it.
func (p *planner) isNearLimit(o *supply.Offer, demand map[corev1.ResourceName]int64) bool {
	needed := float64(len(p.pods)) // one each, at worst
	if float64(p.market.Allowance.Affords(o)) >= needed {
		return false
	}
	needed = 1
	for d, name := range p.market.Dimensions[1:] {
		needed = max(needed, float64(demand[name])/float64(max(o.Room[d+1], 1)))
	}
	return float64(p.market.Allowance.Affords(o)) < 8*needed
}

// thinned keeps, of offers whose sizes are alike, the one that gives the most for its price. The
// coarser it is, the more count as alike. The cheapest and the largest always stay.
func thinned(offers []*supply.Offer, coarseness float64) []*supply.Offer {
	if len(offers) == 0 {
		return nil
	}
	step, best, kept := 0.2*coarseness, map[string]*supply.Offer{}, map[*supply.Offer]bool{offers[0]: true}
	for _, o := range offers {
		sizes := words.Each(o.Room[1:], func(room int64) float64 { return math.Ceil(math.Log1p(float64(room)) / step) })
		if class := fmt.Sprint(sizes); best[class] == nil || o.Price*best[class].Size() < best[class].Price*o.Size() {
			best[class] = o
		}
	}
	for _, o := range best {
		kept[o] = true
	}
	for d := range offers[0].Room {
		kept[slices.MaxFunc(offers, func(a, b *supply.Offer) int {
			return cmp.Or(cmp.Compare(a.Room[d], b.Room[d]), cmp.Compare(a.Size(), b.Size()))
		})] = true
	}
	return slices.DeleteFunc(offers, func(o *supply.Offer) bool { return !kept[o] })
}

// left returns what is left of the pools' limits with some nodes added.
func (p *planner) left(counts []int) supply.Allowance {
	allowance := p.market.Allowance.Clone()
	for i, count := range counts {
		if count > 0 {
			allowance.Take(p.templates[i].offer, count)
		}
	}
	return allowance
}

// more returns how many more of a template there may be.
func (p *planner) more(i int, counts []int, left supply.Allowance) int {
	return min(p.templates[i].offer.Most-counts[i], left.Affords(p.templates[i].offer))
}

// mayClaim reports whether a pod by itself leaves a pool the choice that its minValues ask for.
func (p *planner) mayClaim(w supply.Want, pool *supply.Pool) bool {
	return pool.Flexible(supply.Holding(p.market.Welcoming(w, supply.Alone), pool, p.market.SizeOf(w)))
}

// heed takes from a class the templates that their pools' rules deny it: under minValues, and
// then all but those of the heaviest pools.
func (p *planner) heed(c *class) {
	drop := func(test func(*template) bool) {
		for i, t := range p.templates {
			c.fits[i] = c.fits[i] && !test(t)
		}
	}
	some := func(test func(*template) bool) bool {
		for i, t := range p.templates {
			if c.fits[i] && test(t) {
				return true
			}
		}
		return false
	}
	for _, pool := range p.market.Pools {
		own := func(t *template) bool { return t.offer.Pool == pool && !t.offer.Copies() }
		switch {
		case !pool.HasMinValues() || !some(own):
		case !p.mayClaim(c.want(), pool):
			drop(own)
		case some(func(t *template) bool { return own(t) && t.flexible }):
			drop(func(t *template) bool { return own(t) && !t.flexible })
		default: // each pod claims a node by itself, and gets the cheapest
			seen := map[*supply.Shelf]bool{}
			for i, t := range p.templates {
				if c.fits[i] && own(t) {
					c.fits[i], seen[t.offer.Shelf] = !seen[t.offer.Shelf], true
				}
			}
		}
	}
	for _, pool := range p.market.Pools { // from the heaviest
		if pool.Weight > 0 && some(func(t *template) bool { return t.offer.Pool == pool }) {
			drop(func(t *template) bool { return t.offer.Pool.Weight < pool.Weight })
			break
		}
	}
	for i, fits := range c.fits {
		p.useful[i] = p.useful[i] || fits
	}
}
