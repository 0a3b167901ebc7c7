package explain

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// Conflict is a set of clauses that no node satisfies together, while dropping
// any one leaves a node. Clauses of different node affinity terms are alternatives.
type Conflict struct {
	Clauses []Clause
	// Contradiction says that no labels at all could satisfy them.
	Contradiction bool
}

// There can be exponentially many conflicts. The search stops at this many, or
// after looking at this many subsets.
const (
	maxConflicts = 5
	maxSubsets   = 100
)

// conflicts finds one conflict by dropping every condition that it can. Its cause is the
// part that fails where the pod is meant to go: the rest only says why not elsewhere. A
// conflict with another cause must lack some of that part, so it looks again without each.
func (s *subject) conflicts() (conflicts []Conflict, limits []string) {
	f := formula{considered: s.Plan.Considered(), terms: len(termsOf(s.conditions))}
	all := slices.DeleteFunc(withoutEchoes(s.conditions), func(c *rules.Condition) bool { return !c.Fails.Meets(f.considered) })
	meant := Meant(s.misses)
	causeOf := func(conflict []*rules.Condition) []*rules.Condition {
		return slices.DeleteFunc(slices.Clone(conflict), func(c *rules.Condition) bool { return len(meant) > 0 && !failsAny(c, meant) })
	}
	// Dropping the mildest first keeps the few that do the most.
	slices.SortStableFunc(all, func(a, b *rules.Condition) int { return a.Fails.Shared(f.considered) - b.Fails.Shared(f.considered) })

	var found, causes [][]*rules.Condition
	queue := [][]*rules.Condition{nil} // each: the conditions to go without
	for looked := 0; len(queue) > 0; looked++ {
		if looked == maxSubsets {
			limits = []string{words.Say("the search for conflicts stopped after %d subsets of clauses", maxSubsets).String()}
			break
		}
		banned := func(c *rules.Condition) bool { return slices.Contains(queue[0], c) }
		next := slices.IndexFunc(causes, func(conflict []*rules.Condition) bool { return !slices.ContainsFunc(conflict, banned) })
		if rest := slices.DeleteFunc(slices.Clone(all), banned); next < 0 && !f.satisfiable(rest) {
			next = len(found)
			if next == maxConflicts {
				limits = []string{words.Say("there are more than the %d conflicts listed", maxConflicts).String()}
				break
			}
			found = append(found, f.shrink(rest))
			causes = append(causes, causeOf(found[next]))
		}
		for i := 0; next >= 0 && i < len(causes[next]); i++ {
			queue = append(queue, append(slices.Clip(queue[0]), causes[next][i]))
		}
		queue = queue[1:]
	}

	for i, conditions := range found {
		if slices.ContainsFunc(causes[i+1:], func(later []*rules.Condition) bool { return isSubset(later, causes[i]) }) {
			continue
		}
		slices.SortFunc(conditions, func(a, b *rules.Condition) int {
			return cmp.Compare(slices.Index(s.conditions, a), slices.Index(s.conditions, b))
		})
		conflict := Conflict{Contradiction: Contradictory(conditions)}
		for _, c := range conditions {
			conflict.Clauses = append(conflict.Clauses, s.clause(c))
		}
		conflicts = append(conflicts, conflict)
	}
	slices.SortStableFunc(conflicts, func(a, b Conflict) int { return cmp.Or(len(a.Clauses)-len(b.Clauses), b.written()-a.written()) })
	return conflicts, limits
}

func isSubset(some, of []*rules.Condition) bool {
	return !slices.ContainsFunc(some, func(c *rules.Condition) bool { return !slices.Contains(of, c) })
}

// written counts the clauses that the reader can find in the manifest.
func (c Conflict) written() (n int) {
	for _, clause := range c.Clauses {
		if clause.Path != "" {
			n++
		}
	}
	return n
}

// formula judges subsets of a pod's conditions.
type formula struct {
	considered cluster.NodeSet
	terms      int // of its required node affinity
}

// satisfiable reports whether a node passes some conditions. A term with none
// among them holds everywhere, and so then does the affinity as a whole.
func (f formula) satisfiable(conditions []*rules.Condition) bool {
	left := slices.Clone(f.considered)
	var inTerms []*rules.Condition
	for _, c := range conditions {
		if c.Term == 0 {
			left.Subtract(c.Fails)
		} else {
			inTerms = append(inTerms, c)
		}
	}
	slices.SortStableFunc(inTerms, func(a, b *rules.Condition) int { return a.Term - b.Term })
	if terms := termsOf(inTerms); len(terms) == f.terms {
		left.Subtract(failingAll(terms))
	}
	return !left.Empty()
}

func (f formula) shrink(conditions []*rules.Condition) []*rules.Condition {
	for i := 0; i < len(conditions); {
		if fewer := slices.Delete(slices.Clone(conditions), i, i+1); f.satisfiable(fewer) {
			i++
		} else {
			conditions = fewer
		}
	}
	return conditions
}
