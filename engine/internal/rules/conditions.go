package rules

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// Condition is a check, or a part of one, as small as a person could change:
// one taint, one match expression, one request. Deciding needs only checks;
// conditions are made when an explanation asks.
type Condition struct {
	Rule Rule
	// Path is where the pod asks for it, or empty if the cluster does.
	Path string
	// Text says what a node needs, such as "3 cpu free".
	Text  words.Text
	Fails cluster.NodeSet
	// Term is not zero for an expression of required node affinity, whose terms
	// are alternatives: a node needs all the conditions of any one of them.
	Term int
	// Cause is a type of this package that says what the condition is, or nil.
	Cause any
	// Fact says how a node that fails it differs.
	Fact func(cluster.NodeID) words.Text
	// Blockers, if set, returns the pods that stand in the way on a node.
	Blockers func(cluster.NodeID) []*cluster.Pod
}

// Conditions returns the conditions of the last Filter, in kube-scheduler's
// order. Together they rule out the same nodes as its checks.
func (p *Plan) Conditions() (all []*Condition) {
	for _, c := range p.checks {
		for _, condition := range p.conditionsOf(c) {
			// Several rules may object to one missing claim.
			if c.Stage != Veto || !slices.ContainsFunc(all, func(seen *Condition) bool { return seen.Path == condition.Path }) {
				all = append(all, condition)
			}
		}
	}
	return all
}

func (p *Plan) conditionsOf(c *Check) []*Condition {
	if c.conditions != nil || c.describe == nil {
		return c.conditions
	}
	for _, condition := range c.describe() {
		condition.Rule = c.Rule
		if condition.Fails == nil {
			condition.Fails = c.Fails
		}
		c.conditions = append(c.conditions, &condition)
	}
	return c.conditions
}

// facts returns what a check has against a node.
func (p *Plan) facts(c *Check, n cluster.NodeID) (facts []words.Text) {
	if c.describe == nil {
		return []words.Text{words.Say("is not among the nodes that the pod names")}
	}
	for _, condition := range Unmet(p.conditionsOf(c), n) {
		fact := condition.Fact(n)
		if c.try != nil && len(p.nominees[n]) > 0 && c.try(n).passes() {
			fact = words.Say("%s is kept for nominated %s", condition.Text, listPods(p.nominees[n]))
		}
		facts = append(facts, fact)
	}
	return facts
}

// Unmet returns the fewest conditions that would have to go for a node to pass:
// of node affinity, those of the term that it comes nearest to.
func Unmet(conditions []*Condition, n cluster.NodeID) (unmet []*Condition) {
	misses, nearest := map[int]int64{}, 0
	for _, c := range conditions {
		misses[c.Term] += oneIf(c.Fails.Has(n))
	}
	for _, c := range conditions {
		if c.Term != 0 && (nearest == 0 || misses[c.Term] < misses[nearest]) {
			nearest = c.Term
		}
	}
	for _, c := range conditions {
		if c.Fails.Has(n) && (c.Term == 0 || c.Term == nearest) {
			unmet = append(unmet, c)
		}
	}
	return unmet
}

// only is describe for a check of one condition.
func only(c Condition) []Condition { return []Condition{c} }

func always(fact words.Text) func(cluster.NodeID) words.Text {
	return func(cluster.NodeID) words.Text { return fact }
}

// labelFact describes a node by one label.
func (p *Plan) labelFact(key string) func(cluster.NodeID) words.Text {
	return func(n cluster.NodeID) words.Text {
		if value, ok := p.s.Node(n).Labels[key]; ok {
			return words.Say("has %s", words.Label(key, value))
		}
		return words.Say("has no label %s", words.Key(key))
	}
}

// podsOf returns by name the pods of some shapes that run on some nodes.
func (p *Plan) podsOf(shapes iter.Seq[*cluster.Shape], on func(cluster.NodeID) bool) (pods []*cluster.Pod) {
	for shape := range shapes {
		for n := range p.s.NodesRunning(shape) {
			if !p.all.Has(n) || !on(n) {
				continue
			}
			for _, pod := range p.s.Node(n).Pods {
				if shape.Has(pod) {
					pods = append(pods, pod)
				}
			}
		}
	}
	return byPath(pods)
}

// clashing is Blockers for a check that one pod on the node itself can fail.
func (p *Plan) clashing(clashes func(*cluster.Shape) bool) func(cluster.NodeID) []*cluster.Pod {
	return func(n cluster.NodeID) []*cluster.Pod {
		return byPath(slices.DeleteFunc(slices.Clone(p.s.Node(n).Pods), func(pod *cluster.Pod) bool { return !clashes(pod.Shape) }))
	}
}

func byPath(pods []*cluster.Pod) []*cluster.Pod {
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(pods)
}

// listPods names the first of some pods, and counts the rest.
func listPods(pods []*cluster.Pod) words.Text {
	if len(pods) == 0 {
		return words.Say("no running pod")
	}
	first := pods[0]
	text := words.Say("pod %s", words.Pod(first.Path))
	if first.Hold != nil {
		reservation, _ := first.HeldBy()
		whose := words.Say("%s (reservation %s)", words.Pod(first.Namespace+"/"+first.WaitsFor()), words.Name(reservation))
		text = words.Say("a hold for %s", words.Within(first.Namespace, whose, words.Say(words.Hidden)))
	}
	if first.Terminating {
		text = words.Say("%s (terminating)", text)
	}
	if len(pods) > 1 {
		text = words.Say("%s and %d more", text, len(pods)-1)
	}
	return text
}

// heldOn describes the part that holds have of a node's resource, if they have any.
func (p *Plan) heldOn(n cluster.NodeID, name corev1.ResourceName) words.Text {
	if !p.s.HasHolds() {
		return words.Text{}
	}
	holders := slices.DeleteFunc(slices.Clone(p.s.Node(n).Pods), func(pod *cluster.Pod) bool {
		return pod.Hold == nil || name != corev1.ResourcePods && pod.Requests.Of(name) == 0
	})
	if len(holders) == 0 {
		return words.Text{}
	}
	return words.Say(", counting %s", listPods(byPath(holders)))
}

// containers yields each container with its path.
func (p *Plan) containers() iter.Seq2[string, *corev1.Container] {
	return func(yield func(string, *corev1.Container) bool) {
		spec := &p.pod.Spec
		for i := range spec.Containers {
			if !yield(fmt.Sprintf("spec.containers[%d]", i), &spec.Containers[i]) {
				return
			}
		}
		for i := range spec.InitContainers {
			if !yield(fmt.Sprintf("spec.initContainers[%d]", i), &spec.InitContainers[i]) {
				return
			}
		}
	}
}
