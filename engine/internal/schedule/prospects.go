package schedule

import (
	"cmp"
	"math"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
)

// prospects tells the nodes on which no choice of victims could do less harm than the best so
// far, at a fraction of the cost of choosing. It goes by requests alone: other rules only add victims.
type prospects struct {
	s          *cluster.Snapshot
	priority   int32 // of the pod that preempts
	budgets    *budgets
	shortageOn func(cluster.NodeID) rules.Shortage

	rival *candidate
	// onlyFewer says that the rival breaks no budget and has only the humblest victims, so more of them do more harm.
	onlyFewer bool

	lower, spare, guarded []*cluster.Pod // working memory
}

func (p *prospects) mayBeat(n cluster.NodeID, best *candidate) bool {
	shortage := p.shortageOn(n)
	if best != p.rival {
		p.rival, p.onlyFewer = best, best.violations == 0 && !p.s.RunsBelow(best.victims[0].Priority)
	}
	if p.onlyFewer && shortage.TakesMoreThan(len(best.victims)) || shortage.BreaksMoreThan(best.violations, p.s.Node(n).Guarded) {
		return false
	}
	p.lower = p.lower[:0]
	for _, pod := range p.s.Node(n).Pods {
		if mayEvict(pod, p.priority) {
			p.lower = append(p.lower, pod)
		}
	}
	if best.violations == 0 && !p.mayDoLessHarm(n, shortage, p.lower, best) { // this spares most nodes their budgets
		return false
	}
	p.spare, p.guarded = p.spare[:0], p.guarded[:0]
	for _, pod := range p.lower {
		if p.budgets.spent(pod) {
			p.guarded = append(p.guarded, pod)
		} else {
			p.spare = append(p.spare, pod)
		}
	}
	switch violations := shortage.Fewest(p.guarded, p.spare); {
	case violations != best.violations:
		return violations < best.violations
	case violations == 0:
		return p.mayDoLessHarm(n, shortage, p.spare, best)
	}
	return p.mayDoLessHarm(n, shortage, p.lower, best)
}

// mayDoLessHarm compares, but for budgets, with the mildest eviction among some pods that can be hoped for.
func (p *prospects) mayDoLessHarm(n cluster.NodeID, shortage rules.Shortage, pods []*cluster.Pod, best *candidate) bool {
	top := best.victims[0]
	lowest, latest := top.Priority, int64(math.MinInt64)
	humbler, allowed := make([]*cluster.Pod, 0, 64), make([]*cluster.Pod, 0, 64)
	for _, pod := range pods {
		switch {
		case pod.Priority < top.Priority:
			humbler, allowed, lowest = append(humbler, pod), append(allowed, pod), min(lowest, pod.Priority)
		case pod.Priority == top.Priority:
			allowed, latest = append(allowed, pod), max(latest, pod.Started)
		}
	}
	if len(humbler) > 0 && shortage.Fewest(humbler, nil) <= len(humbler) {
		return true
	}
	count := max(shortage.Fewest(allowed, nil), 1)
	return count <= len(allowed) && cmp.Or(
		cmp.Compare(weight(top.Priority)+int64(count-1)*weight(lowest), best.prioritySum()),
		cmp.Compare(count, len(best.victims)),
		cmp.Compare(top.Started, latest),
		cmp.Compare(p.s.TieBreak(n), best.tieBreak),
	) < 0
}
