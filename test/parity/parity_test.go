package parity_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/test/parity"
	"github.com/berthproject/berth/test/parity/internal/generate"
)

var (
	decisions   = flag.Int("decisions", 10_000, "how many generated decisions to compare")
	seed        = flag.Uint64("seed", 1, "the seed of the first case; each case takes the next")
	deviceShare = flag.Uint64("devices", 40, "how many cases in a hundred have devices")
	version     = flag.String("version", "1.37", "the version of Kubernetes to compare with")
	program     = flag.String("judge", "", "cmd/judge, built for that version if it is not the newest")
)

func newJudge(t *testing.T) *parity.Judge {
	judge := &parity.Judge{Kubernetes: parity.Kubernetes{Version: *version, Program: *program}}
	t.Cleanup(judge.Close)
	return judge
}

func TestGeneratedCases(t *testing.T) {
	judge := newJudge(t)
	for seed := *seed; judge.Tally.Decisions < *decisions; seed++ {
		c := generate.Case(seed)
		if *version >= parity.DevicesSince && seed*37%100 < *deviceShare {
			c = generate.WithDevices(seed)
		}
		err := judge.Play(t.Context(), c)
		if d := new(parity.Disagreement); errors.As(err, &d) {
			t.Errorf("seed %d, after %d decisions: %v", seed, judge.Tally.Decisions, err)
			keep(t, judge.Kubernetes, c, d, seed)
			return
		} else if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Logf("exercised:\n%s", &judge.Tally)
	for _, event := range judge.Tally.Missing(*version) {
		t.Errorf("never exercised: %s", event)
	}
}

// keep shrinks a failure and writes it where TestKeptCases will find it.
func keep(t *testing.T, k parity.Kubernetes, c *parity.Case, d *parity.Disagreement, seed uint64) {
	t.Helper()
	text, disagreement, err := parity.Shrink(t.Context(), k, c, d.Aspect)
	if err != nil {
		t.Fatalf("shrink: %v", err)
	}
	path := filepath.Join("testdata", fmt.Sprintf("seed-%d.yaml", seed))
	header := "# " + strings.ReplaceAll(disagreement, "\n", "\n# ") + "\n"
	if err := os.WriteFile(path, append([]byte(header), text...), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Logf("shrunk to %s; name it for what it shows, and commit it with the fix", path)
}

// keptCases returns them by name.
func keptCases(t *testing.T) map[string]*parity.Case {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]*parity.Case{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		c := new(parity.Case)
		if err := yaml.UnmarshalStrict(text, c); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		cases[strings.TrimSuffix(filepath.Base(path), ".yaml")] = c
	}
	return cases
}

func TestKeptCases(t *testing.T) {
	judge := newJudge(t)
	for name, c := range keptCases(t) {
		t.Run(name, func(t *testing.T) {
			if err := judge.Play(t.Context(), c); err != nil {
				t.Error(err)
			}
		})
	}
}
