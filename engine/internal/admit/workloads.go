package admit

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/policy"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Submission is a controller after the policies for its own kind.
type Submission struct {
	// Object is as it would be stored. If it is refused, it is as far as it got.
	Object   manifest.Object
	Refusal  *Refusal
	Warnings []words.Text
	Gaps     []verdict.Gap
}

// Controller admits one as it is created or, if the inventory has one of its name, updated.
// It does not change the object that it is given.
func Controller(s *cluster.Snapshot, object manifest.Object) Submission {
	sub, key := Submission{Object: object}, manifest.KeyOf(object)
	request := policy.Request{Cluster: s, Old: s.Object(key)}
	var doubts []policy.Doubt
	for turn := 0; turn == 0 || turn == 1 && request.Reinvokes(); turn++ {
		changes, outcome := request.Mutate(sub.Object)
		for _, change := range changes {
			sub.Object = change.After
			if turn == 0 {
				sub.Warnings = append(sub.Warnings, words.Say("MutatingAdmissionPolicy %s changes it", words.Name(change.Policy)))
			}
		}
		if doubts = append(doubts, outcome.Doubts...); !sub.heed(outcome, mutatingPolicies, "mutating") {
			return sub
		}
	}
	sub.heed(request.Validate(sub.Object, func(string) words.Text {
		if doubts == nil {
			return words.Text{}
		}
		return mayBeChangedBy(doubts[0].Policy)
	}), validatingPolicies, "validating")
	return sub
}

func mayBeChangedBy(policy string) words.Text {
	return words.Say("it would refuse it unless policy %q changes it", words.Name(policy))
}

// Refuses reports whether a validating policy is sure to refuse a controller as it stands.
func Refuses(s *cluster.Snapshot, object manifest.Object) bool {
	return policy.Exist(s) && (&policy.Request{Cluster: s, Old: s.Object(manifest.KeyOf(object))}).Validate(object, nil).Denial != nil
}

func (sub *Submission) heed(outcome policy.Outcome, plugin string, sort words.Plain) (admitted bool) {
	key := manifest.KeyOf(sub.Object)
	if outcome.Denial != nil {
		sub.Refusal = &Refusal{By: plugin, Cause: outcome.Denial, Controller: key}
		return false
	}
	sub.Warnings = append(sub.Warnings, outcome.Warnings...)
	for _, doubt := range outcome.Doubts {
		sub.Gaps = append(sub.Gaps, hookOf(doubt).gap(sort, words.Plain(key.Kind.Name())))
	}
	return true
}
