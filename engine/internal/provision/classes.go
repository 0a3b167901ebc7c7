package provision

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
)

// class is some equal pods that have no node.
type class struct {
	pod     *corev1.Pod
	shape   *cluster.Shape
	profile *rules.Profile
	count   int

	fits    []bool // by template
	perNode int    // the most on one node
}

// match finds the templates that each class could use, by adding one node of each
// and filtering. At first it sets spread and pod affinity aside, since the nodes
// still to come will change what those allow. Later they show what is missing.
func (p *planner) match(t *trial, first bool) (classes []*class) {
	fork := t.after.Fork()
	names := make([]string, len(p.templates))
	for i, template := range p.templates {
		names[i], _ = template.Add(fork)
	}
	s := fork.View()
	probes, ids := s.NewSet(), make([]cluster.NodeID, len(names))
	for i, name := range names {
		if ids[i], _ = s.NodeNamed(name); t.counts[i] < p.templates[i].most {
			probes.Add(ids[i])
		}
	}
	filter := func(c *class, profile *rules.Profile) bool {
		plan := rules.Compile(s, profile, c.pod, c.shape)
		defer plan.Release()
		feasible := plan.Filter("", probes)
		c.fits = make([]bool, len(ids))
		for i, n := range ids {
			c.fits[i] = feasible.Has(n)
		}
		return !feasible.Empty()
	}
	aloof := map[*rules.Profile]*rules.Profile{}
	for _, left := range t.left {
		c := new(*left)
		if aloof[c.profile] == nil {
			aloof[c.profile] = c.profile.Without(rules.PodTopologySpread, rules.InterPodAffinity)
		}
		switch c.perNode = perNode(s, c); {
		case !first && filter(c, c.profile):
			classes = append(classes, c)
		case filter(c, aloof[c.profile]):
			classes = append(classes, p.spreadOut(s, c)...)
		}
	}
	return classes
}

// perNode estimates how many of a class one new node could hold, room aside.
func perNode(s *cluster.Snapshot, c *class) int {
	most := math.MaxInt32
	if len(c.shape.Ports) > 0 || slices.ContainsFunc(c.shape.Terms, func(t *cluster.Term) bool { return t.Required && t.Anti && t.Selects(s, c.shape) }) {
		most = 1
	}
	for _, spread := range c.pod.Spec.TopologySpreadConstraints {
		if spread.TopologyKey == corev1.LabelHostname && spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			most = min(most, int(spread.MaxSkew))
		}
	}
	return most
}

// spreadOut divides a class evenly among the zones, or other domains, that it
// must spread over.
func (p *planner) spreadOut(s *cluster.Snapshot, c *class) (parts []*class) {
	key := ""
	for _, spread := range c.pod.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule && spread.TopologyKey != corev1.LabelHostname {
			key = spread.TopologyKey
		}
	}
	for _, t := range c.shape.Terms {
		if t.Required && t.Anti && t.TopologyKey != corev1.LabelHostname && t.Selects(s, c.shape) {
			key = t.TopologyKey
		}
	}
	if key == "" {
		return []*class{c}
	}
	byValue := map[string]*class{}
	for i, t := range p.templates {
		value, labelled := t.Node.Labels[key]
		if !labelled || !c.fits[i] {
			continue
		}
		if byValue[value] == nil {
			byValue[value] = new(*c)
			byValue[value].fits = make([]bool, len(c.fits))
		}
		byValue[value].fits[i] = true
	}
	for i, value := range slices.Sorted(maps.Keys(byValue)) {
		part := byValue[value]
		part.count = (c.count + len(byValue) - 1 - i) / len(byValue)
		parts = append(parts, part)
	}
	return parts
}
