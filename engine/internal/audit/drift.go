package audit

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/manifest"
)

// cohort is running pods that ask the same of their nodes, and so share a plan.
// A pod is judged by its own spec, which may be older than its controller's.
type cohort struct {
	asks *corev1.Pod
	pods []*cluster.Pod
}

// findCohorts tells pods apart only by the labels that something selects on. Each
// of a StatefulSet's has labels of its own, and a plan for each would read all the
// others: 7 s for 2,000 replicas.
func (c *candidate) findCohorts() (cohorts []cohort) {
	type likeness struct {
		shape        *cluster.Shape // nil unless all of it counts
		spec, labels string
	}
	position, last := map[likeness]int{}, 0
	var spec *corev1.PodSpec
	var asked []byte
	for i, pod := range c.running {
		encoded := c.withoutOwnPin(pod.Asks(), pod.Node)
		if i == 0 || !bytes.Equal(encoded, asked) {
			spec, asked = new(corev1.PodSpec), encoded
			_ = spec.Unmarshal(encoded) // it is a part of what decodes
		} else if pod.Shape == c.running[i-1].Shape {
			cohorts[last].pods = append(cohorts[last].pods, pod)
			continue
		}
		labels := maps.Clone(pod.Labels)
		maps.DeleteFunc(labels, func(key, _ string) bool { return !c.termKeys[key] && !spreadsBy(spec, key) })
		like := likeness{spec: string(encoded), labels: pod.Namespace + "/" + k8slabels.Set(labels).String()}
		if c.spreadByDefault(spec) { // by its controller, and by any Service that selects it
			like.shape = pod.Shape
		}
		if _, seen := position[like]; !seen {
			asks := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels}, Spec: *spec}
			position[like], cohorts = len(cohorts), append(cohorts, cohort{asks: asks})
		}
		last = position[like]
		cohorts[last].pods = append(cohorts[last].pods, pod)
	}
	return cohorts
}

// withoutOwnPin drops from a daemon's encoded spec the affinity to the node that it is on, which no
// drift can undo, so that it needs no plans of its own. A pod with a spread keeps it, as the spread goes by it.
func (c *candidate) withoutOwnPin(encoded []byte, node string) []byte {
	var spec corev1.PodSpec
	if !c.perNode() || spec.Unmarshal(encoded) != nil || spec.Affinity == nil || spec.Affinity.NodeAffinity == nil ||
		len(spec.TopologySpreadConstraints) > 0 || c.spreadByDefault(&spec) {
		return encoded
	}
	required := &spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil || len((*required).NodeSelectorTerms) != 1 {
		return encoded
	}
	term := &(*required).NodeSelectorTerms[0]
	if len(term.MatchExpressions) > 0 || len(term.MatchFields) != 1 ||
		term.MatchFields[0].Operator != corev1.NodeSelectorOpIn || !slices.Equal(term.MatchFields[0].Values, []string{node}) {
		return encoded
	}
	*required = nil
	encoded, _ = spec.Marshal() // only embedded JSON can fail
	return encoded
}

// noteTermKeys adds the labels that a pod's required affinity and anti-affinity read.
func (a *auditor) noteTermKeys(pod *cluster.Pod) {
	for _, term := range pod.Terms {
		for _, r := range term.Selector.Requirements {
			a.termKeys[r.Key] = a.termKeys[r.Key] || term.Required
		}
	}
}

func spreadsBy(spec *corev1.PodSpec, key string) bool {
	return slices.ContainsFunc(spec.TopologySpreadConstraints, func(t corev1.TopologySpreadConstraint) bool {
		return slices.Contains(t.MatchLabelKeys, key) ||
			slices.ContainsFunc(cluster.SelectorOf(t.LabelSelector).Requirements, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
	})
}

// spreadByDefault reports whether a pod gets a hard constraint from its scheduler.
func (a *auditor) spreadByDefault(spec *corev1.PodSpec) bool {
	hard := func(t corev1.TopologySpreadConstraint) bool { return t.WhenUnsatisfiable == corev1.DoNotSchedule }
	profile := a.Profiles[spec.SchedulerName]
	return len(spec.TopologySpreadConstraints) == 0 && profile != nil && slices.ContainsFunc(profile.DefaultSpread, hard)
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
		asks := map[*cluster.Pod]*corev1.Pod{} // of those that have drifted
		for _, cohort := range c.cohorts {
			plan := c.plan(c.s, rule, cohort.asks, cohort.pods[0].Shape)
			for _, pod := range cohort.pods {
				n, _ := c.s.NodeOf(pod)
				if rule != rules.InterPodAffinity && plan.Feasible().Has(n) { // a pod may meet its own affinity, but no other rule needs it there
					continue
				}
				trial := plan.Try(n)
				trial.Remove(pod)
				if !trial.Fits() && (rule != rules.TaintToleration || lastingFacts(plan, n) != nil) {
					asks[pod] = cohort.asks
				}
			}
			plan.Release()
		}
		for _, pod := range slices.SortedFunc(maps.Keys(asks), cluster.ByPath) {
			text := fmt.Sprintf("%s on %s", pod.Name(), pod.Node)
			if n, _ := c.s.NodeOf(pod); len(evidence) < maxEvidence { // the rest are only counted
				text += ": " + c.whyNotBack(rule, asks[pod], pod, n)
			}
			evidence = append(evidence, text)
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
			if !cluster.IsTransient(cause.Taint) {
				facts = append(facts, "the node "+condition.Fact(n).String())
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
		if !cluster.IsTransient(taint) {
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
