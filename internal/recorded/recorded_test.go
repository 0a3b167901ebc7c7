package recorded_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthproject/berth/internal/recorded"
)

func TestWhatIfsAgreeWithRecordedClusters(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d cases: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".yaml"), func(t *testing.T) {
			c, err := recorded.Read(path)
			if err != nil {
				t.Fatal(err)
			}
			if err := c.Check(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAnAnswerIsOneOfTheOutcomesAndAYesHoldsInAll(t *testing.T) {
	c, err := recorded.Read("testdata/share-rolls.yaml")
	if err != nil {
		t.Fatal(err)
	}
	actual := c.Outcomes[0]
	with := func(edit func(*recorded.Outcome)) recorded.Outcome {
		edited := actual
		edit(&edited)
		return edited
	}
	var (
		no         = with(func(o *recorded.Outcome) { o.Verdict = recorded.No })
		unfinished = with(func(o *recorded.Outcome) { o.Unfinished = true })
		unready    = with(func(o *recorded.Outcome) { o.Pods = map[string]recorded.Counts{"web:v1": {Unready: 1}} })
		old        = with(func(o *recorded.Outcome) { o.Pods = map[string]recorded.Counts{"web:v0": {Running: 1}} })
		priced     = with(func(o *recorded.Outcome) { o.Costs = []string{"1"} })
	)
	for want, outcomes := range map[recorded.Aspect][]recorded.Outcome{
		recorded.Same:           {unready, actual},
		recorded.FalseYes:       {actual, no},
		recorded.OtherEnd:       {unfinished},
		recorded.OtherCounts:    {unready, unfinished},
		recorded.OtherVersions:  {old},
		recorded.OtherSurvivors: {priced},
	} {
		c.Outcomes = outcomes
		got, err := recorded.Same, c.Check(t.Context())
		if disagreement, ok := errors.AsType[*recorded.Disagreement](err); ok {
			got = disagreement.Aspect
		} else if err != nil {
			t.Fatal(err)
		}
		if got != want {
			t.Errorf("against %v: got %q, want %q", outcomes, got, want)
		}
	}
}
