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
		if s.query.Matches(p.shape) {
			limit.self = 1
		}
		c := &Check{Rule: PodTopologySpread, Reason: words.Say(reason), Fails: p.newSet()}
		c.refresh = func() {
			limit.recount(p.s)
			clear(c.Fails)
			for _, entry := range s.counted { // a domain without pods cannot be too full
				if limit.headroom(entry.domain) < 0 {
					s.topology.Members(entry.domain).AddTo(c.Fails)
				}
			}
		}
		c.describe = func() []Condition { return only(limit.describe(p)) }
		c.try = func(n cluster.NodeID) trial {
			// As in kube-scheduler, a pod that comes or goes counts even if it is
			// terminating or the selector is empty.
			return &slack{limit.headroom(s.topology.Of(n)), func(pod *cluster.Pod) int64 {
				return oneIf(s.nodes.Has(n) && s.query.Matches(pod.Shape))
			}}
		}
		p.add(c)
	}
}

// skewLimit is a hard constraint with what it has counted.
type skewLimit struct {
	*spread
	self     int64          // 1 if the pod counts for its own constraint
	emptiest [2]domainCount // the two domains with the fewest pods
	empty    cluster.NodeSet
}

func (l *skewLimit) recount(snapshot *cluster.Snapshot) {
	l.reset()
	l.eachNode(snapshot, func(n cluster.NodeID, pods int64) {
		if l.nodes.Has(n) {
			l.add(l.topology.Of(n), pods)
		}
	})
	// Of the domains that have no pods, two are enough to know.
	clear(l.empty)
	l.cover(l.empty)
	l.empty.Invert(l.nodes)
	for range len(l.emptiest) {
		for n := range l.empty.All() {
			l.add(l.topology.Of(n), 0)
			l.topology.Members(l.topology.Of(n)).RemoveFrom(l.empty)
			break
		}
	}
	l.emptiest = [2]domainCount{{count: math.MaxInt32}, {count: math.MaxInt32}}
	for _, entry := range l.counted {
		if entry.count < l.emptiest[0].count {
			l.emptiest = [2]domainCount{entry, l.emptiest[0]}
		} else if entry.count < l.emptiest[1].count {
			l.emptiest[1] = entry
		}
	}
	if len(l.counted) < l.minDomains { // the missing domains are as good as empty
		l.emptiest = [2]domainCount{}
	}
}

// headroom returns how many more pods a domain could hold and still take this one.
func (l *skewLimit) headroom(d cluster.Domain) int64 {
	fewestElsewhere := l.emptiest[0]
	if fewestElsewhere.domain == d {
		fewestElsewhere = l.emptiest[1]
	}
	return fewestElsewhere.count + l.maxSkew - l.in(d) - l.self
}

func (s *spread) path(field string) string {
	if s.index < 0 {
		return ""
	}
	return fmt.Sprintf("spec.topologySpreadConstraints[%d]%s", s.index, field)
}

func (l *skewLimit) describe(p *Plan) Condition {
	excess := func(n cluster.NodeID) int64 { return -l.headroom(l.topology.Of(n)) }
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
			domains = append(domains, named{value, l.in(d)})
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
		limit.recount(p.s)
		for _, entry := range s.counted {
			fullest = max(fullest, entry.count)
		}
		all = append(all, Spread{s.key, max(fullest-limit.emptiest[0].count, 0), s.maxSkew})
	}
	return all
}
