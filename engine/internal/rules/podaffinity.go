package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// ownTerms returns the pod's terms as kube-scheduler reads them while it places it.
func (p *Plan) ownTerms() []*cluster.Term {
	if p.version.Has(versions.ExactNamespaceSelectors) {
		return p.shape.Terms
	}
	terms := slices.Clone(p.shape.Terms)
	for i, term := range terms {
		if term.NamespaceSelector.Matches(nil) {
			terms[i] = new(*term)
			terms[i].NamespaceSelector = cluster.Selector{}
		}
	}
	return terms
}

func filterPodAffinity(p *Plan) {
	var attracting, repelling []*cluster.Term
	for _, term := range p.ownTerms() {
		if term.Required && term.Anti {
			repelling = append(repelling, term)
		} else if term.Required {
			attracting = append(attracting, term)
		}
	}
	if len(attracting) > 0 {
		p.requireCompany(attracting)
	}
	for _, term := range repelling {
		p.avoid(term)
	}
	p.respectOthers(len(attracting)+len(repelling) > 0)
}

// requireCompany is the pod's required affinity. Its terms are one check,
// because only a pod that matches them all counts for any of them.
func (p *Plan) requireCompany(terms []*cluster.Term) {
	isCompany := func(shape *cluster.Shape) bool {
		return !slices.ContainsFunc(terms, func(t *cluster.Term) bool { return !t.Selects(p.s, shape) })
	}
	var own []*selection // one for each key
	for _, term := range terms {
		if !slices.ContainsFunc(own, func(s *selection) bool { return s.key == term.TopologyKey }) {
			own = append(own, p.selectedBy(term.TopologyKey, terms...))
		}
	}
	company, ownCompany, allowed := make(censuses, len(own)), isCompany(p.shape), p.newSet()

	c := &Check{Rule: InterPodAffinity, Reason: words.Say("node(s) didn't match pod affinity rules"), Fails: p.newSet()}
	c.refresh = func() {
		for i := range own {
			company[i] = &current(p, own[i]).census
		}
		// The first of a group that wants its own company may go anywhere.
		pioneer := ownCompany && !slices.ContainsFunc(company, func(c *census) bool { return c.total > 0 })
		copy(c.Fails, p.all)
		for _, census := range company {
			clear(allowed)
			census.cover(allowed)
			if pioneer {
				census.topology.Nodes.AddTo(allowed)
			}
			c.Fails.Intersect(allowed)
		}
		c.Fails.Invert(p.all)
	}
	c.describe = func() []Condition { return only(p.describeCompany(terms, company)) }
	c.incurable = func() cluster.NodeSet { return p.all }
	c.try = func(n cluster.NodeID) trial {
		t := &companyTrial{isCompany: isCompany, ownCompany: ownCompany, nearby: math.MaxInt32}
		for _, census := range company {
			if census.domainOf(n) == cluster.NoDomain {
				return settled(false)
			}
			t.nearby = min(t.nearby, census.at(n))
			t.anywhere = max(t.anywhere, census.total)
		}
		return t
	}
	p.add(c)
}

func (p *Plan) describeCompany(terms []*cluster.Term, company censuses) Condition {
	var selectors, keys []words.Text
	for _, term := range terms {
		selectors, keys = append(selectors, term.Selector.Words()), append(keys, words.Say("%s", words.Key(term.TopologyKey)))
	}
	wanted := words.Say("pod with %s", words.Join(words.Compact(selectors), " and also "))
	return Condition{
		Path:  "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
		Text:  words.Say("a %s in its %s", wanted, words.Join(words.Compact(keys), " and ")),
		Cause: PodAffinity{},
		Fact: func(n cluster.NodeID) words.Text {
			census := company[max(slices.IndexFunc(company, func(c *census) bool { return c.at(n) == 0 }), 0)]
			switch value, labelled := p.s.Node(n).Labels[census.key]; {
			case !labelled:
				return words.Say("has no label %s", words.Key(census.key))
			case census.total > 0:
				return words.Say("no %s runs in %s", wanted, words.Label(census.key, value))
			case len(terms) > 1:
				return words.Say("no %s runs anywhere, and one pod must match all the terms", wanted)
			}
			return words.Say("no %s runs anywhere", wanted)
		},
	}
}

// companyTrial matters because evicting the pod's only company undoes a fit.
type companyTrial struct {
	isCompany        func(*cluster.Shape) bool
	ownCompany       bool
	nearby, anywhere int64
}

func (t *companyTrial) move(pod *cluster.Pod, by int64) {
	if t.isCompany(pod.Shape) {
		t.nearby, t.anywhere = t.nearby+by, t.anywhere+by
	}
}

func (t *companyTrial) passes() bool { return t.nearby > 0 || t.anywhere == 0 && t.ownCompany }

// avoid is one term of the pod's required anti-affinity.
func (p *Plan) avoid(term *cluster.Term) {
	own := p.selectedBy(term.TopologyKey, term)
	avoided := own
	c := &Check{Rule: InterPodAffinity, Reason: words.Say("node(s) didn't match pod anti-affinity rules"), Fails: p.newSet()}
	c.refresh = func() {
		avoided = current(p, own)
		clear(c.Fails)
		avoided.cover(c.Fails)
	}
	c.describe = func() []Condition {
		neighbours := func(n cluster.NodeID) []*cluster.Pod {
			if t := avoided.topology; t.Members(t.Of(n)).Len() == 1 { // its own pods are fewer than all that match
				return p.clashing(func(shape *cluster.Shape) bool { return term.Selects(p.s, shape) })(n)
			}
			return slices.DeleteFunc(p.podsOf(p.s.Find(&own.query), avoided.beside(n)), func(pod *cluster.Pod) bool { return !term.Selects(p.s, pod.Shape) })
		}
		return only(Condition{
			Path:  fmt.Sprintf("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[%d]", term.Index),
			Text:  words.Say("no pod with %s in its %s", term.Selector, words.Key(term.TopologyKey)),
			Cause: PodAntiAffinity{term.Index, term.TopologyKey}, Blockers: neighbours,
			Fact: func(n cluster.NodeID) words.Text {
				return words.Say("%s has %s", words.Label(term.TopologyKey, p.s.Node(n).Labels[term.TopologyKey]), listPods(neighbours(n)))
			},
		})
	}
	c.try = func(n cluster.NodeID) trial {
		d := avoided.topology.Of(n)
		return &slack{-avoided.at(n), func(pod *cluster.Pod) int64 {
			return oneIf(d != cluster.NoDomain && term.Selects(p.s, pod.Shape))
		}}
	}
	p.add(c)
}

// respectOthers is the required anti-affinity of running pods towards this one.
func (p *Plan) respectOthers(hasOwnTerms bool) {
	var repellers censuses
	c := &Check{Rule: InterPodAffinity, Reason: words.Say("node(s) didn't satisfy existing pods anti-affinity rules"), Fails: p.newSet()}
	c.refresh = func() {
		repellers = slices.Clip(p.others().repellers)
		clear(c.Fails)
		for _, census := range repellers {
			census.cover(c.Fails)
		}
	}
	c.describe = func() []Condition {
		repelling := func(n cluster.NodeID) (pods []*cluster.Pod) {
			for term := range p.s.TermsSelecting(p.shape) {
				if term.Required && term.Anti {
					pods = append(pods, p.podsOf(slices.Values([]*cluster.Shape{term.Owner}), repellers.of(p.s, term.TopologyKey).beside(n))...)
				}
			}
			return byPath(pods)
		}
		var cause Repelled
		for _, census := range repellers {
			if census.total > 0 {
				cause.Keys = append(cause.Keys, census.key)
			}
		}
		slices.Sort(cause.Keys)
		return only(Condition{Text: words.Say("no pod nearby whose anti-affinity repels this one"), Cause: cause, Blockers: repelling, Fact: func(n cluster.NodeID) words.Text {
			return words.Say("the anti-affinity of %s repels it", listPods(repelling(n)))
		}})
	}
	c.try = func(n cluster.NodeID) trial {
		t := &slack{weigh: func(pod *cluster.Pod) (repelling int64) {
			for _, term := range pod.Terms {
				_, inDomain := p.s.Node(n).Labels[term.TopologyKey]
				repelling += oneIf(term.Required && term.Anti && inDomain && term.Selects(p.s, p.shape))
			}
			return repelling
		}}
		inPlay := hasOwnTerms
		for _, census := range repellers {
			t.left -= census.at(n)
			inPlay = inPlay || census.total > 0
		}
		if !inPlay { // kube-scheduler skips the rule, and so overlooks a nominated pod's terms
			return settled(true)
		}
		return t
	}
	p.add(c)
}
