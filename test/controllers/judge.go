// Package controllers holds Berth's what-ifs to the real API server, controller manager and
// scheduler. It plays generated scenarios to both, and shrinks any on which they differ.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers/internal/live"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// Judge plays scenarios. Any number of goroutines may use it.
type Judge struct {
	stage *live.Stage
	// places has an item for each run in progress.
	places chan struct{}
}

// NewJudge returns a judge that has at most some runs in progress at once.
func NewJudge(stage *live.Stage, atOnce int) *Judge {
	return &Judge{stage: stage, places: make(chan struct{}, atOnce)}
}

// Runs bounds how often a scenario is played. Runs beyond the least are made only while
// Berth's answer is none of the outcomes.
type Runs struct{ Least, Most int }

// Finding is what came of a scenario.
type Finding struct {
	// Case has the first run's export, and the outcome of each run that started alike.
	Case *recorded.Case
	// Disagreement is nil if Berth agrees.
	Disagreement *recorded.Disagreement
	Runs         int
}

// Try plays a scenario, each time with the next timing, and asks Berth.
func (j *Judge) Try(ctx context.Context, s *scenario.Scenario, timing int, runs Runs) (*Finding, error) {
	var first *Finding
	byStart := map[string]*Finding{}
	for n := 1; ; n++ {
		run, err := j.play(ctx, s, timing+n-1)
		if err != nil {
			return nil, err
		}
		f := byStart[run.Start()]
		if f == nil {
			f = new(Finding)
			if f.Case, err = run.Case(); err != nil {
				return nil, err
			}
			f.Case.Scenario = s.JSON()
			byStart[run.Start()], first = f, cmp.Or(first, f)
		}
		f.Case.Shows = slices.Compact(slices.Sorted(slices.Values(append(f.Case.Shows, behavioursOf(run)...))))
		if err := f.add(ctx, outcomeOf(run)); err != nil {
			return nil, err
		}
		f.Runs, first.Runs = n, n
		if n < runs.Least {
			continue
		}
		for _, f := range byStart {
			if f.Disagreement != nil && f.Disagreement.Aspect == recorded.FalseYes { // no further run can excuse it
				return f, nil
			}
		}
		if first.Disagreement == nil || n >= runs.Most {
			return first, nil
		}
	}
}

func (j *Judge) play(ctx context.Context, s *scenario.Scenario, timing int) (*live.Run, error) {
	j.places <- struct{}{}
	defer func() { <-j.places }()
	return j.stage.Play(ctx, s, timing)
}

func (f *Finding) add(ctx context.Context, outcome recorded.Outcome) error {
	if !slices.ContainsFunc(f.Case.Outcomes, func(o recorded.Outcome) bool { return o.Compare(outcome) == recorded.Same }) {
		f.Case.Outcomes = append(f.Case.Outcomes, outcome)
	}
	f.Disagreement = nil
	if err := f.Case.Check(ctx); !errors.As(err, &f.Disagreement) {
		return err
	}
	return nil
}
