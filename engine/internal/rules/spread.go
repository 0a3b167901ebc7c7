package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// spread is one topology spread constraint.
type spread struct {
	*census        // as of the last update
	index      int // in the pod's constraints; -1 for a default one
	maxSkew    int64
	minDomains int
	pods       *selection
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
			selector = *siblings
			if selector.Everything() {
				return nil, nil
			}
		}
		s := p.newSpread(from, selector)
		s.index = i
		if byDefault {
			s.index = -1
		}
		spreads = append(spreads, s)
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
	s := &spread{maxSkew: int64(from.MaxSkew), countsNone: selector.Everything(), nodes: p.copyOf(p.all)}
	s.pods = &selection{ledger: ledger{nodes: s.nodes}, query: cluster.NewQuery(selector, p.shape.Namespace), live: true}
	s.pods.census = *newCensus(p.s, division{key: from.TopologyKey})
	s.census = &s.pods.census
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
	owner, decided := p.shape.Controller, 0
	switch string(owner.Kind) {
	case "ReplicaSet", "StatefulSet":
		if own, _ := p.s.SelectorOf(p.shape.Owner()); owner.APIVersion == "apps/v1" {
			selector.Requirements = slices.Clone(own.Requirements)
		}
	case "ReplicationController": // its values win over a Service's
		if own, _ := p.s.SelectorOf(p.shape.Owner()); owner.APIVersion == "v1" {
			selector.Requirements, decided = slices.Clone(own.Requirements), len(own.Requirements)
		}
	}
	for service := range p.s.ServicesSelecting(p.shape) {
		for _, r := range service.Selector.Requirements {
			if !slices.ContainsFunc(selector.Requirements[:decided], func(own metav1.LabelSelectorRequirement) bool { return own.Key == r.Key }) {
				selector.Requirements = append(selector.Requirements, r)
			}
		}
	}
	selector.Sort()
	return selector
}

func (s *spread) update(p *Plan) {
	if !s.countsNone {
		s.census = &current(p, s.pods).census
	}
}

// BlindSpreads returns the indexes of the pod's own constraints, hard or soft,
// that do not count the pod.
func (p *Plan) BlindSpreads() (indexes []int) {
	for _, mode := range [...]corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway} {
		spreads, _ := p.spreads(mode)
		for _, s := range spreads {
			if s.index >= 0 && (s.countsNone || !s.pods.query.Matches(p.shape)) {
				indexes = append(indexes, s.index)
			}
		}
	}
	return indexes
}
