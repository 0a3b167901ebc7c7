package rules

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Condition is a clause, or a part of one, as small as a person could change:
// one taint, one match expression, one request. Deciding needs only clauses;
// conditions are made when an explanation asks.
type Condition struct {
	Rule Rule
	// Path is where the pod asks for it, or empty if the cluster does.
	Path string
	// Text says what a node needs, such as "3 cpu free".
	Text  string
	Fails cluster.NodeSet
	// Term is not zero for an expression of required node affinity, whose terms
	// are alternatives: a node needs all the conditions of any one of them.
	Term int
	// Cause is a type of this package that says what the condition is, or nil.
	Cause any
	// Fact says how a node that fails it differs.
	Fact func(cluster.NodeID) string
	// Blockers, if set, returns the pods that stand in the way on a node.
	Blockers func(cluster.NodeID) []*cluster.Pod
}

// Conditions returns the conditions of the last Filter, in kube-scheduler's
// order. Together they rule out the same nodes as its clauses.
func (p *Plan) Conditions() (all []*Condition) {
	for _, c := range p.clauses {
		for _, condition := range p.conditionsOf(c) {
			// Several rules may object to one missing claim.
			if c.Stage != Veto || !slices.ContainsFunc(all, func(seen *Condition) bool { return seen.Path == condition.Path }) {
				all = append(all, condition)
			}
		}
	}
	return all
}

func (p *Plan) conditionsOf(c *Clause) []*Condition {
	if c.conditions != nil || c.describe == nil {
		return c.conditions
	}
	for _, condition := range c.describe() {
		if condition.Rule = c.Rule; condition.Fails == nil {
			condition.Fails = c.Fails
		}
		c.conditions = append(c.conditions, &condition)
	}
	return c.conditions
}

// facts returns what a clause has against a node.
func (p *Plan) facts(c *Clause, n cluster.NodeID) (facts []string) {
	if c.describe == nil {
		return []string{"is not among the nodes that the pod names"}
	}
	for _, condition := range Unmet(p.conditionsOf(c), n) {
		fact := condition.Fact(n)
		if c.try != nil && len(p.nominees[n]) > 0 && c.try(n).passes() {
			fact = fmt.Sprintf("%s is kept for nominated %s", condition.Text, listPods(p.nominees[n]))
		}
		if !slices.Contains(facts, fact) {
			facts = append(facts, fact)
		}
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

// only is describe for a clause of one condition.
func only(c Condition) []Condition { return []Condition{c} }

func always(fact string) func(cluster.NodeID) string {
	return func(cluster.NodeID) string { return fact }
}

// labelFact describes a node by one label.
func (p *Plan) labelFact(key string) func(cluster.NodeID) string {
	return func(n cluster.NodeID) string {
		if value, ok := p.s.Node(n).Labels[key]; ok {
			return fmt.Sprintf("has %s=%s", key, value)
		}
		return "has no label " + key
	}
}

// podsOf returns by name the pods of some shapes that run on some nodes.
func (p *Plan) podsOf(shapes iter.Seq[*cluster.Shape], on func(cluster.NodeID) bool) (pods []*cluster.Pod) {
	for shape := range shapes {
		for n := range p.s.Seats(shape) {
			if !p.all.Has(n) || !on(n) {
				continue
			}
			for _, pod := range p.s.Node(n).Pods {
				if pod.Shape == shape {
					pods = append(pods, pod)
				}
			}
		}
	}
	return byPath(pods)
}

// clashing is Blockers for a clause that one pod on the node itself can fail.
func (p *Plan) clashing(clashes func(*cluster.Shape) bool) func(cluster.NodeID) []*cluster.Pod {
	return func(n cluster.NodeID) []*cluster.Pod {
		return byPath(slices.DeleteFunc(slices.Clone(p.s.Node(n).Pods), func(pod *cluster.Pod) bool { return !clashes(pod.Shape) }))
	}
}

func byPath(pods []*cluster.Pod) []*cluster.Pod {
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(pods)
}

func listPods(pods []*cluster.Pod) string {
	if len(pods) == 0 {
		return "no running pod"
	}
	text := "pod " + pods[0].Path
	if pods[0].Hold != nil {
		reservation, _ := pods[0].HeldBy()
		text = fmt.Sprintf("a hold for %s/%s (reservation %s)", pods[0].Namespace, pods[0].Heir(), reservation)
	}
	if pods[0].Terminating {
		text += " (terminating)"
	}
	if len(pods) > 1 {
		text += fmt.Sprintf(" and %d more", len(pods)-1)
	}
	return text
}

// heldOn words the part that holds have of a node's resource, if they have any.
func (p *Plan) heldOn(n cluster.NodeID, name corev1.ResourceName) string {
	if !p.s.HasHolds() {
		return ""
	}
	holders := slices.DeleteFunc(slices.Clone(p.s.Node(n).Pods), func(pod *cluster.Pod) bool {
		return pod.Hold == nil || name != corev1.ResourcePods && pod.Requests.Of(name) == 0
	})
	if len(holders) == 0 {
		return ""
	}
	return ", counting " + listPods(byPath(holders))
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
