package engine

import (
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Decision is what would become of one pod.
type Decision = schedule.Decision

// Preemption is an eviction that would make room.
type Preemption = schedule.Preemption

// Hold is room that a reservation keeps for a pod.
type Hold = schedule.Hold

// Device is one that a pod's ResourceClaim gets.
type Device = schedule.Device

// Outcome is a decision in one word.
type Outcome = schedule.Outcome

// The outcomes, as in the API.
const (
	Placed         = schedule.Placed
	Unschedulable  = schedule.Unschedulable
	Preempts       = schedule.Preempts
	Rejected       = schedule.Rejected
	Gated          = schedule.Gated
	NoScheduler    = schedule.NoScheduler
	Withdrawn      = schedule.Withdrawn
	CannotStart    = schedule.CannotStart
	NotCreated     = schedule.NotCreated
	WaitsForPerson = schedule.WaitsForPerson
)

// Placements is the answer of Schedule.
type Placements struct {
	Judgement
	Remarks
	Decisions []Decision // in the order decided
}

// Schedule decides each pod of a workload: by priority, then in the order given,
// each seeing those before it.
func (s *Snapshot) Schedule(ctx context.Context, q Question) (*Placements, error) {
	ss, r, err := s.open(q)
	if err != nil {
		return nil, err
	}
	answer := &Placements{Remarks: ss.Remarks, Decisions: make([]Decision, 0, len(r.pods))}
	err = r.decide(ctx, func(i int, attempt *schedule.Attempt) bool {
		if i > 0 {
			attempt.ShareWith(&answer.Decisions[i-1])
		}
		answer.Decisions = append(answer.Decisions, attempt.Decision)
		return true
	})
	if err != nil {
		return nil, err
	}
	answer.Judgement = Combine(schedule.JudgeAll(ss.namer, answer.Decisions), ss.doubts(), ss.unplayed())
	return answer, nil
}

// unplayed doubts each controller whose new template would replace running pods. To place
// the replicas that it lacks says nothing of those.
func (ss *session) unplayed() Judgement {
	t := verdict.Tally{Namer: ss.namer}
	for _, subject := range ss.subjects {
		key := manifest.KeyOf(subject.Object)
		if subject.Stored || !workload.TraitsOf(key.Kind).Rolls || !workload.Changed(ss.base, subject.Object) ||
			len(workload.OneOfEachRole(ss.base, subject.Object)) == 0 {
			continue
		}
		gap := verdict.Gap{Kind: verdict.Rollout, Text: words.Say("the rollout of %s, whose template has changed", key), Names: []words.Word{words.Kind("changed-template")}}
		t.Doubt(ss.options.Accepted.Unknowns(ss.namer, []verdict.Gap{gap}), func() words.Text { return words.Object(key) })
	}
	return t.Judgement()
}

// AllOrNothing withdraws every placement if any pod has none.
func (p *Placements) AllOrNothing() {
	first := slices.IndexFunc(p.Decisions, func(d Decision) bool { return d.Outcome != Placed })
	if first < 0 {
		return
	}
	message := words.Say("it fits, but the batch is all or nothing and %s is not placed", words.Worded(p.Decisions[first].Pod)).String()
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.Outcome == Placed {
			d.Outcome, d.Node, d.Message, d.Hold, d.Devices = Withdrawn, "", message, nil, nil
		}
	}
}
