package parity_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berthproject/berth/test/parity"
	"github.com/berthproject/berth/test/parity/internal/generate"
)

var record = flag.Bool("record", false, "renew the recorded answers of -version, from -judge")

// recordedSeeds is how many generated cases are recorded, beside the kept ones.
const recordedSeeds = 40

// successors has the versions that are not built by default.
var successors = map[string]string{"1.34": "1.35", "1.35": "1.36", "1.36": "1.37"}

func recordingsOf(version string) string { return "testdata/recorded/" + version + ".json.gz" }

func TestOlderVersionsAsRecorded(t *testing.T) {
	if *record {
		renewRecordings(t)
		return
	}
	for version, next := range successors {
		recordings := readRecordings(t, version)
		for name, r := range recordings {
			if err := r.Replay(t.Context(), version); err != nil {
				t.Errorf("%s as %s: %v", name, version, err)
			}
		}
		// Each row of the table of versions has a case that shows it, and nothing else.
		for name := range keptCases(t) {
			if !strings.HasPrefix(name, "since-"+next) {
				continue
			}
			if r := recordings[name]; r == nil {
				t.Errorf("%s is not recorded for %s: run `make parity-versions PARITY=-record`", name, version)
			} else if err := r.Replay(t.Context(), next); !errors.As(err, new(*parity.Disagreement)) {
				t.Errorf("%s does not tell %s from %s: %v", name, next, version, err)
			}
		}
	}
}

func readRecordings(t *testing.T, version string) (recordings map[string]*parity.Recording) {
	t.Helper()
	data, err := os.ReadFile(recordingsOf(version))
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(text).Decode(&recordings)
	}
	if err != nil {
		t.Fatal(err)
	}
	return recordings
}

func renewRecordings(t *testing.T) {
	t.Helper()
	if *program == "" {
		t.Fatal("-record needs -judge")
	}
	judge, cases := newJudge(t), keptCases(t)
	for seed := range uint64(recordedSeeds) {
		cases[fmt.Sprint("seed ", seed)] = generate.Case(seed)
	}
	recordings := map[string]*parity.Recording{}
	for name, c := range cases {
		var err error
		if recordings[name], err = judge.Record(t.Context(), c); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	var data bytes.Buffer
	text := gzip.NewWriter(&data)
	if err := errors.Join(json.NewEncoder(text).Encode(recordings), text.Close(), os.WriteFile(recordingsOf(*version), data.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Logf("recorded %d decisions", judge.Tally.Decisions)
}
