package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const recorded = "../../engine/testdata"

func TestRedactionLeaksNothing(t *testing.T) {
	cases, err := filepath.Glob(recorded + "/cases/*/workload.yaml")
	if err != nil || len(cases) < 30 {
		t.Fatalf("found %d cases: %v", len(cases), err)
	}
	for _, workload := range cases {
		t.Run(filepath.Base(filepath.Dir(workload)), func(t *testing.T) {
			inventory := filepath.Join(filepath.Dir(workload), "cluster.yaml")
			checkRedaction(t, chosenIn(t, inventory, workload), "--inventory", inventory, "-f", workload, "--all-nodes")
		})
	}
	const all = recorded + "/exports/all.yaml"
	for _, inventory := range []string{all, recorded + "/exports/dump.txt"} {
		t.Run(filepath.Base(inventory), func(t *testing.T) {
			checkRedaction(t, chosenIn(t, all), "--inventory", inventory, "--pending")
			checkRedaction(t, chosenIn(t, all), "--inventory", inventory, "deployment/api", "-n", "shop", "--replicas", "40")
		})
	}
}

var (
	token = regexp.MustCompile(`[\w][\w.-]*\w|\w`)
	// The keys of JSON objects are the API's own.
	jsonKey = regexp.MustCompile(`(?m)^\s*"\w+": `)
)

func checkRedaction(t *testing.T, private map[string]bool, args ...string) {
	t.Helper()
	for _, format := range []string{"json", "wide"} {
		run := func(more ...string) string {
			out, _ := exec.Command("berth", slices.Concat([]string{"explain", "-o", format}, args, more)...).CombinedOutput() // 1 is an answer too
			return jsonKey.ReplaceAllString(string(out), "")
		}
		redacted := run("--redact")
		if !strings.Contains(redacted, "node-") && !strings.Contains(redacted, "pod-") {
			t.Fatalf("this is no redacted answer:\n%s", redacted)
		}
		for line := range strings.Lines(redacted) {
			for _, word := range token.FindAllString(line, -1) {
				if private[word] && !inSentence(line, word) {
					t.Errorf("%q is left in: %s", word, line)
				}
			}
		}
		if format == "json" && run("--redact") != redacted {
			t.Error("the stand-ins differ from run to run")
		}
	}
}

// inSentence excuses the names in the cases that are also Berth's own words.
func inSentence(line, word string) bool {
	return slices.Contains([]string{"a", "zone", "release"}, word) && regexp.MustCompile(`[ "]`+word+` `).MatchString(line)
}

// kubernetes matches what is the same in every cluster, and amounts.
var kubernetes = regexp.MustCompile(`^(([a-z-]+\.)*(kubernetes|k8s)\.io/.*|default|kube-system|metadata\.name|true|false|restricted|baseline|\d{1,5}|)$`)

// chosenIn returns the words of the names, labels and taints in some files.
func chosenIn(t *testing.T, files ...string) map[string]bool {
	t.Helper()
	chosen := map[string]bool{}
	add := func(text string) {
		if !kubernetes.MatchString(text) {
			for _, word := range token.FindAllString(text, -1) {
				chosen[word] = true
			}
		}
	}
	var walk func(field string, value any)
	walk = func(field string, value any) {
		switch v := value.(type) {
		case string:
			if slices.Contains([]string{"namespace", "key", "value", "values", "topologyKey", "driver"}, field) || field == "name" || strings.HasSuffix(field, "Name") {
				add(v)
			}
		case []any:
			for _, item := range v {
				walk(field, item)
			}
		case map[string]any:
			for key, item := range v {
				if slices.Contains([]string{"labels", "matchLabels", "nodeSelector"}, field) {
					if text, isLabel := item.(string); isLabel {
						add(key)
						add(text)
					}
				}
				walk(key, item)
			}
		}
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for document := range strings.SplitSeq(string(data), "\n---\n") {
			var tree any
			if err := yaml.Unmarshal([]byte(document), &tree); err != nil {
				t.Fatal(err)
			}
			walk("", tree)
		}
	}
	return chosen
}
