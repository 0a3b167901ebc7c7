package engine

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/berthproject/berth/engine/manifest"
)

// Blame is the search for the step with which a workload last stopped fitting.
type Blame struct {
	// Now is the fit in the snapshot that was asked. If it fits, there is no more.
	Now Fit
	// Steps is how many steps were undone.
	Steps int
	// Before and After are the fits on each side of the last of them. Before is nil
	// if the workload fitted nowhere.
	Before, After *Fit
	// Culprits are objects that the step changed, and whose changes alone stop the
	// workload. If that takes too many, Suspects counts others that may share the blame.
	Culprits []manifest.Key
	Suspects int
}

const maxCulprits = 20

// Blame looks back from s for a workload or, of several, for the first that does not fit by
// itself. past yields, for each step that led to s and the latest first, the records that undo it.
//
// Fitting can come and go, so a bisection could land on an old break that has
// since been mended. Every step is tried.
func (s *Snapshot) Blame(ctx context.Context, q Question, past iter.Seq[[]manifest.Record]) (*Blame, error) {
	fits, err := s.Fit(ctx, q)
	if err != nil {
		return nil, err
	}
	after := &fits[max(0, slices.IndexFunc(fits, func(f Fit) bool { return !f.Fits() }))]
	key := after.Workload
	fitIn := func(s *Snapshot) (*Fit, error) {
		fits, err := s.fit(ctx, q, func(other manifest.Key) bool { return other == key })
		if err != nil {
			return nil, err
		}
		return &fits[0], nil
	}
	blame := &Blame{Now: *after}
	if after.Fits() {
		return blame, nil
	}
	for undo := range past {
		// A pod that was created after the break is to be traced to the break.
		undo = slices.DeleteFunc(undo, func(r manifest.Record) bool { return r.Data == nil && slices.Contains(q.Stored, r.Key) })
		earlier, err := s.Restore(undo)
		if err != nil {
			return nil, err
		}
		before, err := fitIn(earlier)
		if err != nil {
			return nil, err
		}
		blame.Steps++
		if before.Fits() {
			redo := make([]manifest.Record, len(undo))
			for i, record := range undo {
				redo[i] = s.Get(record.Key)
			}
			blame.Before, blame.After = before, after
			return blame, blame.narrow(earlier, redo, fitIn)
		}
		s, after = earlier, before
	}
	return blame, nil
}

// narrow finds the culprits among changes that together stop a workload. The last
// change of the shortest prefix that does so is one, and the others come before it.
func (b *Blame) narrow(s *Snapshot, suspects []manifest.Record, fitIn func(*Snapshot) (*Fit, error)) (failure error) {
	stops := func(changes []manifest.Record) bool {
		changed, err := s.Restore(changes)
		var fit *Fit
		if err == nil {
			fit, err = fitIn(changed)
		}
		if err != nil {
			failure = err
		}
		return err != nil || !fit.Fits()
	}
	for len(suspects) > 0 && !stops(nil) {
		if len(b.Culprits) == maxCulprits {
			b.Suspects = len(suspects)
			break
		}
		last := sort.Search(len(suspects)-1, func(i int) bool { return stops(suspects[:i+1]) })
		next, err := s.Restore(suspects[last : last+1])
		if err != nil {
			return err
		}
		s, suspects, b.Culprits = next, suspects[:last], append(b.Culprits, suspects[last].Key)
	}
	return failure
}
