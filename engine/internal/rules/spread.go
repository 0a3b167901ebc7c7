package rules

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// spread is one topology spread constraint.
type spread struct {
	*census
	maxSkew    int64
	minDomains int
	query      cluster.Query
	countsNone bool            // its selector is empty, which here selects no pod
	nodes      cluster.NodeSet // those whose pods count
}

// spreads compiles the pod's hard or its soft constraints. It also returns the
// nodes that take part: those with every topology key, or under the built-in
// constraints all, so that a cluster without zones still spreads over hosts.
func (p *Plan) spreads(mode corev1.UnsatisfiableConstraintAction) (spreads []*spread, taking cluster.NodeSet) {
	constraints := p.pod.Spec.TopologySpreadConstraints
	byDefault := len(constraints) == 0
	if byDefault {
		constraints = p.profile.DefaultSpread
	}
	var siblings *cluster.Selector
	for i := range constraints {
		from := &constraints[i]
		if from.WhenUnsatisfiable != mode {
			continue
		}
		selector := cluster.SelectorOf(from.LabelSelector)
		for _, key := range from.MatchLabelKeys {
			if value, ok := p.pod.Labels[key]; ok {
				selector.Require(key, value)
			}
		}
		if byDefault {
			if siblings == nil {
				siblings = new(p.siblings())
			}
			if selector = *siblings; selector.Everything() {
				return nil, nil
			}
		}
		spreads = append(spreads, p.newSpread(from, selector))
	}
	if spreads == nil {
		return nil, nil
	}
	taking = p.copyOf(p.all)
	for _, s := range spreads {
		if !byDefault || !p.profile.BuiltInSpread {
			taking.Intersect(p.setOf(s.topology.Nodes))
		}
	}
	for _, s := range spreads {
		s.nodes.Intersect(taking)
	}
	return spreads, taking
}

func (p *Plan) newSpread(from *corev1.TopologySpreadConstraint, selector cluster.Selector) *spread {
	s := &spread{
		census:     p.newCensus(from.TopologyKey),
		maxSkew:    int64(from.MaxSkew),
		query:      cluster.NewQuery(selector, p.shape.Namespace),
		countsNone: selector.Everything(),
		nodes:      p.copyOf(p.all),
	}
	if from.MinDomains != nil {
		s.minDomains = int(*from.MinDomains)
	}
	if policy := from.NodeAffinityPolicy; policy == nil || *policy == corev1.NodeInclusionPolicyHonor {
		s.nodes.Subtract(p.mismatchingNodes())
	}
	if policy := from.NodeTaintsPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyHonor {
		s.nodes.Subtract(p.untoleratedNodes())
	}
	return s
}

// siblings selects the pods that default constraints spread this one against:
// those that its Services and its controller all select.
func (p *Plan) siblings() (selector cluster.Selector) {
	var controlled map[string]string
	require := func(labels map[string]string) {
		for key, value := range labels {
			// A ReplicationController's value wins over a Service's.
			if _, decided := controlled[key]; !decided {
				selector.Require(key, value)
			}
		}
	}
	switch owner, namespace := p.shape.Controller, p.shape.Namespace; owner.APIVersion + " " + owner.Kind {
	case "apps/v1 ReplicaSet":
		if set := cluster.Get[*appsv1.ReplicaSet](p.s, namespace, owner.Name); set != nil {
			selector.Requirements = cluster.SelectorOf(set.Spec.Selector).Requirements
		}
	case "apps/v1 StatefulSet":
		if set := cluster.Get[*appsv1.StatefulSet](p.s, namespace, owner.Name); set != nil {
			selector.Requirements = cluster.SelectorOf(set.Spec.Selector).Requirements
		}
	case "v1 ReplicationController":
		if controller := cluster.Get[*corev1.ReplicationController](p.s, namespace, owner.Name); controller != nil {
			require(controller.Spec.Selector)
			controlled = controller.Spec.Selector
		}
	}
	for service := range p.s.ServicesSelecting(p.shape) {
		require(service.Spec.Selector)
	}
	return selector
}

// eachSeat calls visit for the nodes that run pods which the constraint counts.
func (s *spread) eachSeat(snapshot *cluster.Snapshot, visit func(n cluster.NodeID, pods int64)) {
	if s.countsNone {
		return
	}
	for shape := range snapshot.Find(&s.query) {
		if !shape.Terminating {
			for n, pods := range snapshot.Seats(shape) {
				visit(n, int64(pods))
			}
		}
	}
}

func filterSpread(p *Plan) {
	const reason = "node(s) didn't match pod topology spread constraints"
	spreads, _ := p.spreads(corev1.DoNotSchedule)
	for _, s := range spreads {
		unlabelled := p.labelled(s.key, corev1.NodeSelectorOpDoesNotExist)
		p.add(&Clause{Rule: PodTopologySpread, Reason: reason + " (missing required label)", Fails: unlabelled})

		limit := &skewLimit{spread: s, empty: p.newSet()}
		if s.query.Matches(p.shape) {
			limit.self = 1
		}
		c := &Clause{Rule: PodTopologySpread, Reason: reason, Fails: p.newSet()}
		c.refresh = func() {
			limit.recount(p.s)
			clear(c.Fails)
			for _, entry := range s.counted { // a domain without pods cannot be too full
				if limit.room(entry.domain) < 0 {
					s.topology.Members(entry.domain).AddTo(c.Fails)
				}
			}
		}
		c.try = func(n cluster.NodeID) trial {
			// As in kube-scheduler, a pod that comes or goes counts even if it is
			// terminating or the selector is empty.
			return &slack{limit.room(s.topology.Of(n)), func(pod *cluster.Pod) int64 {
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
	l.eachSeat(snapshot, func(n cluster.NodeID, pods int64) {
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

// room returns how many more pods a domain could hold and still take this one.
func (l *skewLimit) room(d cluster.Domain) int64 {
	fewestElsewhere := l.emptiest[0]
	if fewestElsewhere.domain == d {
		fewestElsewhere = l.emptiest[1]
	}
	return fewestElsewhere.count + l.maxSkew - l.in(d) - l.self
}
