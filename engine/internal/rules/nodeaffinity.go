package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func nodeAffinityOf(pod *corev1.Pod) corev1.NodeAffinity {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		return *a.NodeAffinity
	}
	return corev1.NodeAffinity{}
}

func filterNodeAffinity(p *Plan) {
	required := nodeAffinityOf(p.pod).RequiredDuringSchedulingIgnoredDuringExecution
	if names, pinned := pinnedTo(required); pinned {
		// The nominated node is examined first, on the list or not.
		c := p.shortlist(NodeAffinity, append(names, p.pod.Status.NominatedNodeName)...)
		if len(names) == 0 {
			c.Stage, c.Reason, c.Fails = Veto, words.Say("pod affinity terms conflict"), p.all
		}
		if !slices.Contains(p.profile.Filters, NodeAffinity) { // otherwise the check below covers it
			c.describe = func() []Condition {
				return only(Condition{Path: requiredNodeAffinity, Text: words.Say("one of the names in matchFields"), Fact: always(words.Say("has another name"))})
			}
		}
	}
	if added := p.profile.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution; added != nil {
		outside := p.selected(added)
		outside.Invert(p.all)
		p.add(&Check{Rule: NodeAffinity, Reason: words.Say("node(s) didn't match scheduler-enforced node affinity"), Fails: outside, describe: func() []Condition {
			return only(Condition{Text: words.Say("the scheduler profile's addedAffinity"), Fact: always(words.Say("is outside the scheduler profile's addedAffinity"))})
		}})
	}
	if required != nil || len(p.pod.Spec.NodeSelector) > 0 {
		p.add(&Check{Rule: NodeAffinity, Reason: words.Say("node(s) didn't match Pod's node affinity/selector"), Fails: p.mismatchingNodes(), describe: p.describeSelection})
	}
}

const requiredNodeAffinity = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"

func (p *Plan) describeSelection() (conditions []Condition) {
	for _, key := range slices.Sorted(maps.Keys(p.pod.Spec.NodeSelector)) {
		r := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{p.pod.Spec.NodeSelector[key]}}
		conditions = append(conditions, p.labelCondition("spec.nodeSelector["+key+"]", 0, Label{r, FromNodeSelector, 0}))
	}
	required := nodeAffinityOf(p.pod).RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return conditions
	}
	selectors := len(conditions)
	for t, term := range required.NodeSelectorTerms {
		path := fmt.Sprintf("%s.nodeSelectorTerms[%d]", requiredNodeAffinity, t)
		for i, e := range term.MatchExpressions {
			conditions = append(conditions, p.labelCondition(fmt.Sprintf("%s.matchExpressions[%d]", path, i), t+1, Label{e, FromExpression, i}))
		}
		for i, f := range term.MatchFields {
			conditions = append(conditions, p.labelCondition(fmt.Sprintf("%s.matchFields[%d]", path, i), t+1, Label{f, FromField, i}))
		}
	}
	if len(conditions) == selectors {
		conditions = append(conditions, Condition{
			Path: requiredNodeAffinity, Text: words.Say("to match an empty term"), Fails: p.all, Fact: always(words.Say("an empty term matches no node")),
		})
	}
	return conditions
}

func (p *Plan) labelCondition(path string, term int, label Label) Condition {
	c := Condition{Path: path, Term: term, Text: describeRequirement(label.NodeSelectorRequirement), Cause: label, Fact: p.labelFact(label.Key)}
	requirements := []corev1.NodeSelectorRequirement{label.NodeSelectorRequirement}
	if label.From == FromField {
		c.Fails = p.matching(&corev1.NodeSelectorTerm{MatchFields: requirements})
		c.Fact = func(n cluster.NodeID) words.Text { return words.Say("has the name %s", words.Node(p.s.Node(n).Name)) }
	} else {
		c.Fails = p.matching(&corev1.NodeSelectorTerm{MatchExpressions: requirements})
	}
	c.Fails.Invert(p.all)
	return c
}

func describeRequirement(r corev1.NodeSelectorRequirement) words.Text {
	return cluster.DescribeRequirement(r.Key, string(r.Operator), r.Values)
}

// PinnedNodes returns the nodes that a pod is confined to by name, if it is.
func PinnedNodes(pod *corev1.Pod) []string {
	names, _ := pinnedTo(nodeAffinityOf(pod).RequiredDuringSchedulingIgnoredDuringExecution)
	return names
}

// pinnedTo returns the names that a selector allows, if every term lists some.
func pinnedTo(selector *corev1.NodeSelector) (names []string, pinned bool) {
	if selector == nil {
		return nil, false
	}
	for _, term := range selector.NodeSelectorTerms {
		var allowed []string
		pinned = false
		for _, field := range term.MatchFields {
			switch {
			case field.Operator != corev1.NodeSelectorOpIn:
			case pinned:
				allowed = slices.DeleteFunc(allowed, func(name string) bool { return !slices.Contains(field.Values, name) })
			default:
				allowed, pinned = slices.Clone(field.Values), true
			}
		}
		if !pinned {
			return nil, false
		}
		names = append(names, allowed...)
	}
	return names, pinned
}

// mismatchingNodes returns the nodes that fail the pod's nodeSelector or its
// required node affinity.
func (p *Plan) mismatchingNodes() cluster.NodeSet {
	if p.mismatching != nil {
		return p.mismatching
	}
	nodes := p.selected(nodeAffinityOf(p.pod).RequiredDuringSchedulingIgnoredDuringExecution)
	for key, value := range p.pod.Spec.NodeSelector {
		nodes.Intersect(p.labelled(key, corev1.NodeSelectorOpIn, value))
	}
	nodes.Invert(p.all)
	p.mismatching = nodes
	return nodes
}

// selected returns the nodes that match any term. A nil selector matches all.
func (p *Plan) selected(selector *corev1.NodeSelector) cluster.NodeSet {
	if selector == nil {
		return p.copyOf(p.all)
	}
	nodes := p.newSet()
	for i := range selector.NodeSelectorTerms {
		nodes.Union(p.matching(&selector.NodeSelectorTerms[i]))
	}
	return nodes
}

// matching returns the nodes that meet all of a term. An empty one matches none.
func (p *Plan) matching(term *corev1.NodeSelectorTerm) cluster.NodeSet {
	if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
		return p.newSet()
	}
	nodes := p.copyOf(p.all)
	for _, e := range term.MatchExpressions {
		nodes.Intersect(p.labelled(e.Key, e.Operator, e.Values...))
	}
	for _, field := range term.MatchFields { // metadata.name is the only field
		if field.Operator == corev1.NodeSelectorOpIn {
			nodes.Intersect(p.named(field.Values))
		} else {
			nodes.Subtract(p.named(field.Values))
		}
	}
	return nodes
}

// labelled returns the nodes whose labels meet one requirement.
func (p *Plan) labelled(key string, operator corev1.NodeSelectorOperator, operands ...string) cluster.NodeSet {
	nodes, topology := p.newSet(), p.s.Topology(key)
	switch operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		for _, value := range operands {
			topology.Members(topology.Named(value)).AddTo(nodes)
		}
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		topology.Nodes.AddTo(nodes)
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(operands) != 1 {
			break
		}
		bound, err := strconv.ParseInt(operands[0], 10, 64)
		if err != nil {
			break
		}
		for text, domain := range topology.Domains() {
			value, err := strconv.ParseInt(text, 10, 64)
			if err == nil && value != bound && (value > bound) == (operator == corev1.NodeSelectorOpGt) {
				topology.Members(domain).AddTo(nodes)
			}
		}
	}
	if operator == corev1.NodeSelectorOpNotIn || operator == corev1.NodeSelectorOpDoesNotExist {
		nodes.Invert(p.all)
	}
	return nodes
}

// scoreNodeAffinity sums the weights of the preferences that a node meets.
func scoreNodeAffinity(p *Plan) *scorer {
	preferred := slices.Concat(nodeAffinityOf(p.pod).PreferredDuringSchedulingIgnoredDuringExecution,
		p.profile.AddedAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if len(preferred) == 0 {
		return nil
	}
	matches := make([]cluster.NodeSet, len(preferred))
	for i := range preferred {
		matches[i] = p.matching(&preferred[i].Preference)
	}
	return &scorer{
		raw: func(_ cluster.NodeSet, out *cells) bool {
			for i, nodes := range matches {
				out.addSet(nodes, int64(preferred[i].Weight))
			}
			return true
		},
		scale: shareOfHighest,
	}
}
