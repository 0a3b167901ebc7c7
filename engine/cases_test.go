package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/manifest"
)

func fileText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// inventoryOf applies manifests, which must give no warning, as one revision.
func inventoryOf(t *testing.T, texts ...string) *Snapshot {
	t.Helper()
	var all []manifest.Record
	var report manifest.Report
	for _, text := range texts {
		records, err := Read(manifest.Source{Data: []byte(text)}, &report)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, records...)
	}
	s, applied, err := new(Snapshot).Apply(all)
	if err != nil || len(report.Warnings())+len(applied.Warnings) > 0 {
		t.Fatal(err, report.Warnings(), applied.Warnings)
	}
	return s
}

func questionOf(t *testing.T, texts ...string) Question {
	t.Helper()
	var report manifest.Report
	objects, err := ReadWorkload(manifest.Source{Data: []byte(strings.Join(texts, "\n---\n"))}, &report)
	if err != nil || len(report.Warnings()) > 0 {
		t.Fatal(err, report.Warnings())
	}
	return Question{Objects: objects}
}

func questionAbout(key string) Question {
	return Question{Stored: []manifest.Key{manifest.ParseKey(key)}}
}

func placementsOf(t *testing.T, s *Snapshot, q Question) *Placements {
	t.Helper()
	answer, err := s.Schedule(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// recordedCase is a case's expected.json.
type recordedCase struct {
	Outcome, Message string
	Best             []string
	Totals           map[string]int64
	Scores           map[string]map[string]int64
	Rejected         map[string]recordedRejection
	PreemptionNode   string
	Victims          []string
}

type recordedRejection struct {
	Rule    string
	Reasons []string
}

func TestRecordedCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*/expected.json")
	if err != nil || len(files) < 30 {
		t.Fatalf("found %d cases: %v", len(files), err)
	}
	for _, file := range files {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var want recordedCase
			if err := yaml.Unmarshal([]byte(fileText(t, file)), &want); err != nil {
				t.Fatal(err)
			}
			s := inventoryOf(t, fileText(t, dir, "cluster.yaml"))
			got, err := s.Explain(t.Context(), questionOf(t, fileText(t, dir, "workload.yaml")))
			if err != nil {
				t.Fatal(err)
			}
			want.check(t, got)
		})
	}
}

func (want recordedCase) check(t *testing.T, got *Explanation) {
	same := func(what string, want, got any) {
		t.Helper()
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
			t.Errorf("%s (-Kubernetes +Berth):\n%s", what, diff)
		}
	}
	d := got.Decision
	outcomes := map[Outcome]string{
		Placed: "placed", Unschedulable: "unschedulable", Preempts: "preempts", Rejected: "rejected", Gated: "gated", NoScheduler: "no_scheduler",
	}
	same("outcome", want.Outcome, outcomes[d.Outcome])
	if cause := regexp.MustCompile(`^.* is (forbidden|invalid): `).ReplaceAllString(want.Message, ""); !strings.Contains(d.Message, cause) {
		t.Errorf("the message is %q, want %q", d.Message, cause)
	}
	if want.Best != nil && !slices.Contains(want.Best, d.Node) {
		t.Errorf("the node is %q, want one of %q", d.Node, want.Best)
	}
	nodes := map[string]NodeVerdict{}
	for _, node := range got.Nodes {
		nodes[node.Name] = node
	}
	for name, total := range want.Totals {
		scores := map[string]int64{}
		for rule, score := range nodes[name].Scores {
			if score != 0 {
				scores[string(rule)] = score
			}
		}
		same(name+" rejections", 0, len(nodes[name].Rejections))
		same(name+" scores", want.Scores[name], scores)
		same(name+" total", total, nodes[name].Total)
	}
	for name, rejection := range want.Rejected {
		var first recordedRejection
		if all := nodes[name].Rejections; len(all) > 0 {
			first = recordedRejection{string(all[0].Rule), all[0].Reasons}
		}
		same(name+" rejection", rejection, first)
	}
	var node string
	var victims []string
	if d.Preemption != nil {
		node, victims = d.Preemption.Node, d.Preemption.Victims
	}
	same("preemption node", want.PreemptionNode, node)
	same("victims", want.Victims, victims)
}

func TestEveryExportExplainsThePendingPod(t *testing.T) {
	pod, message, _ := strings.Cut(fileText(t, "testdata/exports/pending.txt"), "\n")
	message, _, _ = strings.Cut(message, " no new claims")
	crlf := func(text []byte) ([]byte, error) { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), nil }
	savings := map[string][]func([]byte) ([]byte, error){
		"as it is":   nil,
		"CRLF":       {crlf},
		"BOM":        {unicode.UTF8BOM.NewEncoder().Bytes},
		"PowerShell": {crlf, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes},
		"UTF-16BE":   {unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes},
	}
	for _, files := range [][]string{{"all.yaml"}, {"raw-nodes.json", "raw-pods.json"}, {"dump.txt"}} {
		for name, steps := range savings {
			t.Run(files[0]+"/"+name, func(t *testing.T) {
				var texts []string
				for _, file := range files {
					data := []byte(fileText(t, "testdata/exports", file))
					for _, step := range steps {
						var err error
						if data, err = step(data); err != nil {
							t.Fatal(err)
						}
					}
					texts = append(texts, string(data))
				}
				s := inventoryOf(t, texts...)
				if nodes, pods := s.Count(manifest.Node), s.Count(manifest.Pod); nodes != 6 || pods != 16 {
					t.Errorf("read %d nodes and %d pods, want 6 and 16", nodes, pods)
				}
				if got := placementsOf(t, s, questionAbout("Pod/"+pod)).Decisions[0].Message; got != message {
					t.Errorf("got  %s\nwant %s", got, message)
				}
			})
		}
	}
}
