package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
)

// daemonSet makes a pod for each node that should have one and does not, pinned
// to that node. Whether it fits there is the scheduler's business.
func (c *controller) daemonSet(set *appsv1.DaemonSet) ([]Pod, error) {
	if c.replicas != nil {
		c.note(set, "has one pod on each node, whatever number of replicas is asked for")
	}
	owner, changed := c.asOwner("apps/v1"), c.changed()
	m := c.members(func(pod *cluster.Shape) bool { return pod.Controller == owner })
	revision := digest(set)
	if !changed && len(m.shapes) > 0 {
		revision = m.shapes[0].Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	template := c.newPod(owner, map[string]string{appsv1.ControllerRevisionHashLabelKey: revision})
	tolerateNodeConditions(&template.Spec)

	// A selector that is not valid matches no node, and pinning would replace it:
	// either way the refusal would go unseen.
	if c.before == nil || changed {
		if refusal := admit.Pod(c.s, template).Refusal; refusal != nil && refusal.By == admit.Validation {
			return c.invent(set.Name, template, 1)
		}
	}

	lacking := rules.Compile(c.s, rules.DaemonSetProfile, template, c.s.ShapeOf(template)).Filter("", nil)
	for _, shape := range m.shapes {
		for n := range c.s.Seats(shape) {
			lacking.Remove(n)
		}
	}
	var nodes []string
	for n := range lacking.All() {
		nodes = append(nodes, c.s.Node(n).Name)
	}
	slices.Sort(nodes)
	c.noteRunning(m.running, m.running+len(nodes), changed)

	var pods []Pod
	for _, pending := range m.pending {
		if changed {
			c.fork.DeletePod(pending.Path)
			continue
		}
		pod := c.resume(pending)
		pinned := rules.PinnedNodes(pod.Template)
		nodes = slices.DeleteFunc(nodes, func(node string) bool { return slices.Contains(pinned, node) })
		pods = append(pods, pod)
	}
	invented, err := c.invent(set.Name, template, len(nodes))
	for i := range invented {
		invented[i].Template = pinnedTo(template, nodes[i])
	}
	return append(pods, invented...), err
}

// tolerateNodeConditions adds what lets a daemon run on a node in trouble.
func tolerateNodeConditions(spec *corev1.PodSpec) {
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			spec.Tolerations = append(slices.DeleteFunc(spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) }), t)
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}

func pinnedTo(template *corev1.Pod, node string) *corev1.Pod {
	pod := template.DeepCopy()
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		}}},
	}
	return pod
}

// DaemonPods returns the pods that a node would get from the DaemonSets, if it
// were added.
func DaemonPods(s *cluster.Snapshot, node *corev1.Node) (pods []*corev1.Pod) {
	for _, daemon := range daemonsFor(s, node) {
		pod := daemon.Template
		pod.Name, pod.Spec.NodeName = daemon.Source.Name+"-"+node.Name, node.Name
		pods = append(pods, pod)
	}
	return pods
}
