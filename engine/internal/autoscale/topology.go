package autoscale

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/supply"
)

// topology is Karpenter's account of spread and pod affinity. It is not the scheduler's: it has
// the domains that pools could add to, and claims whose domains are still open.
type topology struct {
	s          *cluster.Snapshot
	market     *supply.Market
	groups     []*group
	byIdentity map[string]*group
}

type groupKind int

const (
	spread groupKind = iota
	affinity
	antiAffinity
	// repelling counts the pods that have an anti-affinity term, against those that it selects.
	repelling
)

// group counts some pods by the values of a label.
type group struct {
	kind                groupKind
	key                 string
	selects             func(*cluster.Shape) bool
	maxSkew, minDomains int
	counts              map[string]int // has each known domain, if only with zero
	total               int
}

// relate gives each class its groups.
func (t *topology) relate(ctx context.Context, classes []*class) {
	for _, c := range classes {
		if c.needs, c.wishes, c.counted = nil, nil, nil; pace.Yield(ctx) == nil {
			t.addTerms(c)
			t.addPreferences(c)
			t.addSpreads(c)
			if slices.ContainsFunc(t.market.Pools, func(p *supply.Pool) bool { return shuns(c.Pod, p) }) {
				c.wishes = append(c.wishes, wish{untainted: true})
			}
			for term := range t.s.TermsSelecting(c.Shape) {
				if term.Anti && term.Required {
					t.repelling(term, nil)
				}
			}
		}
	}
	for _, c := range classes {
		for i := 0; i < len(t.groups) && pace.Yield(ctx) == nil; i++ {
			switch g := t.groups[i]; {
			case !g.selects(c.Shape):
			case g.kind == repelling:
				c.needs = append(c.needs, g)
			default:
				c.counted = append(c.counted, g)
			}
		}
	}
}

func shuns(pod *corev1.Pod, pool *supply.Pool) bool {
	return slices.ContainsFunc(pool.Taints(), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule && !corev1helpers.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, &taint, false)
	})
}

// group returns the one of an identity, and whether it is new.
func (t *topology) group(identity string, like group) (g *group, made bool) {
	identity = fmt.Sprint(like.kind, like.key, like.maxSkew, like.minDomains, identity)
	if t.byIdentity[identity] != nil {
		return t.byIdentity[identity], false
	}
	like.counts = map[string]int{}
	t.byIdentity[identity], t.groups = &like, append(t.groups, &like)
	return &like, true
}

// count adds the running pods of a shape, on some nodes or, if that is nil, on all.
func (t *topology) count(g *group, shape *cluster.Shape, among cluster.NodeSet) {
	for n, pods := range t.s.NodesRunning(shape) {
		value, labelled := t.s.Node(n).Labels[g.key]
		if g.key == corev1.LabelHostname {
			value, labelled = t.s.Node(n).Name, true
		}
		if labelled && !shape.Terminating && (among == nil || among.Has(n)) {
			g.counts[value], g.total = g.counts[value]+int(pods), g.total+int(pods)
		}
	}
}

func identityOf(term *cluster.Term) string {
	return fmt.Sprint(term.Selector, term.Namespaces, term.NamespaceSelector)
}

func (t *topology) selecting(term *cluster.Term) func(*cluster.Shape) bool {
	return func(shape *cluster.Shape) bool { return term.Selects(t.s, shape) }
}

// repelling takes the term's pod if it is waiting.
func (t *topology) repelling(term *cluster.Term, waiting *class) *group {
	g, made := t.group(identityOf(term), group{kind: repelling, key: term.TopologyKey, selects: t.selecting(term)})
	if made {
		t.poolDomains(g, waiting)
	}
	if owner := fmt.Sprintf("%p", term); t.byIdentity[owner] == nil {
		t.byIdentity[owner] = g
		t.count(g, term.Owner, nil)
	}
	return g
}

func (t *topology) addTerms(c *class) {
	terms := slices.Clone(c.Shape.Terms)
	slices.SortStableFunc(terms, func(a, b *cluster.Term) int {
		return cmp.Or(oneIf(a.Anti)-oneIf(b.Anti), cmp.Compare(b.Weight, a.Weight))
	})
	for _, term := range terms {
		g, made := t.group(identityOf(term), group{kind: affinity + groupKind(oneIf(term.Anti)), key: term.TopologyKey, selects: t.selecting(term)})
		if made {
			t.nodeDomains(g, t.s.AllNodes())
			t.poolDomains(g, c)
			query := cluster.NewQuery(term.Selector, "")
			for shape := range t.s.Find(&query) {
				if g.selects(shape) {
					t.count(g, shape, nil)
				}
			}
		}
		if !term.Required {
			c.wishes = append(c.wishes, wish{group: g})
			continue
		}
		if c.needs = append(c.needs, g); term.Anti {
			c.counted = append(c.counted, t.repelling(term, c))
		}
	}
}

func (t *topology) addPreferences(c *class) {
	preferred := slices.Clone(supply.Preferences(&c.Pod.Spec))
	slices.SortStableFunc(preferred, func(a, b corev1.PreferredSchedulingTerm) int { return cmp.Compare(b.Weight, a.Weight) })
	for i := range preferred {
		c.wishes = append(c.wishes, wish{term: &preferred[i].Preference})
	}
}

func (t *topology) addSpreads(c *class) {
	spec := &c.Pod.Spec
	for _, constraint := range spec.TopologySpreadConstraints {
		selector := cluster.SelectorOf(constraint.LabelSelector)
		for _, key := range constraint.MatchLabelKeys {
			if value, labelled := c.Pod.Labels[key]; labelled {
				selector.Require(key, value)
			}
		}
		query := cluster.NewQuery(selector, c.Shape.Namespace)
		like := group{kind: spread, key: constraint.TopologyKey, selects: query.Matches, maxSkew: int(constraint.MaxSkew), minDomains: int(*cmp.Or(constraint.MinDomains, new(int32)))}
		g, made := t.group(fmt.Sprint(selector, c.Shape.Namespace, spec.NodeSelector, spec.Affinity, constraint.NodeAffinityPolicy != nil, constraint.NodeTaintsPolicy != nil), like)
		if made {
			among := t.domains(g, c, &constraint)
			for shape := range t.s.Find(&query) {
				t.count(g, shape, among)
			}
		}
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			c.needs = append(c.needs, g)
		} else {
			c.wishes = append(c.wishes, wish{group: g})
		}
	}
}

// domains enters those of a spread, and returns the nodes whose pods count. A pool's count even
// if the pod does not select that pool, which is why Karpenter may refuse what the scheduler would not.
func (t *topology) domains(g *group, c *class, constraint *corev1.TopologySpreadConstraint) cluster.NodeSet {
	profile := new(rules.Profile)
	if policy := constraint.NodeAffinityPolicy; policy == nil || *policy == corev1.NodeInclusionPolicyHonor {
		profile.Filters = append(profile.Filters, rules.NodeAffinity)
	}
	var tolerating *class
	if policy := constraint.NodeTaintsPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyHonor {
		profile.Filters, tolerating = append(profile.Filters, rules.TaintToleration), c
	}
	plan := rules.Compile(t.s, profile, c.Pod, c.Shape)
	defer plan.Release()
	among := slices.Clone(plan.Filter("", nil))
	t.nodeDomains(g, among)
	t.poolDomains(g, tolerating)
	return among
}

// enter makes a domain known.
func (g *group) enter(value string) { g.counts[value] = max(g.counts[value], 0) }

func (t *topology) nodeDomains(g *group, among cluster.NodeSet) {
	if g.key == corev1.LabelHostname {
		return
	}
	index := t.s.Topology(g.key)
	for value, d := range index.Domains() {
		if index.Members(d).Meets(among) {
			g.enter(value)
		}
	}
}

// poolDomains enters those of the pools that a pod tolerates or, if it is nil, of all. Here even a
// PreferNoSchedule taint shuts a pod out.
func (t *topology) poolDomains(g *group, tolerating *class) {
	for _, pool := range t.market.Pools {
		barred := tolerating != nil && slices.ContainsFunc(pool.Taints(), func(taint corev1.Taint) bool {
			return !corev1helpers.TolerationsTolerateTaint(logr.Discard(), tolerating.Pod.Spec.Tolerations, &taint, false)
		})
		if pool.Halted.Empty() && !barred && g.key != corev1.LabelHostname {
			for _, value := range t.market.Values(pool, g.key) {
				g.enter(value)
			}
		}
	}
}

// admitsHost is allowed for one node by its name. A new node is always an empty domain.
func (g *group) admitsHost(pod *class, host string) bool {
	switch count := g.counts[host]; g.kind {
	case spread:
		return count < g.maxSkew || count == g.maxSkew && !g.selects(pod.Shape)
	case affinity:
		return count > 0 || g.total == 0 && g.selects(pod.Shape)
	default:
		return count == 0
	}
}

// allowed returns those of a node's possible domains that a pod may be in. Spread, and the first
// pod of an affinity, settle on one.
func (g *group) allowed(pod *class, values []string) []string {
	if g.key == corev1.LabelHostname {
		return values[:oneIf(g.admitsHost(pod, values[0]))]
	}
	values = slices.DeleteFunc(values, func(value string) bool {
		_, known := g.counts[value]
		return !known
	})
	switch {
	case len(values) == 0:
	case g.kind == spread:
		accepts, least, domains := supply.Accepts(&pod.Pod.Spec, g.key), math.MaxInt32, 0
		for value, count := range g.counts {
			if accepts(value) {
				least, domains = min(least, count), domains+1
			}
		}
		if domains < g.minDomains {
			least = 0
		}
		emptiest := slices.MinFunc(values, func(a, b string) int { return cmp.Or(g.counts[a]-g.counts[b], cmp.Compare(a, b)) })
		return []string{emptiest}[:oneIf(g.counts[emptiest]+oneIf(g.selects(pod.Shape))-least <= g.maxSkew)]
	case g.kind == affinity && g.total == 0 && g.selects(pod.Shape):
		return values[:1]
	}
	return slices.DeleteFunc(values, func(value string) bool { return (g.counts[value] > 0) != (g.kind == affinity) })
}

// record counts a pod whose domain is settled. One that keeps others away does so from all that it may be in.
func (g *group) record(values []string) {
	if len(values) == 1 || g.kind >= antiAffinity {
		for _, value := range values {
			g.counts[value], g.total = g.counts[value]+1, g.total+1
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
