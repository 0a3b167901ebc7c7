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
	decisions = flag.Int("decisions", 10_000, "how many generated decisions to compare")
	seed      = flag.Uint64("seed", 1, "the seed of the first case; each case takes the next")
)

func TestGeneratedCases(t *testing.T) {
	var judge parity.Judge
	defer judge.Close()
	for seed := *seed; judge.Tally.Decisions < *decisions; seed++ {
		c := generate.Case(seed)
		err := judge.Play(t.Context(), c)
		if d := new(parity.Disagreement); errors.As(err, &d) {
			t.Errorf("seed %d, after %d decisions: %v", seed, judge.Tally.Decisions, err)
			keep(t, c, d, seed)
			return
		} else if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Logf("exercised:\n%s", &judge.Tally)
	for _, event := range judge.Tally.Missing() {
		t.Errorf("never exercised: %s", event)
	}
}

// keep shrinks a failure and writes it where TestKeptCases will find it.
func keep(t *testing.T, c *parity.Case, d *parity.Disagreement, seed uint64) {
	t.Helper()
	text, disagreement, err := parity.Shrink(t.Context(), c, d.Aspect)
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

func TestKeptCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var judge parity.Judge
	defer judge.Close()
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var c parity.Case
			if err := yaml.UnmarshalStrict(text, &c); err != nil {
				t.Fatal(err)
			}
			if err := judge.Play(t.Context(), &c); err != nil {
				t.Error(err)
			}
		})
	}
}
