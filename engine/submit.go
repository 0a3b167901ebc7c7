package engine

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/policy"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Trial is a real API server's verdict on an object that it does not store.
type Trial = admit.Trial

// submit puts a controller through the policies for its own kind, and returns it as they
// leave it. The session keeps what else they say.
func (ss *session) submit(s *cluster.Snapshot, object manifest.Object) (_ manifest.Object, admitted bool) {
	key := manifest.KeyOf(object)
	if ss.Admitted || key.Kind == manifest.Pod || !policy.Exist(s) {
		return object, true
	}
	sub := ss.options.DryRun.Settle(admit.Controller(s, object), object)
	for _, warning := range sub.Warnings {
		ss.note(words.Say("%s: %s", key, warning))
	}
	ss.submitted.Doubt(ss.options.Accepted.Unknowns(ss.namer, sub.Gaps), func() words.Text { return words.Object(key) })
	if sub.Refusal == nil {
		return sub.Object, true
	}
	if ss.options.Refused == nil {
		ss.options.Refused = map[manifest.Key]*admit.Refusal{}
	}
	ss.options.Refused[key] = sub.Refusal
	ss.submitted.Fail(verdict.Refused, sub.Refusal.Message(""))
	return object, false
}

// submitAll submits the controllers that some changes apply, and leaves out those that are
// refused: whatever the cluster has in their place stays as it is.
func (ss *session) submitAll(changes []Change) ([]Change, error) {
	var others []manifest.Record
	bound := policy.Exist(ss.base)
	for _, c := range changes {
		bound = bound || slices.ContainsFunc(c.Objects, policy.Binds)
	}
	if !bound {
		return changes, nil
	}
	for _, c := range changes {
		others = append(others, c.Records...)
		for _, object := range c.Objects {
			if c.Action == Apply && !workload.Is(object) {
				others = append(others, manifest.Encode(object))
			}
		}
	}
	fork := ss.base.Fork() // a release may bring its own namespace and policies
	if _, err := apply(fork, others); err != nil {
		return nil, err
	}
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Action != Apply {
			continue
		}
		changes[i].Objects = nil
		for _, object := range c.Objects {
			admitted := true
			if workload.Is(object) {
				object, admitted = ss.submit(fork.View(), workload.Applied(fork.View(), object))
			}
			if admitted {
				changes[i].Objects = append(changes[i].Objects, object)
			} else {
				ss.note(ss.options.Refused[manifest.KeyOf(object)].Message(""))
			}
		}
	}
	ss.options.Refused = nil
	return changes, nil
}

// refused explains that a workload is, or returns nil.
func (ss *session) refused(key manifest.Key) *Explanation {
	refusal := ss.options.Refused[key]
	if refusal == nil {
		return nil
	}
	d := &Decision{Pod: key.Path(), Workload: key, Outcome: schedule.Rejected, Message: refusal.Message("").For(ss.namer)}
	e := &Explanation{Decision: d, Pods: 1, Judgement: ss.submitted.Judgement()}
	e.Summary = words.Say("%s is refused, so it makes no pods.", key).For(ss.namer)
	return e
}
