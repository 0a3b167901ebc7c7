package schedule

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

const (
	notHelpful = "Preemption is not helpful for scheduling"
	noVictims  = "No preemption victims found for incoming pod"
)

// preempt is DefaultPreemption, for a pod that fits nowhere. kube-scheduler stops
// after 100 candidates or a tenth of the nodes; this looks at all.
func (b *Batch) preempt(a *Attempt) {
	pod, priority := a.recipe.Pod, a.recipe.shape.Priority
	if ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever {
		a.ineligible, a.PreemptionMessage = true, "not eligible due to preemptionPolicy=Never."
		return
	}
	curable := a.Plan.Curable()
	if n, exists := b.s.NodeNamed(pod.Status.NominatedNodeName); exists && curable.Has(n) &&
		slices.ContainsFunc(b.s.Node(n).Pods, func(p *cluster.Pod) bool { return p.Preempted && p.Priority < priority }) {
		a.ineligible, a.PreemptionMessage = true, "not eligible due to a terminating pod on the nominated node."
		return
	}

	best, counts := b.bestCandidate(a, curable)
	if best == nil {
		a.PreemptionMessage = rules.Unavailable(a.Considered, counts)
		a.ineligible = slices.ContainsFunc(counts, func(c rules.ReasonCount) bool { return c.Reason == rules.AllocationError })
		return
	}
	b.evictFor(a, best.node, best.victims)
}

func (b *Batch) evictFor(a *Attempt, n cluster.NodeID, victims []*cluster.Pod) {
	a.Outcome, a.Chosen, a.victims = Preempts, n, victims
	a.Preemption = &Preemption{Node: b.s.Node(n).Name}
	for _, victim := range victims {
		a.Preemption.Victims = append(a.Preemption.Victims, words.Pod(victim.Path).For(b.options.Namer))
	}
}

// Eviction returns the pods of lower priority that would make room, also for a
// pod that may not evict them itself. It returns nil if none would.
func (a *Attempt) Eviction() (node string, victims []*cluster.Pod) {
	if a.Outcome == Preempts {
		return a.Preemption.Node, a.victims
	}
	if a.ineligible || !a.recipe.profile.Preempts {
		if best, _ := a.batch.bestCandidate(a, a.Plan.Curable()); best != nil {
			return a.View.Node(best.node).Name, best.victims
		}
	}
	return "", nil
}

// bestCandidate returns nil if no node will do, and counts why each will not.
func (b *Batch) bestCandidate(a *Attempt, curable cluster.NodeSet) (best *candidate, counts []rules.ReasonCount) {
	priority := a.recipe.shape.Priority
	counts = rules.Tally(nil, rules.ReasonCount{Reason: notHelpful, Nodes: a.Considered - curable.Len()})
	if !b.s.RunsBelow(priority) {
		return nil, rules.Tally(counts, rules.ReasonCount{Reason: noVictims, Nodes: curable.Len()})
	}
	budgets := newBudgets(b.s)
	hope := prospects{s: b.s, priority: priority, budgets: budgets, shortageOn: a.Plan.Shortages()}
	for n := range curable.All() {
		if best != nil && !hope.mayBeat(n, best) {
			continue
		}
		if b.options.Stopped != nil && b.options.Stopped() {
			return nil, counts
		}
		c, reasons := b.victimsOn(a.Plan, n, priority, budgets)
		for _, reason := range reasons {
			counts = rules.Tally(counts, rules.ReasonCount{Reason: reason, Nodes: 1})
		}
		if c != nil && (best == nil || c.compare(best) < 0) {
			best = c
		}
	}
	return best, counts
}

type candidate struct {
	node       cluster.NodeID
	tieBreak   uint64
	victims    []*cluster.Pod // most important first
	violations int            // of disruption budgets
}

// victimsOn takes away every pod of lower priority, then puts back each that the
// pod can live with: first those whose budgets are spent, and the more important
// before the less. If that cannot work, it says why.
func (b *Batch) victimsOn(plan *rules.Plan, n cluster.NodeID, priority int32, budgets *budgets) (*candidate, []string) {
	lower := slices.DeleteFunc(slices.Clone(b.s.Node(n).Pods), func(p *cluster.Pod) bool { return !mayEvict(p, priority) })
	if len(lower) == 0 {
		return nil, []string{noVictims}
	}
	trial := plan.Try(n)
	trial.Remove(lower...)
	if reasons := trial.Reasons(b.options.Namer); reasons != nil {
		return nil, reasons
	}
	slices.SortFunc(lower, byImportance)
	protected, others := budgets.divide(lower)

	c := &candidate{node: n, tieBreak: b.s.TieBreak(n)}
	for i, pod := range append(protected, others...) {
		trial.Restore(pod)
		if trial.Fits() {
			continue
		}
		trial.Remove(pod)
		c.victims = append(c.victims, pod)
		if i < len(protected) {
			c.violations++
		}
	}
	if c.victims == nil {
		// The node failed only by a count that taking pods away and putting them
		// back does not restore. kube-scheduler treats this as an error.
		return nil, []string{noVictims}
	}
	slices.SortFunc(c.victims, byImportance)
	return c, nil
}

func mayEvict(pod *cluster.Pod, by int32) bool { return pod.Priority < by && pod.Hold == nil }

// byImportance puts higher priority first, then the pod that has run longer.
func byImportance(a, b *cluster.Pod) int {
	if order := cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Started, b.Started)); order != 0 {
		return order
	}
	return cluster.ByPath(a, b)
}

// compare is negative if c does less harm than other.
func (c *candidate) compare(other *candidate) int {
	return cmp.Or(
		cmp.Compare(c.violations, other.violations),
		cmp.Compare(c.victims[0].Priority, other.victims[0].Priority),
		cmp.Compare(c.prioritySum(), other.prioritySum()),
		cmp.Compare(len(c.victims), len(other.victims)),
		cmp.Compare(other.victims[0].Started, c.victims[0].Started),
		cmp.Compare(c.tieBreak, other.tieBreak),
	)
}

// weight shifts a priority to be positive, so that more victims never weigh less.
func weight(priority int32) int64 { return int64(priority) - math.MinInt32 }

func (c *candidate) prioritySum() (sum int64) {
	for _, victim := range c.victims {
		sum += weight(victim.Priority)
	}
	return sum
}

// displaceNominees takes a preemptor's node back from the less important pods
// that it was promised to.
func (b *Batch) displaceNominees(node string, priority int32) {
	var displaced []cluster.Pod
	for _, pod := range b.s.Nominated() {
		if pod.Nominated == node && pod.Priority < priority {
			displaced = append(displaced, *pod)
		}
	}
	for _, pod := range displaced {
		pod.Nominated = ""
		b.fork.PutPod(pod)
	}
}

// evict takes victims out of the fork, and out of their budgets.
func (b *Batch) evict(victims []*cluster.Pod) {
	for _, victim := range victims {
		for _, budget := range newBudgets(b.s).covering(victim) {
			spent := budget.DeepCopy()
			spent.Status.DisruptionsAllowed = max(spent.Status.DisruptionsAllowed-1, 0)
			b.fork.PutObject(spent)
		}
		b.Delete(victim.Path)
	}
}
