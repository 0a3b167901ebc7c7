package fixes

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/words"
)

// CostClass is how much a fix gives up. The values are those of the API, which describes them.
type CostClass int

// The classes, from the least. They are the one rule by which fixes are ranked.
const (
	Nothing CostClass = iota + 1
	Little
	Money
	Margin
	Need
	Data
)

// price is what an edit gives up.
type price struct {
	class CostClass
	what  words.Text
}

// priceOf is what an edit of some kind costs, unless it says otherwise.
func priceOf(kind Kind) price {
	switch kind {
	case AddNode:
		return price{Money, words.Say("the price of the added capacity")}
	case RaiseQuota:
		return price{Money, words.Say("the namespace may take more of the cluster")}
	case Prefer, RaiseMaxSkew:
		return price{Margin, words.Say("the rule no longer always holds")}
	case LowerRequest, Reconfigure:
		return price{Margin, words.Say("it must do with less")}
	}
	return price{Little, words.Say("the work of making the change")}
}

// costs says what an edit gives up. It passes a nil one on.
func (e *edit) costs(class CostClass, what words.Text) *edit {
	if e != nil {
		e.price = price{class, what}
	}
	return e
}

// corrects marks an edit as giving the user what they meant.
func (e *edit) corrects() *edit {
	return e.costs(Nothing, words.Say("none, if that is what was meant"))
}

// crossing marks an edit as crossing a boundary, which is to give up a need.
func (e *edit) crossing(boundary words.Text) *edit {
	if !boundary.Empty() {
		e.isolation, e.class = boundary, max(e.class, Need)
	}
	return e
}

// ifAllElseFails keeps an edit for when there is no other fix.
func (e *edit) ifAllElseFails() *edit {
	if e != nil {
		e.desperate = true
	}
	return e
}

// class is that of the gravest edit.
func (d draft) class() (class CostClass) {
	for _, e := range d {
		class = max(class, e.class)
	}
	return class
}

// corrects reports whether a part of a draft gives up nothing: the pod was not as it was meant to be, or need only wait.
func (d draft) corrects() bool {
	return slices.ContainsFunc(d, func(e *edit) bool { return e.class == Nothing })
}

func (d draft) desperate() bool {
	return slices.ContainsFunc(d, func(e *edit) bool { return e.desperate })
}

// cost lists what a draft gives up, the gravest first.
func (d draft) cost() words.Text {
	edits := d.distinct()
	slices.SortStableFunc(edits, func(a, b *edit) int { return int(b.class - a.class) })
	var parts []words.Text
	for i, e := range edits {
		if i == 0 || e.class > Nothing {
			parts = append(parts, e.what)
		}
	}
	return words.Join(words.Compact(parts), "; ")
}

// compare puts first the draft that gives up less, then the shorter, then the gentler.
func (d draft) compare(other draft) int {
	total := func(d draft) (classes CostClass, weight float64) {
		for _, e := range d {
			classes, weight = classes+e.class, weight+e.weight
		}
		return classes, weight
	}
	if by := cmp.Or(int(d.class()-other.class()), len(d.distinct())-len(other.distinct())); by != 0 {
		return by
	}
	classes, weight := total(d)
	otherClasses, otherWeight := total(other)
	return cmp.Or(int(classes-otherClasses), cmp.Compare(weight, otherWeight))
}

// compareToTry is compare, with what is desperate after all the rest.
func (d draft) compareToTry(other draft) int {
	switch own := d.desperate(); {
	case own == other.desperate():
		return d.compare(other)
	case own:
		return 1
	}
	return -1
}
