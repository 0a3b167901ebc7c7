package audit

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// A dedicated pool is a contract in two halves: a taint keeps other pods out, and
// a label that its own pods require keeps them in.

type label struct{ key, value string }

func isControlPlane(key string) bool {
	return key == "node-role.kubernetes.io/control-plane" || key == "node-role.kubernetes.io/master"
}

// dedicates reports whether a taint sets nodes aside for some of the users' pods.
func dedicates(taint corev1.Taint) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !cluster.IsTransient(taint) && !isControlPlane(taint.Key)
}

func poolsOf(s *cluster.Snapshot) (pools []cluster.TaintedNodes) {
	for _, tainted := range s.Taints() {
		if dedicates(tainted.Taint) {
			pools = append(pools, tainted)
		}
	}
	return pools
}

// warning matches the taints that warn of what a node is, and keep it for nobody.
var warning = regexp.MustCompile(`(?i)(^|/)(arch|os)$|spot|preemptible|scalesetpriority|capacity-?type`)

// poolKeys returns the keys of the pools' taints that a workload tolerates by name.
// Add-ons tolerate CriticalAddonsOnly by custom, wherever they mean to run.
func (c *candidate) poolKeys() (keys []string) {
	for _, t := range c.pod.Spec.Tolerations {
		if t.Key != "" && t.Key != "CriticalAddonsOnly" && dedicates(corev1.Taint{Key: t.Key, Effect: t.Effect}) && !c.perNode() && !warning.MatchString(t.Key) {
			keys = append(keys, t.Key)
		}
	}
	return keys
}

func (c *candidate) findPoolLabels() (labels []label) {
	for _, condition := range c.required {
		if l, ok := demand(condition); ok && slices.Contains(c.poolKeys(), l.Key) {
			for _, value := range l.Values {
				labels = append(labels, label{l.Key, value})
			}
		}
	}
	return labels
}

// needsDevice reports whether a request, as for a GPU, draws the pods to their pool.
func (c *candidate) needsDevice() bool {
	return slices.ContainsFunc(c.shape.Requests, func(a cluster.Amount) bool { return cluster.IsExtended(a.Name) })
}

func (c *candidate) wildcardToleration() (evidence []string) {
	for i, t := range c.pod.Spec.Tolerations {
		if t.Key == "" && t.Effect != corev1.TaintEffectPreferNoSchedule && !c.perNode() {
			evidence = append(evidence, c.at(fmt.Sprintf("spec.tolerations[%d]", i))+" tolerates every "+strings.TrimSpace(string(t.Effect)+" taint"))
		}
	}
	return evidence
}

func (c *candidate) controlPlaneToleration() (evidence []string) {
	for i, t := range c.pod.Spec.Tolerations {
		if isControlPlane(t.Key) && !c.perNode() && !isSystem(c.key.Namespace) {
			evidence = append(evidence, c.at(fmt.Sprintf("spec.tolerations[%d]", i))+" tolerates "+t.Key)
		}
	}
	return evidence
}

func (c *candidate) poolNotRequired() []string {
	keys := c.poolKeys()
	// If it requires the pool's label, a node outside the pool is the node's fault.
	if keys == nil || c.poolLabels != nil || c.needsDevice() || c.unscheduled() {
		return nil
	}
	if c.s.Nodes().Empty() {
		if c.always(func(condition *rules.Condition) bool { l, ok := demand(condition); return ok && !isPlatform(l.Key) }) {
			return nil
		}
		return []string{fmt.Sprintf("it tolerates %s, and requires no label of a pool", strings.Join(keys, " and "))}
	}
	var tolerated []string
	outside := slices.Clone(c.eligible)
	for _, pool := range c.pools {
		barred := slices.ContainsFunc(c.barring, func(condition *rules.Condition) bool { return taintOf(condition) == pool.Taint })
		if slices.Contains(keys, pool.Taint.Key) && !barred {
			tolerated = append(tolerated, pool.Taint.ToString())
			pool.Nodes.RemoveFrom(outside)
		}
	}
	if tolerated == nil || outside.Empty() {
		return nil
	}
	return []string{fmt.Sprintf("it tolerates %s, but may also run on %s", strings.Join(tolerated, " and "), c.listNodes(outside))}
}

func (c *candidate) poolNotTolerated() (evidence []string) {
	if len(c.required) == 0 || !c.eligible.Empty() || c.unscheduled() {
		return nil
	}
	for _, condition := range c.barring {
		if taint := taintOf(condition); condition.Fails.Meets(c.selected) {
			evidence = append(evidence, fmt.Sprintf("it requires %s, where the taint %s keeps it out", wording(c.required), taint.ToString()))
		}
	}
	return evidence
}

func (c *candidate) daemonSetMissesPool() (evidence []string) {
	if !workload.TraitsOf(c.key.Kind).PerNode {
		return nil
	}
	for _, condition := range c.barring {
		missed := slices.Clone(c.selected)
		missed.Intersect(condition.Fails)
		for n := range missed.All() {
			if supply.Virtual(c.s.Node(n)) {
				missed.Remove(n)
			}
		}
		for _, pod := range c.running { // it was there before the taint, which is drift
			n, _ := c.s.NodeOf(pod)
			missed.Remove(n)
		}
		if taint := taintOf(condition); dedicates(taint) && !missed.Empty() {
			evidence = append(evidence, fmt.Sprintf("the taint %s keeps it off %s", taint.ToString(), c.listNodes(missed)))
		}
	}
	return evidence
}

// poolNotTainted takes a label for a pool's if other nodes have it as a taint too,
// if a workload both requires and tolerates it, or if it is called "dedicated".
func (a *auditor) poolNotTainted(found report) {
	reasons := map[label]string{}
	for _, w := range slices.Backward(a.workloads) {
		for _, l := range w.poolLabels {
			reasons[l] = fmt.Sprintf(", which %s requires and tolerates as a taint", w.key)
		}
	}
	open := a.s.AllNodes()
	for _, pool := range a.pools {
		pool.Nodes.RemoveFrom(open)
		reasons[label{pool.Taint.Key, pool.Taint.Value}] = ", which other nodes have as a taint"
	}
	for n := range open.All() {
		var evidence []string
		for key, value := range a.s.Node(n).Labels {
			if reason, known := reasons[label{key, value}]; known || path.Base(key) == "dedicated" && value != "false" {
				evidence = append(evidence, fmt.Sprintf("it has no taint, but has the label %s=%s%s", key, value, reason))
			}
		}
		slices.Sort(evidence)
		found(manifest.Key{Kind: manifest.Node, Name: a.s.Node(n).Name}, evidence...)
	}
}

var (
	isolating = regexp.MustCompile(`(?i)dedicated|tenant|isolat|complian|\bpci\b`)
	// reserved are the labels of Kubernetes' own domains. Of those, NodeRestriction
	// lets a kubelet set only the ones that describe its node.
	reserved  = regexp.MustCompile(`^([^/]+\.)?(kubernetes|k8s)\.io/`)
	selfGiven = regexp.MustCompile(`^(([^/]+\.)?(kubelet|node)\.kubernetes\.io/.*|kubernetes\.io/(hostname|os|arch)|` +
		`beta\.kubernetes\.io/(os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region))$`)
)

// isPlatform reports whether a label says only which binaries a node can run.
func isPlatform(key string) bool {
	key = strings.TrimPrefix(key, "beta.")
	return key == corev1.LabelOSStable || key == corev1.LabelArchStable
}

// kubeletSettableLabel takes a label to isolate if its key says so, or if the
// workload also tolerates a pool.
func (c *candidate) kubeletSettableLabel() (evidence []string) {
	guarded := c.always(func(condition *rules.Condition) bool {
		l, ok := demand(condition)
		return ok && reserved.MatchString(l.Key) && !selfGiven.MatchString(l.Key)
	})
	if guarded || c.perNode() {
		return nil
	}
	pooled := c.poolKeys() != nil && !c.needsDevice()
	for _, condition := range c.required {
		l, ok := demand(condition)
		switch own := !reserved.MatchString(l.Key); {
		case !ok, !own && !selfGiven.MatchString(l.Key):
		case isolating.MatchString(l.Key), pooled && own, slices.Contains(c.poolKeys(), l.Key) && !c.needsDevice():
			evidence = append(evidence, fmt.Sprintf("%s requires %s", c.at(condition.Path), condition.Text))
		}
	}
	return evidence
}

// listNodes names the first of some nodes, and counts the rest.
func (a *auditor) listNodes(nodes cluster.NodeSet) string {
	first := ""
	for n := range nodes.All() {
		if name := a.s.Node(n).Name; first == "" || name < first {
			first = name
		}
	}
	if more := nodes.Len() - 1; more > 0 {
		return fmt.Sprintf("%s and %d more", first, more)
	}
	return first
}
