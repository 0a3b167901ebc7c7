package explain

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// whyNowhere names the cause on the nodes that the pod is meant for.
func (s *subject) whyNowhere(conflicts []Conflict) words.Text {
	if len(conflicts) == 0 {
		return words.Say("there are none to choose from")
	}
	for _, c := range s.conditions {
		if _, unusable := c.Cause.(rules.UnusableClaim); unusable {
			return c.Fact(s.misses[0].Nearest)
		}
	}
	meant := Meant(s.misses)
	if len(meant) > 0 && meant[0].Wrong == nil {
		return s.whyNotThere(meant)
	}
	f := formula{considered: s.Plan.Considered(), terms: len(termsOf(s.conditions))}
	kind := withoutEchoes(kindConditions(s.Attempt, s.conditions))
	if f.satisfiable(kind) {
		return words.Say("the only nodes for it are Fargate or virtual ones, which take no pod but their own")
	}
	if i := slices.IndexFunc(kind, func(c *rules.Condition) bool { return !f.satisfiable([]*rules.Condition{c}) }); i >= 0 && !conflicts[0].Contradiction {
		return s.whyNoSuchNode(kind[i : i+1])
	}
	return s.whyNoSuchNode(f.shrink(kind))
}

// whyNoSuchNode words the fewest conditions that no node meets, even when it is empty.
func (s *subject) whyNoSuchNode(conditions []*rules.Condition) words.Text {
	const readable = 4
	needs := needsOf(conditions)
	if text := s.whyNoSuchDevice(conditions); !text.Empty() {
		return text
	}
	switch tie := Tie(conditions); {
	case Contradictory(conditions):
		return words.Say("its selector contradicts itself, since no node could have %s", words.List(needs))
	case len(conditions) > readable:
		return words.Say("none of the %d meets all %d clauses of the conflict", s.Considered, len(conditions))
	case tie != nil && len(conditions) == 1 && s.misnames(tie):
		return words.Say("%s, and no node has quite that name", s.tie(tie))
	case tie != nil && len(conditions) == 1 && s.tiesToNode(tie):
		return words.Say("%s, which is gone", s.tie(tie))
	case tie != nil && len(conditions) == 1:
		return words.Say("%s, which has no node", s.tie(tie))
	case tie != nil:
		others := words.List(needsOf(slices.DeleteFunc(slices.Clone(conditions), func(c *rules.Condition) bool { return c == tie })))
		if s.tiesToNode(tie) && tie.Fails.Len() == s.View.Nodes().Len()-1 {
			return words.Say("%s, which lacks %s", s.tie(tie), others)
		}
		return words.Say("%s, where no node has %s", s.tie(tie), others)
	case !slices.ContainsFunc(conditions, func(c *rules.Condition) bool { return c.Rule != rules.VolumeBinding }):
		return conditions[0].Fact(slices.MinFunc(slices.Collect(conditions[0].Fails.All()), s.byName))
	case len(needs) == 2:
		return words.Say("it needs one with %s, and none of the %d has both", words.List(needs), s.Considered)
	case len(needs) > 2:
		return words.Say("it needs one with %s, and none of the %d has all that", words.List(needs), s.Considered)
	}
	only := conditions[0]
	switch label, isLabel := only.Cause.(rules.Label); {
	case len(conditions) > 1:
	case only.Rule == rules.NodeAffinity && !isLabel && only.Path != "":
		return only.Fact(s.misses[0].Nearest)
	case isLabel && label.From == rules.FromSpread:
		return words.Say("it spreads over %s, and no node has that label", words.Key(label.Key))
	case isLabel && label.Operator == corev1.NodeSelectorOpIn && s.View.Topology(label.Key).Size() > 0:
		return words.Say("no node has %s, only %s", needs[0], ValuesOn(s.View, label.Key, only.Fails))
	}
	return words.Say("no node has %s", needs[0])
}

func needsOf(conditions []*rules.Condition) []words.Text {
	terms := termsOf(conditions)
	if len(terms) < 2 {
		return textsOf(conditions)
	}
	needs := textsOf(slices.DeleteFunc(slices.Clone(conditions), func(c *rules.Condition) bool { return c.Term != 0 }))
	return append(needs, words.Say("either %s", alternatives(terms)))
}

// ValuesOn lists the first few values that a label has on some nodes. It is empty if none has the label.
func ValuesOn(s *cluster.Snapshot, key string, nodes cluster.NodeSet) words.Text {
	topology := s.Topology(key)
	var values []words.Text
	for value, d := range topology.Domains() {
		switch {
		case !topology.Members(d).Meets(nodes):
		case len(values) == examples:
			return words.List(append(values, words.Say("others")))
		case value == "":
			values = append(values, words.Say(`""`))
		default:
			values = append(values, words.Say("%s", words.ValueOf(key, value)))
		}
	}
	return words.List(values)
}

func (s *subject) tiesToNode(tie *rules.Condition) bool {
	_, pinned := Pin(tie)
	return pinned || picksPool(tie)
}

func (s *subject) misnames(tie *rules.Condition) bool {
	node, pinned := Pin(tie)
	_, found := NodeNear(s.View, node)
	return pinned && found
}

// tie says where a pod has to go, and why.
func (s *subject) tie(c *rules.Condition) words.Text {
	if node, pinned := Pin(c); pinned {
		return words.Say("it can run only on %s", words.Node(node))
	}
	key, value := reachOf(c.Cause.(rules.Reach))
	reaching := slices.Clone(c.Fails)
	reaching.Invert(s.View.AllNodes())
	place := ValuesOn(s.View, key, reaching)
	if place.Empty() {
		place = words.Say("%s", words.ValueOf(key, value))
	}
	volume := words.Say("its volume")
	if volumes := VolumesOf(s.Admitted(), c); len(volumes) == 1 {
		volume = words.Say("the volume of claim %s", words.Name(ClaimOf(s.Pod, volumes[0])))
	}
	if s.tiesToNode(c) {
		return words.Say("%s is on %s", volume, place)
	}
	return words.Say("%s is in %s", volume, place)
}

// scene is some nodes of the right kind, on which the pod fails.
type scene struct {
	misses []*Miss
	nodes  cluster.NodeSet
	count  int
	// name stands for them in a sentence. narrowed says that an earlier part of it has picked them.
	name     words.Text
	narrowed bool
}

func (s *subject) sceneOf(misses []*Miss, narrowed bool) scene {
	at := scene{misses: misses, nodes: s.View.NewSet(), narrowed: narrowed}
	for _, m := range misses {
		for _, n := range m.Nodes {
			at.nodes.Add(n)
		}
	}
	at.count = at.nodes.Len()
	var usable, with words.Text
	if slices.ContainsFunc(s.misses, func(m *Miss) bool { return m.Wrong == nil && !at.nodes.Has(m.Nearest) }) {
		usable = words.Say("usable ")
	}
	picks := slices.DeleteFunc(kindConditions(s.Attempt, s.conditions), func(c *rules.Condition) bool { return !c.Fails.Meets(s.Plan.Considered()) })
	if len(picks) > 2 || len(termsOf(picks)) > 1 || slices.ContainsFunc(picks, isDeviceTerm) {
		with = words.Say(" that it selects")
	} else if len(picks) > 0 {
		with = words.Say(" with %s", words.List(words.Compact(textsOf(picks))))
	}
	switch {
	case narrowed && at.count == 1:
		at.name = words.Say("that node")
	case narrowed:
		at.name = words.Say("the %d nodes there", at.count)
	case at.count == 1:
		at.name = words.Say("the only %snode%s", usable, with)
	default:
		at.name = words.Say("the %d %snodes%s", at.count, usable, with)
	}
	return at
}

func failsAny(c *rules.Condition, misses []*Miss) bool {
	return slices.ContainsFunc(misses, func(m *Miss) bool { return slices.Contains(m.Unmet, c) })
}

func failsAll(c *rules.Condition, misses []*Miss) bool {
	return !slices.ContainsFunc(misses, func(m *Miss) bool { return !slices.Contains(m.Unmet, c) })
}

func passing(c *rules.Condition, misses []*Miss) []*Miss {
	return slices.DeleteFunc(slices.Clone(misses), func(m *Miss) bool { return slices.Contains(m.Unmet, c) })
}

// whyNotThere says what keeps a pod to some nodes, and then what it fails on them.
func (s *subject) whyNotThere(meant []*Miss) words.Text {
	conditions := slices.DeleteFunc(withoutEchoes(s.conditions), func(c *rules.Condition) bool { return !failsAny(c, meant) })
	common := func() []*rules.Condition {
		return slices.DeleteFunc(slices.Clone(conditions), func(c *rules.Condition) bool { return !failsAll(c, meant) })
	}
	var parts []words.Text
	tie := Tie(s.conditions)
	if tie != nil {
		parts = append(parts, s.tie(tie))
	}
	for _, c := range conditions {
		if rule, key := s.neighbourRule(c); !rule.Empty() && len(common()) == 0 && !meant[0].Down && failsAny(c, meant) {
			meant = passing(c, meant)
			if left := ValuesOn(s.View, key, s.sceneOf(meant, true).nodes); !left.Empty() {
				parts = append(parts, words.Say("%s leaves only %s", rule, left))
			}
		}
	}
	at, causes := s.sceneOf(meant, parts != nil), common()
	if tie != nil && len(parts) == 1 && at.count == 1 && !s.tiesToNode(tie) {
		at.name = words.Say("the only node there")
	}
	slices.SortStableFunc(causes, func(a, b *rules.Condition) int {
		return cmp.Or(falseFirst(!at.tooSmall(a), !at.tooSmall(b)), falseFirst(!wantsDevice(a), !wantsDevice(b)))
	})
	var why words.Text
	switch {
	case meant[0].Down:
		why = at.outage()
	case len(causes) == 0:
		why = at.tally(conditions)
	case len(causes) == 1 || at.tooSmall(causes[0]) || causes[0].Rule == rules.DynamicResources:
		why = s.cause(causes[0], at)
	default:
		first := s.cause(causes[0], at)
		if at.name = words.Say("them"); at.count == 1 {
			at.name = words.Say("that node")
		}
		why = words.Say("%s; also %s", first, s.cause(causes[1], at))
	}
	return words.Join(append(parts, why), "; ")
}

// neighbourRule names a condition that is about other pods, and gives its topology key.
func (s *subject) neighbourRule(c *rules.Condition) (rule words.Text, key string) {
	switch cause := c.Cause.(type) {
	case rules.Skew:
		return words.Say("its topology spread"), cause.Key
	case rules.PodAntiAffinity:
		return words.Say("its anti-affinity"), cause.Key
	case rules.PodAffinity:
		return words.Say("its pod affinity"), s.Admitted().Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey
	}
	return words.Text{}, ""
}

func (at scene) most(amount func(cluster.NodeID) int64) (most int64) {
	for n := range at.nodes.All() {
		most = max(most, amount(n))
	}
	return most
}

// tooSmall reports whether a condition is a request that the nodes could not meet if they were empty.
func (at scene) tooSmall(c *rules.Condition) bool {
	request, ok := c.Cause.(rules.Request)
	return ok && at.most(request.Allocatable) < request.Value
}

// wantsDevice reports whether a condition is a request for what the nodes are there for.
func wantsDevice(c *rules.Condition) bool {
	request, ok := c.Cause.(rules.Request)
	return ok && cluster.IsExtended(request.Name)
}

func (at scene) outage() words.Text {
	state := words.Say("out of service")
	first := at.misses[0]
	if c := first.Unmet[slices.IndexFunc(first.Unmet, isOutage)]; failsAll(c, at.misses) {
		if taint, isTaint := c.Cause.(rules.Taint); isTaint {
			state = words.Say("%s (%s)", state, words.Key(taint.Key))
		} else {
			state = words.Say("cordoned")
		}
	}
	if at.count == 1 {
		return words.Say("%s is %s", at.name, state)
	}
	return words.Say("%s are %s", at.name, state)
}

// tally counts the nodes by the first condition that each fails.
func (at scene) tally(conditions []*rules.Condition) words.Text {
	var parts []words.Text
	left := slices.Clone(at.nodes)
	for _, c := range conditions {
		if count := left.Shared(c.Fails); count > 0 && c.Term == 0 && len(parts) < examples {
			need := words.Say("it needs %s", c.Text)
			if taint, isTaint := c.Cause.(rules.Taint); isTaint {
				need = words.Say("it does not tolerate %s", words.Taint(taint.Taint))
			}
			parts = append(parts, words.Say("on %d %s", count, need))
			left.Subtract(c.Fails)
		}
	}
	return words.Say("of %s, %s", at.name, words.List(parts))
}

// cause words a condition that all the nodes of a scene fail.
func (s *subject) cause(c *rules.Condition, at scene) words.Text {
	nearest := at.misses[0].Nearest
	switch cause := c.Cause.(type) {
	case rules.Request:
		asks, free := words.Say("it asks for %s %s", cause.Amount, words.Resource(cause.Name)), at.most(cause.Free)
		switch {
		case free >= cause.Value: // it is kept for a pod that has preempted
		case cause.Name == corev1.ResourcePods:
			return words.Say("the limit of pods is reached on %s", at.name)
		case at.tooSmall(c) && at.count == 1:
			return words.Say("%s, and %s has %s in all", asks, at.name, cause.With(at.most(cause.Allocatable)))
		case at.tooSmall(c):
			return words.Say("%s, and the largest of %s has %s in all", asks, at.name, cause.With(at.most(cause.Allocatable)))
		case at.count == 1:
			return words.Say("%s, and %s has %s free", asks, at.name, cause.With(free))
		default:
			return words.Say("%s, and the most free on %s is %s", asks, at.name, cause.With(free))
		}
	case rules.Taint:
		return words.Say("it does not tolerate %s, the taint of %s", words.Taint(cause.Taint), at.name)
	case rules.DevicePart:
		return whyNoDevices(c, at, s.View.Node(nearest))
	case rules.Skew:
		return s.whySkewed(c, cause, at)
	case rules.PodAntiAffinity:
		if !at.narrowed {
			return s.whyApart(cause, at)
		}
		return words.Say("its anti-affinity rules that out, as %s", c.Fact(nearest))
	}
	last := at.misses[len(at.misses)-1]
	_, company := c.Cause.(rules.PodAffinity)
	unlabelled := func(t *cluster.Term) bool {
		return !t.Anti && s.View.Topology(t.TopologyKey).Of(nearest) == cluster.NoDomain
	}
	if fact := c.Fact(nearest); c.Blockers != nil && c.Rule != rules.DynamicResources || company && !slices.ContainsFunc(s.Shape().Terms, unlabelled) {
		if at.count == 1 || fact.String() == c.Fact(last.Nodes[len(last.Nodes)-1]).String() && fact.String() == c.Fact(last.Nodes[0]).String() {
			return fact
		}
	}
	return words.Say("it needs %s, and cannot have that on %s", c.Text, at.name)
}

// whyApart gives the arithmetic of an anti-affinity that has run out of domains.
func (s *subject) whyApart(cause rules.PodAntiAffinity, at scene) words.Text {
	topology, domains := s.View.Topology(cause.Key), map[cluster.Domain]bool{}
	for n := range at.nodes.All() {
		domains[topology.Of(n)] = true
	}
	unit, units := words.Say("value of %s", words.Key(cause.Key)), words.Count(len(domains), "value")
	if cause.Key == corev1.LabelHostname {
		unit, units = words.Say("node"), words.Count(len(domains), "node")
	} else if strings.HasSuffix(cause.Key, "zone") {
		unit, units = words.Say("zone"), words.Count(len(domains), "zone")
	}
	if len(domains) < topology.Size() {
		units = words.Say("%s that it can use", units)
	}
	terms := s.Shape().Terms
	term := terms[slices.IndexFunc(terms, func(t *cluster.Term) bool { return t.Anti && t.Required && t.Index == cause.Index })]
	switch {
	case !term.Selects(s.View, s.Shape()):
		return words.Say("its anti-affinity needs a %s without a pod with %s, and there is none among %s", unit, term.Selector, units)
	case s.Replicas > len(domains):
		return words.Say("its anti-affinity allows one pod per %s: %d replicas, %s", unit, s.Replicas, units)
	}
	return words.Say("its anti-affinity allows one pod per %s: with this one %d pods, %s", unit, len(domains)+1, units)
}

// whySkewed names the domains that a spread would allow, though the pod cannot go there.
func (s *subject) whySkewed(c *rules.Condition, cause rules.Skew, at scene) words.Text {
	allowed := s.View.NewSet()
	for _, m := range passing(c, s.misses) {
		for _, n := range m.Nodes {
			if !slices.ContainsFunc(m.Wrong, func(wrong *rules.Condition) bool { return wrong.Rule == rules.NodeAffinity }) {
				allowed.Add(n)
			}
		}
	}
	if left := ValuesOn(s.View, cause.Key, allowed); !left.Empty() && !at.narrowed {
		return words.Say("its topology spread over %s allows only %s, where it cannot run", words.Key(cause.Key), left)
	}
	return words.Say("its topology spread over %s forbids it, as %s", words.Key(cause.Key), c.Fact(at.misses[0].Nearest))
}

func (s *subject) byName(a, b cluster.NodeID) int {
	return strings.Compare(s.View.Node(a).Name, s.View.Node(b).Name)
}
