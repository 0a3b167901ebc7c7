package provision

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/supply"
)

// class is some equal pods that have no node.
type class struct {
	pod     *corev1.Pod
	shape   *cluster.Shape
	profile *rules.Profile
	count   int

	devices cluster.Amounts // what its claims take, as if they were requests
	fits    []bool          // by template
	perNode int             // the most on one node, with its kin
	kin     string          // empty if there is no such limit
}

func (c *class) want() supply.Want {
	return supply.Want{Pod: c.pod, Shape: c.shape, Profile: c.profile}
}

// outlook is how match takes spread and pod affinity.
type outlook int

const (
	whole  outlook = iota // they are set aside, since nodes to come will change what they allow
	evenly                // likewise, but a class is divided among its domains
	asItIs                // they show which domain lacks a node, if any would do
)

// match finds the templates that each class that is left could use, by adding one
// node of each and filtering.
func (p *planner) match(t *trial, how outlook) (classes []*class) {
	fork, allowance := t.after.Fork(), p.left(t.counts)
	names := make([]string, len(p.templates))
	for i, template := range p.templates {
		if pace.Yield(p.ctx) != nil {
			return nil
		}
		names[i] = template.AddProbe(fork)
	}
	s := fork.View()
	probes, ids := s.NewSet(), make([]cluster.NodeID, len(names))
	for i, name := range names {
		ids[i], _ = s.NodeNamed(name)
		if p.more(i, t.counts, allowance) > 0 {
			probes.Add(ids[i])
		}
	}
	filter := func(c *class, profile *rules.Profile) bool {
		plan := rules.Compile(s, profile, c.pod, c.shape)
		defer plan.Release()
		feasible := plan.Filter("", probes)
		c.fits = make([]bool, len(ids))
		rooms := plan.DeviceRooms()
		for i, n := range ids {
			if feasible.Has(n) {
				p.templates[i].measure(c, rooms(n))
			}
			c.fits[i] = feasible.Has(n) && p.templates[i].holds(c)
		}
		return slices.Contains(c.fits, true)
	}
	aloof, dealt := map[*rules.Profile]*rules.Profile{}, map[string]int{}
	for _, left := range t.left {
		c := new(*left)
		if aloof[c.profile] == nil {
			aloof[c.profile] = c.profile.Without(rules.PodTopologySpread, rules.InterPodAffinity)
		}
		c.perNode, c.kin = perNode(s, c)
		switch {
		case pace.Yield(p.ctx) != nil:
			return nil
		case how == asItIs && filter(c, c.profile), how == whole && filter(c, aloof[c.profile]):
			classes = append(classes, c)
		case how != whole && filter(c, aloof[c.profile]):
			classes = append(classes, p.deal(c, spreadingOf(s, c), dealt)...)
		}
	}
	for _, c := range classes {
		p.heed(c)
	}
	return slices.DeleteFunc(classes, func(c *class) bool { return !slices.Contains(c.fits, true) })
}

// measure makes devices a dimension of the packing, both of a node and of a class that fits it.
func (t *template) measure(c *class, rooms []rules.DeviceRoom) {
	for _, room := range rooms {
		t.free[room.Resource] = max(t.free[room.Resource], room.Free)
		if room.Takes > 0 && c.devices.Of(room.Resource) == 0 {
			c.devices = append(slices.Clip(c.devices), cluster.Amount{Name: room.Resource, Value: room.Takes})
		}
	}
}

// holds reports whether a node has room for one of a class beside its daemons.
func (t *template) holds(c *class) bool {
	return t.free[corev1.ResourcePods] > 0 && !slices.ContainsFunc(c.shape.Requests, func(request cluster.Amount) bool {
		free, has := t.free[request.Name]
		return has && request.Value > max(free, 0) && !c.profile.Ignores(request.Name)
	})
}

// perNode estimates how many of a class one new node could hold, room aside, and
// names the pods that count towards that. Replicas that are pending, or of a
// StatefulSet, are each a class of their own.
func perNode(s *cluster.Snapshot, c *class) (most int, kin string) {
	if len(c.shape.Ports) > 0 {
		return 1, fmt.Sprint(c.shape.Ports[0].HostPort, c.shape.Ports[0].Protocol)
	}
	for _, t := range c.shape.Terms {
		if t.Required && t.Anti && t.Selects(s, c.shape) {
			return 1, c.kinBy(t.Selector)
		}
	}
	for _, spread := range c.pod.Spec.TopologySpreadConstraints {
		if spread.TopologyKey == corev1.LabelHostname && spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			return int(spread.MaxSkew), c.kinBy(cluster.SelectorOf(spread.LabelSelector))
		}
	}
	return math.MaxInt32, ""
}

func (c *class) kinBy(selector cluster.Selector) string {
	return c.shape.Namespace + "/" + selector.String()
}

// spreading is how pods are shared among zones, or other domains larger than a node.
type spreading struct {
	key     string // empty if they need not be
	kin     string
	oneEach bool
}

func spreadingOf(s *cluster.Snapshot, c *class) (how spreading) {
	for _, spread := range c.pod.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule && spread.TopologyKey != corev1.LabelHostname {
			how = spreading{spread.TopologyKey, c.kinBy(cluster.SelectorOf(spread.LabelSelector)), false}
		}
	}
	for _, t := range c.shape.Terms {
		if t.Required && t.Anti && t.TopologyKey != corev1.LabelHostname && t.Selects(s, c.shape) {
			how = spreading{t.TopologyKey, c.kinBy(t.Selector), true}
		}
	}
	return how
}

// level deals every class out among the domains that a crowded one spreads over.
// Other pods fill all nodes evenly, so the domain with the least room runs out first.
func (p *planner) level(classes, crowded []*class) (parts []*class) {
	for _, c := range crowded {
		if how := spreadingOf(p.base, c); how.key != "" && !how.oneEach {
			dealt := map[string]int{}
			for _, c := range classes {
				parts = append(parts, p.deal(c, how, dealt)...)
			}
			return parts
		}
	}
	return classes
}

// deal divides a class among domains. dealt has how many of each kin went before.
func (p *planner) deal(c *class, how spreading, dealt map[string]int) (parts []*class) {
	byValue := map[string]*class{}
	for i := 0; how.key != "" && i < len(p.templates); i++ {
		value, labelled := p.templates[i].Node.Labels[how.key]
		if !labelled || !c.fits[i] {
			continue
		}
		if byValue[value] == nil {
			byValue[value] = new(*c)
			byValue[value].count, byValue[value].fits = 0, make([]bool, len(c.fits))
		}
		byValue[value].fits[i] = true
	}
	if len(byValue) == 0 {
		return []*class{c}
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		parts = append(parts, byValue[value])
	}
	for range c.count {
		if !how.oneEach || dealt[how.kin] < len(parts) {
			parts[dealt[how.kin]%len(parts)].count++
		}
		dealt[how.kin]++
	}
	return slices.DeleteFunc(parts, func(part *class) bool { return part.count == 0 })
}
