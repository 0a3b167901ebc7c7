package peer

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	"k8s.io/kubernetes/pkg/scheduler/util"
)

// Preemption is DefaultPreemption's answer. It is empty if the profile has none.
type Preemption struct {
	// Victims has the node that was picked and any that tie with it, since the
	// scheduler draws among those at random. Pods are "namespace/name", the most
	// important first.
	Victims map[string][]string
	// Violations is how many of the victims break a disruption budget.
	Violations int64
	// Message says why there are no victims, without the "preemption: " prefix.
	Message string
	// Broken says that the message is that of an error on some node.
	Broken bool
}

func (p *Peer) preempt(profile framework.Framework, state fwk.CycleState, pod *corev1.Pod, unfit *framework.FitError) (Preemption, error) {
	plugin := preemptionOf(profile)
	if plugin == nil {
		return Preemption{}, p.withdrawNomination(pod)
	}
	seen := &candidates{Interface: plugin, byNode: map[string]*extenderv1.Victims{}}
	result, status := harmlessEvaluator(plugin.Name(), profile, seen).Preempt(p.ctx, state, pod, unfit.Diagnosis.NodeToStatus)
	switch {
	case status.IsSuccess():
		return seen.tiedWith(result.NominatedNodeName), nil
	case result != nil:
		return Preemption{Message: status.Message()}, p.withdrawNomination(pod)
	}
	return Preemption{Message: status.Message(), Broken: status.Code() == fwk.Error}, nil
}

func preemptionOf(profile framework.Framework) *defaultpreemption.DefaultPreemption {
	if !slices.ContainsFunc(profile.ListPlugins().PostFilter.Enabled, func(p config.Plugin) bool { return p.Name == defaultpreemption.Name }) {
		return nil
	}
	for _, plugin := range profile.EnqueueExtensions() { // no list of PostFilter plugins is exported
		if found, ok := plugin.(*defaultpreemption.DefaultPreemption); ok {
			return found
		}
	}
	return nil
}

// Evict carries out a preemption: the victims go, and so do the nominations of
// less important pods to the node.
func (p *Peer) Evict(preemptor *corev1.Pod, node string, victims []string) error {
	for _, path := range victims {
		key := "Pod/" + path
		p.evicted = append(p.evicted, p.pod(key))
		if err := errors.Join(p.spendBudgets(p.pod(key)), p.Delete(key)); err != nil {
			return err
		}
	}
	for _, info := range p.scheduler.SchedulingQueue.NominatedPodsForNode(node) {
		if corev1helpers.PodPriority(info.GetPod()) >= corev1helpers.PodPriority(preemptor) {
			continue
		}
		if err := p.withdrawNomination(info.GetPod()); err != nil {
			return err
		}
	}
	return nil
}

// spendBudgets stands in for the disruption controller: a victim takes one from
// each budget that the scheduler would have counted it against.
func (p *Peer) spendBudgets(victim *corev1.Pod) error {
	for _, object := range p.informerOf("PodDisruptionBudget").GetStore().List() {
		budget := object.(*policyv1.PodDisruptionBudget).DeepCopy()
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil {
			return err
		}
		_, counted := budget.Status.DisruptedPods[victim.Name]
		if counted || budget.Namespace != victim.Namespace || len(victim.Labels) == 0 || !selector.Matches(labels.Set(victim.Labels)) {
			continue
		}
		budget.Status.DisruptionsAllowed = max(budget.Status.DisruptionsAllowed-1, 0)
		if err := p.Put(budget); err != nil {
			return err
		}
	}
	return nil
}

func (p *Peer) withdrawNomination(pod *corev1.Pod) error {
	if pod.Status.NominatedNodeName == "" {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status.NominatedNodeName = ""
	return p.Put(pod)
}

// candidates notes the victims that the plugin finds on each node.
type candidates struct {
	preemption.Interface

	mu     sync.Mutex
	byNode map[string]*extenderv1.Victims
}

// note runs the plugin's search of one node.
func (c *candidates) note(node fwk.NodeInfo, budgets []*policyv1.PodDisruptionBudget,
	search func([]*policyv1.PodDisruptionBudget) ([]*corev1.Pod, int, *fwk.Status),
) ([]*corev1.Pod, int, *fwk.Status) {
	// A pod is charged to its budgets until one runs out, in the order of a map.
	// Any order is the scheduler's, and this one can be repeated.
	budgets = slices.SortedFunc(slices.Values(budgets), func(a, b *policyv1.PodDisruptionBudget) int { return cmp.Compare(a.Name, b.Name) })
	victims, violations, status := search(budgets)
	if status.IsSuccess() && len(victims) > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.byNode[node.Node().Name] = &extenderv1.Victims{Pods: victims, NumPDBViolations: int64(violations)}
	}
	return victims, violations, status
}

func (c *candidates) tiedWith(picked string) Preemption {
	answer := Preemption{Victims: map[string][]string{}, Violations: c.byNode[picked].NumPDBViolations}
	for node, victims := range c.byNode {
		if costOf(victims) != costOf(c.byNode[picked]) {
			continue
		}
		for _, pod := range victims.Pods {
			answer.Victims[node] = append(answer.Victims[node], pod.Namespace+"/"+pod.Name)
		}
	}
	return answer
}

// cost is all that the scheduler looks at to choose between nodes.
type cost struct {
	violations, prioritySum, started int64
	topPriority                      int32
	count                            int
}

func costOf(victims *extenderv1.Victims) cost {
	c := cost{
		violations:  victims.NumPDBViolations,
		started:     util.GetEarliestPodStartTime(victims).UnixNano(),
		topPriority: corev1helpers.PodPriority(victims.Pods[0]),
		count:       len(victims.Pods),
	}
	for _, pod := range victims.Pods {
		c.prioritySum += int64(corev1helpers.PodPriority(pod))
	}
	return c
}
