package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func gateOfMany(workloads int, message string) *berthv1.GateResponse {
	r := &berthv1.GateResponse{Verdict: fails}
	for i := range workloads {
		r.Workloads = append(r.Workloads, &berthv1.GateWorkload{
			Name: fmt.Sprint("Deployment/shop/web-", i), Verdict: fails, Findings: []*berthv1.GateFinding{{Rule: "rule", Verdict: fails, Message: message}},
		})
	}
	return r
}

func TestMarkdownFitsAComment(t *testing.T) {
	var out bytes.Buffer
	if err := GateMarkdown(NewPrinter(&out), gateOfMany(500, "```\n# "+strings.Repeat("é", 5000))); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); len(text) > 65_536 || !strings.Contains(text, "more workloads") || !strings.Contains(text, "\n````text\n```\\n# é") {
		t.Errorf("%d bytes, which begin %.2000s", len(text), text)
	}
}

func TestSARIFStaysWithinGitHubsLimits(t *testing.T) {
	var out bytes.Buffer
	if err := GateSARIF(NewPrinter(&out), gateOfMany(25_003, "no")); err != nil {
		t.Fatal(err)
	}
	var log struct {
		Runs []struct{ Results []struct{} }
	}
	if err := json.Unmarshal(out.Bytes(), &log); err != nil || len(log.Runs[0].Results) != 25_000 || !strings.Contains(out.String(), "The 3 least grave") {
		t.Errorf("%v, in %d bytes", err, out.Len())
	}
}
