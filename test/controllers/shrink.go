package controllers

import (
	"context"
	"sync"

	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// Shrink returns the smallest scenario that it finds which disagrees in the same aspect.
// A run takes tens of seconds, mostly in waiting, so it tries all cuts at once, and then
// ever longer combinations of those that worked.
func (j *Judge) Shrink(ctx context.Context, s *scenario.Scenario, f *Finding, timing int, runs Runs) (*Finding, error) {
	aspect := f.Disagreement.Aspect
	// tryAll reports which disagree. One that cannot be played does not.
	tryAll := func(candidates []*scenario.Scenario) []bool {
		disagrees := make([]bool, len(candidates))
		var group sync.WaitGroup
		for i, candidate := range candidates {
			group.Go(func() {
				f, err := j.Try(ctx, candidate, timing, Runs{1, 1})
				disagrees[i] = err == nil && f.Disagreement != nil && f.Disagreement.Aspect == aspect
			})
		}
		group.Wait()
		return disagrees
	}
	for range shrinkRounds {
		cuts := s.Cuts()
		var singles, combinations []*scenario.Scenario
		for _, cut := range cuts {
			singles = append(singles, s.With(cut))
		}
		var working []scenario.Cut
		for i, disagrees := range tryAll(singles) {
			if disagrees {
				working = append(working, cuts[i])
				combinations = append(combinations, s.With(working...))
			}
		}
		if len(working) == 0 {
			break
		}
		s = combinations[0]
		for i, disagrees := range tryAll(combinations[1:]) {
			if disagrees {
				s = combinations[1+i]
			}
		}
	}
	// A single run may have disagreed by its timing alone.
	smaller, err := j.Try(ctx, s, timing, runs)
	if err != nil || smaller.Disagreement == nil {
		return f, err
	}
	return smaller, nil
}

const shrinkRounds = 3
