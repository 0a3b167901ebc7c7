package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

func (s *subject) headline(a *Account) words.Text {
	switch s.Outcome {
	case schedule.Placed:
		return words.Say("it fits, and would go to %s", words.Node(s.Node))
	case schedule.Preempts:
		return words.Say("it has to preempt, as %s", s.whyNowhere(a.Conflicts))
	case schedule.Unschedulable:
		if s.Refusal != nil {
			return words.Say("its ResourceClaim is refused: %v", s.Refusal.Cause)
		}
		return s.whyNowhere(a.Conflicts)
	case schedule.Rejected:
		return s.whyRefused()
	}
	return words.Say("%s", words.Worded(strings.TrimSuffix(s.Message, ".")))
}

func (s *subject) summary(a *Account, headline words.Text) words.Text {
	pod, only := words.Pod(s.Pod), words.Node(s.Only)
	if i := slices.IndexFunc(a.Nodes, func(v NodeVerdict) bool { return v.Name == only.For(s.Namer()) }); i >= 0 && a.Nodes[i].Rejections != nil {
		var facts []string
		for _, r := range a.Nodes[i].Rejections {
			facts = append(facts, r.Facts...)
		}
		return words.Say("%s does not fit %s: %s.", pod, only, words.Worded(strings.Join(facts, "; ")))
	}
	if n, exists := s.View.NodeNamed(s.Only); exists && s.Plan != nil && !s.Plan.Considered().Has(n) {
		return words.Say("%s cannot go to %s, which is not among the candidates.", pod, only)
	}
	switch s.Outcome {
	case schedule.Placed:
		return words.Say("%s goes to %s, %s.", pod, words.Node(s.Node), s.whyThere(a.Nodes))
	case schedule.Preempts:
		victims := words.Each(s.Preemption.Victims, words.Worded)
		return words.Say("%s fits no node as things are, and gets %s by evicting %s.", pod, words.Node(s.Preemption.Node), words.List(victims))
	case schedule.Unschedulable:
		return words.Say("%s fits no node: %s.", pod, headline)
	case schedule.CannotStart, schedule.NotCreated, schedule.WaitsForPerson:
		return Fate(&s.Decision)
	case schedule.Rejected:
		return words.Say("%s is never created: %s.", pod, headline)
	}
	return words.Say("%s stays Pending: %s.", pod, words.Worded(s.Message))
}

// Fate sums up a decision by its message alone.
func Fate(d *schedule.Decision) words.Text {
	pod, why := words.Pod(d.Pod), words.Worded(strings.TrimSuffix(d.Message, "."))
	switch d.Outcome {
	case schedule.CannotStart:
		return words.Say("%s gets %s, and cannot start: %s.", pod, words.Node(d.BoundNode), why)
	case schedule.NotCreated:
		return words.Say("%s is not created: %s.", pod, why)
	case schedule.WaitsForPerson:
		return words.Say("%s waits for a person: %s.", pod, why)
	}
	return words.Say("%s: %s", pod, words.Worded(d.Message))
}

func (s *subject) whyThere(nodes []NodeVerdict) words.Text {
	switch {
	case s.Admitted().Spec.NodeName != "":
		return words.Say("which it names, and whose kubelet would accept it")
	case s.Hold != nil && s.Hold.Node == s.Node:
		return words.Say("where reservation %s has a hold for it", words.Name(s.Hold.Reservation))
	case s.Feasible == 1:
		return words.Say("the only one of %d nodes that fits", s.Considered)
	case s.Admitted().Status.NominatedNodeName == s.Node:
		return words.Say("its nominated node, which is taken without comparing scores")
	}
	text := words.Say("the best of %d nodes that fit", s.Feasible)
	if len(nodes) < 2 || nodes[1].Rejections != nil {
		return text
	}
	winner, next := nodes[0], nodes[1]
	if winner.Total == next.Total {
		return words.Say("%s; it ties with %s, and kube-scheduler would pick either", text, words.Worded(next.Name))
	}
	lead := func(rule rules.Rule) int64 { return winner.Scores[rule] - next.Scores[rule] }
	most := slices.MaxFunc(slices.Sorted(maps.Keys(winner.Scores)), func(a, b rules.Rule) int { return int(lead(a) - lead(b)) })
	return words.Say("%s: it leads %s by %d, with %+d from %s", text, words.Worded(next.Name), winner.Total-next.Total, lead(most), words.Plain(most))
}

func (s *subject) whyRefused() words.Text {
	r := s.Refusal
	switch {
	case r.By == admit.Validation:
		return words.Say("it is invalid: %v", r.Cause)
	case r.Controller.Kind != "":
		return words.Say("its %s is refused: %v", words.Kind(r.Controller.Kind), r.Cause)
	case r.Quotes():
		return words.Of(r.Cause)
	case r.Claim != "":
		return words.Say("%s refuses its claim %s: %v", words.Plain(r.By), words.Name(r.Claim), r.Cause)
	}
	return words.Say("%s admission refuses it: %v", words.Plain(r.By), r.Cause)
}
