package fixes

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/near"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

const (
	maxMisses = 16 // groups of nodes to make drafts for, nearest first
	maxDrafts = 4  // for each
)

// gates is what the one edit is about that a pod allows in place.
const gates = "gates"

// propose returns what might mend an attempt.
func (s *Search) propose(attempt *schedule.Attempt, misses []*explain.Miss) (drafts []draft) {
	switch attempt.Outcome {
	case schedule.Rejected:
		return each(append([]*edit{unitSlip(attempt)}, s.mendRefusal(attempt)...)...)
	case schedule.NotCreated, schedule.WaitsForPerson:
		return nil
	case schedule.CannotStart:
		return each(s.freeVolume(attempt)...)
	case schedule.Gated:
		return each(onPod(EditPod, gates, 1, words.Say("remove the scheduling gates"), func(spec *corev1.PodSpec) { spec.SchedulingGates = nil }).
			costs(Margin, words.Say("it starts without whatever the gates wait for")))
	case schedule.NoScheduler:
		return each(s.otherSchedulers(attempt.Admitted().Spec.SchedulerName)...)
	}
	if attempt.Plan == nil && attempt.Refusal != nil { // of a claim
		return each(s.mendRefusal(attempt)...)
	}
	if attempt.Plan == nil {
		return nil
	}
	slips := s.slips(attempt)
	drafts = each(unitSlip(attempt), s.preempt(attempt), s.retireOldPod(attempt))
	for _, c := range attempt.Plan.Conditions() {
		drafts = append(drafts, each(slips[c]...)...)
	}
	drafts = append(drafts, each(s.makeRoom(attempt, misses)...)...)

	// A pod is not sent into somebody else's pool while it has nodes of its own.
	misses = slices.DeleteFunc(slices.Clone(misses), func(m *explain.Miss) bool { return m.Virtual || !m.Meant && m.Foreign != nil })
	s.passedOver = s.passedOver || len(misses) > maxMisses
	for _, miss := range misses[:min(len(misses), maxMisses)] {
		at := s.siteOf(attempt, miss, slips)
		at.othersAreUp = !misses[0].Down
		if len(miss.Unmet) > maxEdits {
			s.passedOver = true
			continue
		}
		drafts = append(drafts, at.drafts(at.unmet)...)
		// Once it may go there, the next round finds the ways to make room.
		if barriers := slices.DeleteFunc(slices.Clone(at.unmet), isCrowding); miss.Meant && len(barriers) > 0 && len(barriers) < len(at.unmet) {
			ways := at.drafts(barriers)
			drafts = append(drafts, ways[:min(len(ways), 1)]...)
		}
	}
	return drafts
}

// firstFew returns the first of some sorted drafts, and a last resort for when they all fail.
func firstFew(drafts []draft, count int) []draft {
	if len(drafts) <= count {
		return drafts
	}
	if i := slices.IndexFunc(drafts, draft.desperate); i >= count {
		return append(drafts[:count], drafts[i])
	}
	return drafts[:count]
}

// each makes a draft of each edit that is not nil.
func each(edits ...*edit) (drafts []draft) {
	for _, e := range edits {
		if e != nil {
			drafts = append(drafts, draft{e})
		}
	}
	return drafts
}

func (s *Search) otherSchedulers(written string) (edits []*edit) {
	for _, name := range slices.Sorted(maps.Keys(s.Options.Profiles)) {
		e := onPod(EditPod, "scheduler "+name, 1, words.Say("set schedulerName to %s", words.Name(name)), func(spec *corev1.PodSpec) { spec.SchedulerName = name })
		if e.costs(Margin, words.Say("it does without what %s would do for it", words.Name(written))); near.Name(written, name) || near.Part(written, name) {
			e.corrects().description = words.Say("did you mean %s? Set schedulerName to that", words.Name(name))
		}
		edits = append(edits, e)
	}
	return edits
}

// site is one node, and what the pod fails there.
type site struct {
	*schedule.Attempt
	search *Search
	miss   *explain.Miss
	id     cluster.NodeID
	node   *cluster.Node
	unmet  []*rules.Condition
	// slips has the corrections of conditions that seem to be written wrong.
	slips map[*rules.Condition][]*edit
	// othersAreUp says that some node that the pod is meant for is in service.
	othersAreUp bool
}

func (s *Search) siteOf(attempt *schedule.Attempt, miss *explain.Miss, slips map[*rules.Condition][]*edit) site {
	return site{Attempt: attempt, search: s, miss: miss, id: miss.Nearest, node: attempt.View.Node(miss.Nearest), unmet: miss.Unmet, slips: slips}
}

// drafts returns the cheapest ways to meet some conditions. Later conditions are
// edited first, so that removing an item does not move those still to be edited.
func (at site) drafts(conditions []*rules.Condition) []draft {
	drafts := []draft{nil}
	for _, condition := range slices.Backward(conditions) {
		longer := slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool { return !at.mayFollow(condition, d) })
		for _, e := range at.edits(condition) {
			for _, d := range drafts {
				switch {
				case e == nil:
				case d.includes(draft{e}): // one edit may meet two conditions
					longer = append(longer, d)
				default:
					longer = append(longer, append(slices.Clip(d), e))
				}
			}
		}
		slices.SortStableFunc(longer, draft.compareToTry)
		drafts = firstFew(longer, maxDrafts)
	}
	return slices.DeleteFunc(drafts, func(d draft) bool { return d == nil })
}

// mayFollow reports whether a condition may need no edit of its own. Replicas
// that repel each other stop once their own term goes, and an eviction frees room.
func (at site) mayFollow(c *rules.Condition, d draft) bool {
	switch c.Cause.(type) {
	case rules.Repelled:
		return slices.ContainsFunc(at.unmet, func(own *rules.Condition) bool { _, anti := own.Cause.(rules.PodAntiAffinity); return anti }) &&
			!slices.ContainsFunc(c.Blockers(at.id), func(p *cluster.Pod) bool { return !at.search.isReplica(at.Attempt, p) })
	case rules.Request:
		return slices.ContainsFunc(d, func(e *edit) bool { return e.Kind == Evict })
	}
	return false
}

// edits returns the ways to meet one condition. Some may be nil.
func (at site) edits(c *rules.Condition) (edits []*edit) {
	switch cause := c.Cause.(type) {
	case rules.Cordon:
		edits = append(edits, at.uncordon())
	case rules.Taint:
		switch {
		case cause.Key == corev1.TaintNodeUnschedulable:
			edits = append(edits, at.uncordon())
		case cluster.IsTransient(cause.Taint):
			edits = append(edits, at.revive())
		default:
			edits = append(edits, at.tolerate(c, cause.Taint))
		}
	case rules.Label:
		edits = append(edits, at.preferLabel(c, cause), at.label(c, cause))
	case rules.Request:
		edits = append(lowerRequests(at.Attempt, cause.Amount, cause.Free(at.id)), at.advertise(cause), at.admitMorePods(cause), doWithout(cause.Name))
	case rules.Feature:
		edits = append(edits, at.upgradeKubelet(cause))
	case rules.Skew:
		edits = loosenSpread(at.Admitted(), cause, cause.Excess(at.id))
	case rules.PodAffinity:
		edits = append(edits, preferCompany())
	case rules.PodAntiAffinity:
		edits = append(edits, at.makingWay(preferDistance(c, cause), c))
	case rules.DevicePart:
		return append(at.mendDevices(cause), doWithoutDevices(at.Admitted(), cause.Claim))
	case rules.HostPort:
		edits = append(edits, at.otherHostPort(c, cause.ContainerPort), dropHostPort(cause.ContainerPort))
	case nil:
		if c.Rule == rules.NodeAffinity && c.Path != "" {
			edits = append(edits, dropNodeAffinity())
		}
	}
	edits = append(edits, at.mendVolumes(c)...)
	if c.Blockers != nil {
		edits = append(edits, at.evictBlockers(c))
	}
	return edits
}
