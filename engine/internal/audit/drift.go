package audit

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// cohort is running pods that ask the same of their nodes, and so share a plan.
// A pod is judged by its own spec, which may be older than its controller's.
type cohort struct {
	asks *corev1.Pod
	pods []*cluster.Pod
}

func (c *candidate) findCohorts() (cohorts []cohort) {
	type likeness struct {
		shape *cluster.Shape
		asks  string
	}
	position := map[likeness]int{}
	for _, pod := range c.running {
		spec := &c.s.Object(pod.Key()).(*corev1.Pod).Spec
		asks := &corev1.Pod{Spec: corev1.PodSpec{
			SchedulerName: spec.SchedulerName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
		}}
		like := likeness{pod.Shape, string(manifest.Encode(asks).Data)}
		if _, seen := position[like]; !seen {
			asks.Namespace, asks.Labels = pod.Namespace, pod.Labels
			position[like], cohorts = len(cohorts), append(cohorts, cohort{asks: asks})
		}
		cohorts[position[like]].pods = append(cohorts[position[like]].pods, pod)
	}
	return cohorts
}

// drifting returns a check for the pods that one rule would not let back onto
// their nodes, were each taken off.
func drifting(rule rules.Rule) func(*candidate) []string {
	return func(c *candidate) (evidence []string) {
		if c.unscheduled() {
			return nil
		}
		if c.cohorts == nil {
			c.cohorts = c.findCohorts()
		}
		for _, cohort := range c.cohorts {
			plan := c.plan(c.s, rule, cohort.asks, cohort.pods[0].Shape)
			for _, pod := range cohort.pods {
				n, _ := c.s.NodeNamed(pod.Node)
				trial := plan.Try(n)
				if trial.Remove(pod); trial.Rejection() == nil || rule == rules.TaintToleration && lastingFacts(plan, n) == nil {
					continue
				}
				text := fmt.Sprintf("%s on %s", pod.Name(), pod.Node)
				if len(evidence) < maxEvidence { // the rest are only counted
					text += ": " + c.whyNotBack(rule, cohort.asks, pod, n)
				}
				evidence = append(evidence, text)
			}
			plan.Release()
		}
		return evidence
	}
}

// whyNotBack asks again without the pod, so that the facts do not count it.
func (c *candidate) whyNotBack(rule rules.Rule, asks *corev1.Pod, pod *cluster.Pod, n cluster.NodeID) string {
	fork := c.s.Fork()
	fork.DeletePod(pod.Path)
	plan := c.plan(fork.View(), rule, asks, pod.Shape)
	defer plan.Release()
	return strings.Join(lastingFacts(plan, n), "; ")
}

// lastingFacts leaves out the taints of a node that is cordoned or unwell, which
// every pod on it would otherwise be reported for.
func lastingFacts(plan *rules.Plan, n cluster.NodeID) (facts []string) {
	for _, condition := range rules.Unmet(plan.Conditions(), n) {
		switch cause := condition.Cause.(type) {
		case rules.Taint:
			if !workload.Passing(cause.Taint) {
				facts = append(facts, "the node "+condition.Fact(n))
			}
		case rules.Label:
			facts = append(facts, fmt.Sprintf("it needs %s, and the node %s", condition.Text, condition.Fact(n)))
		default:
			facts = append(facts, fmt.Sprintf("it needs %s (%s)", condition.Text, condition.Fact(n)))
		}
	}
	return facts
}

// baselineNodes yields each node that the baseline has too, and then the baseline's.
func (a *auditor) baselineNodes() iter.Seq2[*cluster.Node, *cluster.Node] {
	return func(yield func(now, before *cluster.Node) bool) {
		for n := range a.s.AllNodes().All() {
			if m, known := a.Baseline.NodeNamed(a.s.Node(n).Name); known && !yield(a.s.Node(n), a.Baseline.Node(m)) {
				return
			}
		}
	}
}

func (a *auditor) changedNodes(found report) {
	if a.Baseline == nil {
		return
	}
	for now, before := range a.baselineNodes() {
		found(manifest.Key{Kind: manifest.Node, Name: now.Name}, slices.Concat(
			differences("taint", lastingTaints(before), lastingTaints(now)),
			differences("label", before.Labels, now.Labels),
		)...)
	}
}

// lastingTaints has each taint whole as a key, with no value.
func lastingTaints(node *cluster.Node) map[string]string {
	taints := map[string]string{}
	for _, taint := range node.Taints {
		if !workload.Passing(taint) {
			taints[taint.ToString()] = ""
		}
	}
	return taints
}

func differences(noun string, before, now map[string]string) (texts []string) {
	word := func(key, value string) string { return noun + " " + strings.TrimSuffix(key+"="+value, "=") }
	for key, was := range before {
		if is, kept := now[key]; !kept {
			texts = append(texts, word(key, was)+" is gone")
		} else if is != was {
			texts = append(texts, fmt.Sprintf("%s %s is %q, and was %q", noun, key, is, was))
		}
	}
	for key, is := range now {
		if _, had := before[key]; !had {
			texts = append(texts, word(key, is)+" is new")
		}
	}
	slices.Sort(texts)
	return texts
}
