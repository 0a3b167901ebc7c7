package engine

import (
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

type (
	// Change is one thing that might happen to a cluster.
	Change = whatif.Change
	// Action is a kind of change.
	Action = whatif.Action
	// Selection is some nodes, by name and by label.
	Selection = whatif.Selection
)

// The actions. The API's Change describes them.
const (
	Write    = whatif.Write
	AddNodes = whatif.AddNodes
	Remove   = whatif.Remove
	Fail     = whatif.Fail
	Cordon   = whatif.Cordon
	Uncordon = whatif.Uncordon
	Drain    = whatif.Drain
	Label    = whatif.Label
	Taint    = whatif.Taint
	Resize   = whatif.Resize
	Apply    = whatif.Apply
	Scale    = whatif.Scale
	Delete   = whatif.Delete
)

// After returns the cluster once changes have been made and the pods that they
// displace or create have been scheduled. Pods that were pending stay so, to be
// asked about. Changes that only Write are stored as they are, and move nothing.
// Nil schedulers means kube-scheduler as it comes.
func (s *Snapshot) After(ctx context.Context, changes []Change, schedulers *Schedulers) (after *Snapshot, warnings []error, err error) {
	return s.Supposing(ctx, changes, Question{Schedulers: schedulers})
}

// Supposing is After with the schedulers and assumptions of a question that is to follow.
func (s *Snapshot) Supposing(ctx context.Context, changes []Change, q Question) (after *Snapshot, warnings []error, err error) {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Action != Write }) {
		var records []manifest.Record
		for _, c := range changes {
			records = append(records, c.Records...)
		}
		after, applied, err := s.Apply(records)
		return after, applied.Warnings, err
	}
	ss, err := s.newSession(Question{Schedulers: q.Schedulers, Accept: q.Accept, NoLearning: q.NoLearning, DryRun: q.DryRun, Catalog: q.Catalog, Autoscale: q.Autoscale})
	if err == nil {
		changes, err = ss.submitAll(changes)
	}
	if err != nil {
		return nil, nil, err
	}
	result, err := ss.world().Run(ctx, changes, false)
	if err != nil {
		return nil, nil, err
	}
	for _, note := range ss.Notes {
		ss.warnings = append(ss.warnings, words.Errorf("%s", words.Worded(note)))
	}
	return &Snapshot{*result.After}, ss.warnings, nil
}

func (ss *session) world() whatif.World {
	return whatif.World{Base: ss.base, Options: ss.options, Catalog: ss.catalog(), Autoscale: ss.Autoscale, Write: func(fork *cluster.Fork, records []manifest.Record) error {
		if len(records) == 0 { // simulations that write nothing run side by side
			return nil
		}
		applied, err := apply(fork, records)
		ss.warnings = append(ss.warnings, applied.Warnings...)
		return err
	}}
}

// explainFailures groups pods that got no node, and explains one of each group in
// the cluster that they were left in.
func (ss *session) explainFailures(ctx context.Context, left whatif.Aftermath) ([]PendingGroup, error) {
	s := &Snapshot{*left.After}
	type cause struct {
		workload manifest.Key
		outcome  Outcome
		message  string
	}
	var groups []PendingGroup
	position, first := map[cause]int{}, map[string]*whatif.Failure{}
	for i, f := range left.Failures {
		c := cause{f.Workload, f.Outcome, f.Message}
		if f.Outcome == Rejected || f.Object == nil { // its message has its name
			c.message = ""
		}
		if _, seen := position[c]; !seen {
			position[c], first[f.Pod], groups = len(groups), &left.Failures[i], append(groups, PendingGroup{Workload: f.Workload})
		}
		groups[position[c]].Pods = append(groups[position[c]].Pods, f.Pod)
	}
	slices.SortStableFunc(groups, func(a, b PendingGroup) int { return len(b.Pods) - len(a.Pods) })
	return groups, parallel.Each(len(groups), func(i int) (err error) {
		f := first[groups[i].Pods[0]]
		if i >= maxFailuresExplained || f.Object == nil || ss.options.Refused[f.Workload] != nil {
			e := &Explanation{Decision: &f.Decision, Pods: 1, Judgement: schedule.JudgeAll(ss.namer, []Decision{f.Decision})}
			e.Summary = explain.Fate(&f.Decision).For(ss.namer)
			if f.Object != nil && i >= maxFailuresExplained {
				e.Limits = []string{words.Say("only the %d largest groups are explained", maxFailuresExplained).String()}
			}
			groups[i].Explanation = e
			return nil
		}
		q := ss.about(nil)
		q.Admitted, q.Candidates = false, nil
		if pod := left.After.Pod(f.Pod); pod != nil {
			q.Stored = []manifest.Key{pod.Key()}
		} else { // it was refused
			q.Objects, q.copies = []manifest.Object{f.Object}, true
		}
		groups[i].Explanation, err = s.Explain(ctx, q)
		return err
	})
}

const maxFailuresExplained = 20
