package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// replicas returns how many pods a workload keeps up in order to stay available.
func (c *candidate) replicas() int {
	if replicas, scales := workload.Of(c.object).Replicas(); scales && workload.TraitsOf(c.key.Kind).Scales {
		return int(replicas)
	}
	if c.perNode() || workload.TraitsOf(c.key.Kind).Ends {
		return 0
	}
	return len(c.members)
}

func (c *candidate) singleNode() []string {
	switch elsewhere := func(pod *cluster.Pod) bool { return pod.Node != c.running[0].Node }; {
	case c.replicas() < 2, c.s.Nodes().Len() == 1, slices.ContainsFunc(c.running, elsewhere):
		return nil
	case len(c.running) > 1:
		return []string{fmt.Sprintf("all %d running replicas are on %s", len(c.running), c.running[0].Node)}
	case c.unscheduled():
		return []string{fmt.Sprintf("%s puts all %d replicas on %s", c.at("spec.nodeName"), c.replicas(), c.pod.Spec.NodeName)}
	case c.eligible.Len() == 1:
		return []string{fmt.Sprintf("its %d replicas can run only on %s", c.replicas(), c.firstEligible().Name)}
	}
	return c.confinedBy(corev1.LabelHostname)
}

func (c *candidate) singleZone() []string {
	const key = corev1.LabelTopologyZone
	zones, used := c.s.Topology(key), c.s.NewSet()
	if c.replicas() < 2 || zones.Size() < 2 && !c.s.Nodes().Empty() {
		return nil
	}
	var zone string
	for _, pod := range c.running {
		n, _ := c.s.NodeOf(pod)
		used.Add(n)
		zone = c.s.Node(n).Labels[key]
	}
	inOne := func(nodes cluster.NodeSet) bool {
		count, labelled := domains(zones, nodes, 2)
		return count == 1 && labelled
	}
	switch {
	case len(c.running) > 1 && inOne(used):
		return []string{fmt.Sprintf("all %d running replicas are in %s, of %d zones", len(c.running), zone, zones.Size())}
	case len(c.running) < 2 && inOne(c.eligible):
		return []string{fmt.Sprintf("its %d replicas can run only in %s, of %d zones", c.replicas(), c.firstEligible().Labels[key], zones.Size())}
	}
	return c.confinedBy(key)
}

func (c *candidate) firstEligible() *cluster.Node {
	return c.s.Node(slices.Collect(c.eligible.All())[0])
}

// confinedBy goes by the manifest, where there are no nodes to go by.
func (c *candidate) confinedBy(key string) []string {
	if !c.s.Nodes().Empty() {
		return nil
	}
	for _, condition := range c.required {
		l, _ := demand(condition)
		same := func(other *rules.Condition) bool { return other.Text.String() == condition.Text.String() }
		if l.Key == key && l.Operator == corev1.NodeSelectorOpIn && len(l.Values) == 1 && c.always(same) {
			return []string{fmt.Sprintf("%s confines its %d replicas to %s", c.at(condition.Path), c.replicas(), condition.Text)}
		}
	}
	return nil
}

// noRoomToSurge looks at Deployments that must start a new pod before they may
// stop an old one.
func (c *candidate) noRoomToSurge() (evidence []string) {
	if !c.surgesFirst() {
		return nil
	}
	if room := c.eligible.Len(); len(c.shape.Ports) > 0 && 0 < room && room <= c.replicas() {
		evidence = append(evidence, fmt.Sprintf("maxUnavailable comes to 0, so a rollout of %d replicas needs host port %d on %d nodes, and it has %d",
			c.replicas(), c.shape.Ports[0].HostPort, c.replicas()+1, room))
	}
	old := &cluster.Shape{Namespace: c.key.Namespace, Labels: maps.Clone(c.pod.Labels)}
	for key := range old.Labels {
		if strings.HasSuffix(key, "-hash") { // of the template
			old.Labels[key] = "old"
		}
	}
	for _, term := range c.shape.Terms {
		if !term.Required || !term.Anti || !term.Selects(c.s, old) {
			continue
		}
		// Nodes that lack the label take any number.
		if room, labelled := domains(c.s.Topology(term.TopologyKey), c.eligible, c.replicas()+1); labelled && 0 < room && room <= c.replicas() {
			evidence = append(evidence, fmt.Sprintf("maxUnavailable comes to 0, so a rollout of %d replicas needs %d values of %s, and its nodes have %d",
				c.replicas(), c.replicas()+1, term.TopologyKey, room))
		}
	}
	return evidence
}

func (c *candidate) noRoomToScale() []string {
	if c.Shortfall == nil || c.s.Nodes().Empty() || manifest.KindOf(c.object) == manifest.Pod {
		return nil
	}
	return c.Shortfall(c.object)
}

func (c *candidate) blindSpread() (evidence []string) {
	constraints := c.pod.Spec.TopologySpreadConstraints
	if len(constraints) == 0 {
		return nil
	}
	plan := c.plan(c.s, rules.PodTopologySpread, c.pod, c.shape)
	defer plan.Release()
	for _, i := range plan.BlindSpreads() {
		fault := "is missing or empty, and counts no pod"
		if selector := cluster.SelectorOf(constraints[i].LabelSelector); len(selector.Requirements) > 0 {
			fault = fmt.Sprintf("asks for %s, which its pods do not have", selector)
		}
		evidence = append(evidence, c.at(fmt.Sprintf("spec.topologySpreadConstraints[%d].labelSelector ", i))+fault)
	}
	return evidence
}

func (c *candidate) noNodeMatches() (evidence []string) {
	if len(c.required) == 0 || !c.selected.Empty() {
		return nil
	}
	if explain.Contradictory(c.required) {
		return []string{"no node could ever have " + wording(c.required)}
	}
	// A provider installs an agent for each kind of node, whether or not the cluster has one.
	all := c.s.Nodes().Len()
	if all == 0 || c.perNode() && c.platformOwns(c.key, c.object) {
		return nil
	}
	for _, condition := range c.required {
		if condition.Fails.Len() == all {
			evidence = append(evidence, fmt.Sprintf("none of the %d nodes has %s", all, condition.Text))
		}
	}
	if evidence == nil {
		return []string{fmt.Sprintf("none of the %d nodes has all of %s", all, wording(c.required))}
	}
	return evidence
}

// wording joins conditions, of which those of different terms are alternatives.
func wording(conditions []*rules.Condition) string {
	var text strings.Builder
	for i, condition := range conditions {
		switch {
		case i == 0:
		case conditions[i-1].Term != 0 && conditions[i-1].Term != condition.Term:
			text.WriteString(", or else ")
		default:
			text.WriteString(" and ")
		}
		text.WriteString(condition.Text.String())
	}
	return text.String()
}

func (c *candidate) unknownScheduler() []string {
	if name := c.pod.Spec.SchedulerName; c.Profiles[name] == nil && !c.unscheduled() {
		return []string{fmt.Sprintf("%s is %s, and the known schedulers are: %s", c.at("spec.schedulerName"), name, strings.Join(sortedKeys(c.Profiles), ", "))}
	}
	return nil
}

const ownerAnnotation = "berth/owner"

func (c *candidate) constraintWithoutOwner() (evidence []string) {
	if c.object.GetAnnotations()[ownerAnnotation] != "" || c.pod.Annotations[ownerAnnotation] != "" {
		return nil
	}
	for _, condition := range c.required {
		if l, ok := condition.Cause.(rules.Label); ok && !isPlatform(l.Key) && c.at(condition.Path) != "" {
			evidence = append(evidence, "it requires nodes with "+condition.Text.String())
		}
	}
	for _, term := range c.shape.Terms {
		if term.Required {
			evidence = append(evidence, fmt.Sprintf("it has required pod affinity or anti-affinity over %s", term.TopologyKey))
		}
	}
	for _, constraint := range c.pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			evidence = append(evidence, "it requires a spread over "+constraint.TopologyKey)
		}
	}
	return evidence
}
