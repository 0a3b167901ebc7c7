package controllers_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/internal/recorded"
	"github.com/berthproject/berth/test/controllers"
	"github.com/berthproject/berth/test/controllers/internal/live"
	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

const kept = "../../internal/recorded/testdata"

var (
	scenarios = flag.Int("scenarios", scenario.Round, "how many generated scenarios to play")
	releases  = flag.Int("releases", 50, "how many generated releases to gate and apply")
	upgrades  = flag.Int("upgrades", 20, "how many generated upgrades to play")
	firstSeed = flag.Int("seed", 1, "the seed of the first scenario; each takes the next")
	seeds     = flag.String("seeds", "", "play only these seeds, such as 7,212")
	atOnce    = flag.Int("at-once", 60, "how many runs to have in progress")
	runs      = flag.Int("runs", 1, "play each scenario at least this often, with different timings")
	mostRuns  = flag.Int("most-runs", 6, "give up on a mismatch after this many runs")
	shrink    = flag.Int("shrink", 3, "shrink this many disagreements, and keep them in "+kept)
	keep      = flag.String("keep", "", "write every generated case into this folder, as it is")
	record    = flag.String("record", "", "play the stories and kept cases whose names match this pattern, and record them anew")
)

func newJudge(t *testing.T) *controllers.Judge {
	t.Helper()
	t.Setenv("GOGC", "300") // for the control plane, which has memory to spare sooner than CPU
	stage, err := live.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stage.Stop(); err != nil {
			t.Error(err)
		}
	})
	return controllers.NewJudge(stage, *atOnce)
}

func chosenSeeds(t *testing.T) (chosen []int) {
	t.Helper()
	if err := json.Unmarshal([]byte("["+*seeds+"]"), &chosen); err != nil {
		t.Fatalf("-seeds: %v", err)
	}
	for i := 0; *seeds == "" && i < *scenarios; i++ {
		chosen = append(chosen, *firstSeed+i)
	}
	return chosen
}

func TestGeneratedScenarios(t *testing.T) {
	if *record != "" {
		t.Skip("recording")
	}
	judge, chosen, limits := newJudge(t), chosenSeeds(t), controllers.Runs{Least: *runs, Most: *mostRuns}
	findings := make([]*controllers.Finding, len(chosen))
	inTurn(len(chosen), func(i int) {
		seed, began := chosen[i], time.Now()
		s := scenario.Generate(uint64(seed))
		f, err := judge.Try(t.Context(), s, seed, limits)
		if err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, s.JSON())
			return
		}
		findings[i] = f
		if f.Disagreement != nil {
			t.Errorf("seed %d, in %d runs: %v\n%s", seed, f.Runs, f.Disagreement, s.JSON())
		} else if f.Runs > *runs || len(f.Case.Outcomes) > 1 || *seeds != "" {
			t.Logf("seed %d agrees, in %d runs and %.0f s: %v", seed, f.Runs, time.Since(began).Seconds(), f.Case.Outcomes)
		}
		if *keep != "" {
			keepCase(t, f, *keep, fmt.Sprint("seed-", seed))
		}
	})

	shown := tally(t, findings)
	if chosen[0] == 1 && len(chosen) >= scenario.Round {
		requireAll(t, shown)
	}

	var group sync.WaitGroup
	left := *shrink
	for i, f := range findings {
		if f == nil || f.Disagreement == nil || left == 0 {
			continue
		}
		left--
		group.Go(func() {
			seed := chosen[i]
			smaller, err := judge.Shrink(t.Context(), scenario.Generate(uint64(seed)), f, seed, limits)
			if err != nil {
				t.Errorf("shrink seed %d: %v", seed, err)
			}
			t.Logf("seed %d shrinks to %s: %v", seed, smaller.Case.Scenario, smaller.Disagreement)
			keepCase(t, smaller, kept, fmt.Sprint("seed-", seed))
			t.Logf("name seed-%d.yaml in %s for what it shows, and commit it with the fix", seed, kept)
		})
	}
	group.Wait()
}

func TestGeneratedReleases(t *testing.T) {
	if *record != "" {
		t.Skip("recording")
	}
	judge, verdicts := newJudge(t), make([]engine.Verdict, *releases)
	inTurn(*releases, func(i int) {
		var err error
		seed := *firstSeed + i
		s := scenario.GenerateRelease(uint64(seed))
		if verdicts[i], err = judge.TryRelease(t.Context(), s, seed); err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, s.JSON())
		}
	})
	counts := map[engine.Verdict]int{}
	for _, verdict := range verdicts {
		counts[verdict]++
	}
	t.Logf("%d releases: %d pass, %d fail, %d unknown", *releases, counts[engine.Yes], counts[engine.No], counts[engine.Unknown])
	if least := *releases * 3 / 10; counts[engine.Yes] < least || counts[engine.No] < least || counts[engine.Unknown] > 0 {
		t.Errorf("want at least %d to pass and to fail, and no unknown", least)
	}
}

func TestGeneratedUpgrades(t *testing.T) {
	if *record != "" {
		t.Skip("recording")
	}
	judge, ends := newJudge(t), make([]string, *upgrades)
	inTurn(*upgrades, func(i int) {
		var err error
		seed := *firstSeed + i
		s := scenario.GenerateUpgrade(uint64(seed))
		if ends[i], err = judge.TryUpgrade(t.Context(), s, seed); err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, s.JSON())
		}
	})
	counts := map[string]int{}
	for _, end := range ends {
		counts[end]++
	}
	t.Logf("%d upgrades: %v", *upgrades, counts)
	if least := *upgrades / 5; counts[controllers.Completes] < least || counts[controllers.Blocks] < least {
		t.Errorf("want at least %d to complete and to block", least)
	}
}

// inTurn starts each call when there is room for its first run.
func inTurn(n int, call func(i int)) {
	var group sync.WaitGroup
	room := make(chan struct{}, *atOnce)
	for i := range n {
		room <- struct{}{}
		group.Go(func() { call(i); <-room })
	}
	group.Wait()
}

func keepCase(t *testing.T, f *controllers.Finding, folder, name string) {
	t.Helper()
	if err := controllers.Keep(t.Context(), f.Case, filepath.Join(folder, name+".yaml")); err != nil {
		t.Error(err)
	}
}

// tally logs the figures of a run, and returns how many scenarios showed each behaviour.
func tally(t *testing.T, findings []*controllers.Finding) map[string]int {
	t.Helper()
	shown := map[string]int{}
	var played, yes, disagree, again, varied int
	for _, f := range findings {
		if f == nil {
			continue
		}
		played++
		for _, behaviour := range f.Case.Shows {
			shown[behaviour]++
		}
		if f.Case.Outcomes[0].Verdict == recorded.Yes {
			yes++
		}
		if len(f.Case.Outcomes) > 1 {
			varied++
		}
		if f.Disagreement != nil {
			disagree++
		} else if f.Runs > *runs {
			again++
		}
	}
	var table strings.Builder
	for _, behaviour := range slices.Sorted(maps.Keys(shown)) {
		fmt.Fprintf(&table, "%5d %s\n", shown[behaviour], behaviour)
	}
	t.Logf("exercised:\n%s", &table)
	t.Logf("%d scenarios, %d of them a yes: %d disagree, %d agree only after further runs, and %d had several outcomes", played, yes, disagree, again, varied)
	return shown
}

func requireAll(t *testing.T, shown map[string]int) {
	t.Helper()
	for _, behaviour := range controllers.Behaviours() {
		if shown[behaviour] == 0 {
			t.Errorf("never exercised: %s", behaviour)
		}
	}
}

func keptCases(t *testing.T) map[string]*recorded.Case {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(kept, "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]*recorded.Case{}
	for _, path := range paths {
		if cases[strings.TrimSuffix(filepath.Base(path), ".yaml")], err = recorded.Read(path); err != nil {
			t.Fatal(err)
		}
	}
	return cases
}

// What the real cluster did is recorded, whether or not Berth agrees.
func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("give -record")
	}
	pattern, err := regexp.Compile(*record)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]*scenario.Scenario{}
	for name, c := range keptCases(t) {
		all[name] = new(scenario.Scenario)
		if err := json.Unmarshal(c.Scenario, all[name]); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	maps.Copy(all, scenario.Stories())
	names := live.Where(slices.Sorted(maps.Keys(all)), pattern.MatchString)
	judge := newJudge(t)
	inTurn(len(names), func(i int) {
		f, err := judge.Try(t.Context(), all[names[i]], 0, controllers.Runs{Least: *runs, Most: *mostRuns})
		if err != nil {
			t.Errorf("%s: %v", names[i], err)
			return
		}
		if f.Disagreement != nil {
			t.Errorf("%s: %v", names[i], f.Disagreement)
		}
		keepCase(t, f, kept, names[i])
	})
}

func TestEachBehaviourHasAKeptCase(t *testing.T) {
	shown := map[string]int{}
	for _, c := range keptCases(t) {
		for _, behaviour := range c.Shows {
			shown[behaviour]++
		}
	}
	requireAll(t, shown)
}
