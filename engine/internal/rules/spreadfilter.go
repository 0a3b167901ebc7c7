package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func filterSpread(p *Plan) {
	const reason = "node(s) didn't match pod topology spread constraints"
	spreads, _ := p.spreads(corev1.DoNotSchedule)
	for _, s := range spreads {
		unlabelled := p.labelled(s.key, corev1.NodeSelectorOpDoesNotExist)
		p.add(&Check{Rule: PodTopologySpread, Reason: words.Say(reason + " (missing required label)"), Fails: unlabelled, describe: func() []Condition {
			label := corev1.NodeSelectorRequirement{Key: s.key, Operator: corev1.NodeSelectorOpExists}
			return only(p.labelCondition(s.path(".topologyKey"), 0, Label{label, FromSpread, s.index}))
		}})

		limit := &skewLimit{spread: s, empty: p.newSet()}
		if s.pods.query.Matches(p.shape) {
			limit.self = 1
		}
		c := &Check{Rule: PodTopologySpread, Reason: words.Say(reason), Fails: p.newSet()}
		c.refresh = func() {
			limit.recount(p)
			clear(c.Fails)
			for level := range s.counted() { // a domain without pods cannot be too full
				if limit.headroom(level.count) < 0 {
					level.nodes.AddTo(c.Fails)
				}
			}
		}
		c.describe = func() []Condition { return only(limit.describe(p)) }
		c.try = func(n cluster.NodeID) trial {
			// As in kube-scheduler, a pod that comes or goes counts even if it is
			// terminating or the selector is empty.
			return &slack{limit.headroom(s.at(n)), func(pod *cluster.Pod) int64 {
				return oneIf(s.nodes.Has(n) && s.pods.query.Matches(pod.Shape))
			}}
		}
		p.add(c)
	}
}

// skewLimit is a hard constraint with what it has counted.
type skewLimit struct {
	*spread
	self   int64    // 1 if the pod counts for its own constraint
	fewest [2]int64 // pods, in the two emptiest domains
	empty  cluster.NodeSet
}

func (l *skewLimit) recount(p *Plan) {
	l.update(p)
	l.fewest = [2]int64{math.MaxInt32, math.MaxInt32}
	domains := 0
	meet := func(count int64) {
		l.fewest = [2]int64{min(l.fewest[0], count), min(l.fewest[1], max(l.fewest[0], count))}
	}
	copy(l.empty, l.nodes)
	for level := range l.counted() {
		for range min(level.domains, len(l.fewest)) {
			meet(level.count)
		}
		domains += level.domains
		level.nodes.RemoveFrom(l.empty)
	}
	// Of the domains that have no pods, two are enough to know.
	for range len(l.fewest) {
		for n := range l.empty.All() {
			meet(0)
			domains++
			l.topology.Members(l.topology.Of(n)).RemoveFrom(l.empty)
			break
		}
	}
	if domains < l.minDomains { // the missing domains are as good as empty
		l.fewest = [2]int64{}
	}
}

// headroom returns how many more pods a domain that has some could hold, and still take this one.
func (l *skewLimit) headroom(count int64) int64 {
	fewestElsewhere := l.fewest[oneIf(count == l.fewest[0])]
	return fewestElsewhere + l.maxSkew - count - l.self
}

func (s *spread) path(field string) string {
	if s.index < 0 {
		return ""
	}
	return fmt.Sprintf("spec.topologySpreadConstraints[%d]%s", s.index, field)
}

func (l *skewLimit) describe(p *Plan) Condition {
	excess := func(n cluster.NodeID) int64 { return -l.headroom(l.at(n)) }
	counts := sync.OnceValue(l.listCounts)
	return Condition{
		Path: l.path(""), Text: words.Say("a skew of at most %d over %s", l.maxSkew, words.Key(l.key)), Cause: Skew{l.index, l.key, excess},
		Fact: func(n cluster.NodeID) words.Text {
			return words.Say("the skew in %s would be %d, above %d; %s", words.ValueOf(l.key, p.s.Node(n).Labels[l.key]), l.maxSkew+excess(n), l.maxSkew, counts())
		},
	}
}

// listCounts words the fullest and the emptiest domains.
func (l *skewLimit) listCounts() words.Text {
	type named struct {
		value string
		pods  int64
	}
	var domains []named
	for value, d := range l.topology.Domains() {
		if l.topology.Members(d).Meets(l.nodes) {
			domains = append(domains, named{value, l.counts[d]})
		}
	}
	slices.SortStableFunc(domains, func(a, b named) int { return cmp.Compare(b.pods, a.pods) })
	const ends = 3
	var parts []words.Text
	for i, d := range domains {
		if i < ends || i >= len(domains)-ends {
			parts = append(parts, words.Say("%s %d", words.ValueOf(l.key, d.value), d.pods))
		} else if i == ends {
			parts = append(parts, words.Say("…"))
		}
	}
	text := words.Say("matching pods: %s", words.Join(parts, ", "))
	if len(domains) < l.minDomains {
		text = words.Say("%s; with %d domains and minDomains %d, the least counts as 0", text, len(domains), l.minDomains)
	}
	return text
}

// Spread is how even the pods of one hard constraint are.
type Spread struct {
	Key           string
	Skew, MaxSkew int64
}

// Spreads measures the pod's hard constraints, without the pod.
func (p *Plan) Spreads() (all []Spread) {
	spreads, _ := p.spreads(corev1.DoNotSchedule)
	for _, s := range spreads {
		limit, fullest := &skewLimit{spread: s, empty: p.newSet()}, int64(0)
		limit.recount(p)
		for level := range s.counted() {
			fullest = max(fullest, level.count)
		}
		all = append(all, Spread{s.key, max(fullest-limit.fewest[0], 0), s.maxSkew})
	}
	return all
}
