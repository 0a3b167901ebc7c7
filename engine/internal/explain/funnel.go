package explain

import (
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// Step is one clause of the funnel.
type Step struct {
	Clause
	Remaining int // nodes that pass it and every step before
	Alone     int // nodes that pass it
}

// funnel applies the conditions in kube-scheduler's order. It leaves out those
// that the cluster imposes and no node fails.
func (s *subject) funnel() (steps []Step) {
	considered := s.Plan.Considered()
	left := slices.Clone(considered)
	step := func(clause Clause, fails cluster.NodeSet) {
		left.Subtract(fails)
		if failing := fails.Shared(considered); failing > 0 || clause.Path != "" {
			steps = append(steps, Step{clause, left.Len(), s.Considered - failing})
		}
	}
	terms := termsOf(s.conditions)
	for _, c := range s.conditions {
		switch {
		case c.Term == 0 || len(terms) == 1:
			step(s.clause(c), c.Fails)
		case c == terms[0][0]: // alternatives narrow nothing until all are known
			path := s.pathOf(c)
			if affinity, _, found := strings.Cut(path, "nodeSelectorTerms"); found {
				path = affinity + "nodeSelectorTerms"
			}
			step(s.worded(c.Rule, path, alternatives(terms)), failingAll(terms))
		}
	}
	return steps
}

// termsOf returns the conditions of each term of required node affinity.
func termsOf(conditions []*rules.Condition) (terms [][]*rules.Condition) {
	last := 0
	for _, c := range conditions {
		if c.Term == 0 {
			continue
		}
		if c.Term != last {
			terms, last = append(terms, nil), c.Term
		}
		terms[len(terms)-1] = append(terms[len(terms)-1], c)
	}
	return terms
}

// failingAll returns the nodes that fail every one of some terms.
func failingAll(terms [][]*rules.Condition) (all cluster.NodeSet) {
	for _, term := range terms {
		fails := slices.Clone(term[0].Fails)
		for _, c := range term[1:] {
			fails.Union(c.Fails)
		}
		if all != nil {
			fails.Intersect(all)
		}
		all = fails
	}
	return all
}

func alternatives(terms [][]*rules.Condition) words.Text {
	return words.Join(words.Each(terms, func(term []*rules.Condition) words.Text { return words.List(textsOf(term)) }), ", or ")
}

func textsOf(conditions []*rules.Condition) []words.Text {
	return words.Each(conditions, func(c *rules.Condition) words.Text { return c.Text })
}
