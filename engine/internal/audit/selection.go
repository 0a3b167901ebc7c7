package audit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/profiles"
	"github.com/berthproject/berth/engine/internal/rules"
)

// selection is where a workload may run, whatever else runs there and however
// well the nodes are at the moment.
type selection struct {
	// required are the conditions of its node selector and required node affinity.
	required []*rules.Condition
	// barring are the lasting taints that it does not tolerate.
	barring []*rules.Condition
	// selected nodes meet the first, and eligible ones both.
	selected, eligible cluster.NodeSet
}

// plan compiles one rule. What a pod asks for means the same to any scheduler, so
// for an unknown one kube-scheduler stands in.
func (a *auditor) plan(s *cluster.Snapshot, rule rules.Rule, pod *corev1.Pod, shape *cluster.Shape) *rules.Plan {
	plan := rules.Compile(s, cmp.Or(a.Profiles[pod.Spec.SchedulerName], profiles.Stock).Only(rule), pod, shape)
	plan.Filter("", nil)
	return plan
}

// lastingPlan is a plan of the workload's own pod, which is good while the workload is judged.
func (c *candidate) lastingPlan(rule rules.Rule) *rules.Plan {
	c.plans = append(c.plans, c.plan(c.s, rule, c.pod, c.shape))
	return c.plans[len(c.plans)-1]
}

func (c *candidate) selectNodes() selection {
	labels := c.lastingPlan(rules.NodeAffinity)
	s := selection{required: labels.Conditions(), selected: labels.Feasible(), eligible: slices.Clone(labels.Feasible())}
	for _, condition := range c.lastingPlan(rules.TaintToleration).Conditions() {
		if !cluster.IsTransient(taintOf(condition)) {
			s.barring = append(s.barring, condition)
			s.eligible.Subtract(condition.Fails)
		}
	}
	return s
}

func taintOf(condition *rules.Condition) corev1.Taint { return condition.Cause.(rules.Taint).Taint }

// demand returns the label that a condition wants a node to have, if it wants one.
func demand(condition *rules.Condition) (rules.Label, bool) {
	l, ok := condition.Cause.(rules.Label)
	return l, ok && l.From != rules.FromField && l.Operator != corev1.NodeSelectorOpNotIn && l.Operator != corev1.NodeSelectorOpDoesNotExist
}

// always reports whether every way of meeting the required conditions takes in
// one that passes a test. The terms of node affinity are alternatives.
func (s *selection) always(test func(*rules.Condition) bool) bool {
	passes := map[int]bool{}
	for _, condition := range s.required {
		passes[condition.Term] = passes[condition.Term] || test(condition)
	}
	if passes[0] {
		return true
	}
	delete(passes, 0)
	for _, passed := range passes {
		if !passed {
			return false
		}
	}
	return len(passes) > 0
}

// domains counts the values that a label has among some nodes, up to a bound. It
// also reports whether all of those nodes have the label.
func domains(topology *cluster.Topology, nodes cluster.NodeSet, most int) (count int, labelled bool) {
	rest := slices.Clone(nodes)
	topology.Nodes.RemoveFrom(rest)
	labelled = rest.Empty()
	copy(rest, nodes)
	for n := range nodes.All() {
		if count == most {
			break
		}
		if d := topology.Of(n); d != cluster.NoDomain && rest.Has(n) {
			topology.Members(d).RemoveFrom(rest)
			count++
		}
	}
	return count, labelled
}
