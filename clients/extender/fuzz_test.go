package extender

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// holdingBerth says that node-a is held, and that the longer a name, the better.
type holdingBerth struct{ berthv1.PlacementServiceClient }

func (holdingBerth) Assess(_ context.Context, request *berthv1.AssessRequest, _ ...grpc.CallOption) (*berthv1.AssessResponse, error) {
	answer := &berthv1.AssessResponse{}
	for _, name := range request.GetCandidateNodes() {
		answer.Nodes = append(answer.Nodes, &berthv1.NodeFit{Name: name, Held: name == "node-a", Fits: name != "node-a", Score: int32(len(name))})
	}
	return answer, nil
}

// FuzzHandler asks that any body be refused or be answered within the protocol: no
// node is lost but the held one, and every score is in range.
func FuzzHandler(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.request.json") // the pattern is valid
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(body)
	}
	f.Add([]byte(`{"Pod": {"spec": {"overhead": {"cpu": "1e3"}}}, "NodeNames": ["node-a", "b", "b", ""]}`))
	f.Add([]byte(`{"Pod": {}, "Nodes": {"items": [null, {"metadata": {"name": "node-a"}}]}}`))
	f.Add([]byte(`{"Pod": {"spec": {"overhead": {"cpu": "1e-1000000000"}}}, "NodeNames": ["b"]}`))
	e := &extender{berth: holdingBerth{}, enforce: true, timeout: time.Minute, logger: slog.New(slog.DiscardHandler)}
	f.Fuzz(func(t *testing.T, body []byte) {
		answers := func(handler http.HandlerFunc, into any) bool {
			w := httptest.NewRecorder()
			handler(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body)))
			if w.Code != http.StatusOK {
				equal(t, "status", w.Code, http.StatusBadRequest)
				return false
			}
			must(t, json.Unmarshal(w.Body.Bytes(), into))
			return true
		}
		var (
			filtered filterResult
			scores   extenderv1.HostPriorityList
		)
		if spared := new(extenderv1.ExtenderPreemptionResult); answers(verb(readEvictions, e.preempt), spared) && spared.NodeNameToMetaVictims["node-a"] != nil {
			t.Error("pods would be evicted from the held node")
		}
		if !answers(verb(readOffer, e.filter), &filtered) || !answers(verb(readOffer, e.prioritize), &scores) {
			return
		}
		for _, s := range scores {
			if s.Score < 0 || s.Score > extenderv1.MaxExtenderPriority {
				t.Errorf("%q has the score %d", s.Host, s.Score)
			}
		}
		free := len(slices.DeleteFunc(scores, func(s extenderv1.HostPriority) bool { return s.Host == "node-a" }))
		if filtered.Nodes != nil {
			equal(t, "nodes", len(filtered.Nodes.Items), free)
		} else {
			equal(t, "names", len(*filtered.NodeNames), free)
		}
	})
}
