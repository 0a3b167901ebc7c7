package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
)

func (s *subject) summary(a *Account) string {
	if i := slices.IndexFunc(a.Nodes, func(v NodeVerdict) bool { return v.Name == s.Only }); i >= 0 && a.Nodes[i].Rejections != nil {
		var facts []string
		for _, r := range a.Nodes[i].Rejections {
			facts = append(facts, r.Facts...)
		}
		return fmt.Sprintf("%s does not fit %s: %s.", s.Pod, s.Only, strings.Join(facts, "; "))
	}
	if n, exists := s.View.NodeNamed(s.Only); exists && s.Plan != nil && !s.Plan.Considered().Has(n) {
		return fmt.Sprintf("%s cannot go to %s, which is not among the candidates.", s.Pod, s.Only)
	}
	switch s.Outcome {
	case schedule.Placed:
		return fmt.Sprintf("%s goes to %s, %s.", s.Pod, s.Node, s.whyThere(a.Nodes))
	case schedule.Preempts:
		return fmt.Sprintf("%s fits no node as things are, and gets %s by evicting %s.", s.Pod, s.Preemption.Node, list(s.Preemption.Victims))
	case schedule.Unschedulable:
		return fmt.Sprintf("%s fits no node: %s.", s.Pod, s.whyNowhere(a.Conflicts))
	case schedule.Rejected:
		return fmt.Sprintf("%s is never created: %s.", s.Pod, s.whyRefused())
	}
	return fmt.Sprintf("%s stays Pending: %s.", s.Pod, s.Message)
}

func (s *subject) whyThere(nodes []NodeVerdict) string {
	switch {
	case s.Admitted().Spec.NodeName != "":
		return "which it names, and whose kubelet would accept it"
	case s.Hold != nil && s.Hold.Node == s.Node:
		return "where reservation " + s.Hold.Reservation + " has a hold for it"
	case s.Feasible == 1:
		return fmt.Sprintf("the only one of %d nodes that fits", s.Considered)
	case s.Admitted().Status.NominatedNodeName == s.Node:
		return "its nominated node, which is taken without comparing scores"
	}
	text := fmt.Sprintf("the best of %d nodes that fit", s.Feasible)
	if len(nodes) < 2 || nodes[1].Rejections != nil {
		return text
	}
	winner, next := nodes[0], nodes[1]
	if winner.Total == next.Total {
		return fmt.Sprintf("%s; it ties with %s, and kube-scheduler would pick either", text, next.Name)
	}
	lead := func(rule rules.Rule) int64 { return winner.Scores[rule] - next.Scores[rule] }
	most := slices.MaxFunc(slices.Sorted(maps.Keys(winner.Scores)), func(a, b rules.Rule) int { return int(lead(a) - lead(b)) })
	return fmt.Sprintf("%s: it leads %s by %d, with %+d from %s", text, next.Name, winner.Total-next.Total, lead(most), most)
}

func (s *subject) whyNowhere(conflicts []Conflict) string {
	if len(conflicts) == 0 {
		return "there are none to choose from"
	}
	const readable = 4
	conflict := conflicts[0]
	var conditions []*rules.Condition
	for _, c := range s.conditions {
		if slices.Contains(conflict.Clauses, s.clause(c)) {
			conditions = append(conditions, c)
		}
	}
	var plain []string
	for _, c := range conditions {
		if c.Term == 0 {
			plain = append(plain, c.Text)
		}
	}
	if terms := termsOf(conditions); len(terms) > 1 {
		plain = append(plain, "either "+s.alternatives(terms).Text)
	} else {
		plain = textsOf(conditions)
	}
	_, unusable := conditions[0].Cause.(rules.UnusableClaim)
	switch only := conditions[0]; {
	case conflict.Contradiction:
		return "its selector contradicts itself, since no node could have " + list(plain)
	case len(conditions) > readable:
		return fmt.Sprintf("none of the %d meets all %d clauses of the conflict", s.Considered, len(conditions))
	case len(plain) == 2:
		return fmt.Sprintf("it needs one with %s, and none of the %d has both", list(plain), s.Considered)
	case len(plain) > 2:
		return fmt.Sprintf("it needs one with %s, and none of the %d has all that", list(plain), s.Considered)
	case unusable, only.Fact(s.misses[0].Nearest) == only.Fact(s.misses[len(s.misses)-1].Nodes[0]) && only.Blockers != nil:
		return only.Fact(s.misses[0].Nearest)
	}
	return fmt.Sprintf("it needs one with %s, and none of the %d has that", plain[0], s.Considered)
}

func (s *subject) whyRefused() string {
	r := s.Refusal
	switch {
	case r.By == admit.Validation:
		return fmt.Sprintf("it is invalid: %v", r.Cause)
	case r.Claim != "":
		return fmt.Sprintf("%s refuses its claim %s: %v", r.By, r.Claim, r.Cause)
	}
	return fmt.Sprintf("%s admission refuses it: %v", r.By, r.Cause)
}
