package extender

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/secrets/secretstest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// The requests in testdata are a real kube-scheduler's. Each offers node-a and node-b.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type fakeBerth struct {
	berthv1.UnimplementedPlacementServiceServer
	answer *berthv1.AssessResponse // nil for a server that fails
	hangs  bool
	calls  atomic.Int32
	last   atomic.Pointer[berthv1.AssessRequest]
}

func (f *fakeBerth) Assess(ctx context.Context, request *berthv1.AssessRequest) (*berthv1.AssessResponse, error) {
	f.calls.Add(1)
	if f.last.Store(request); f.hangs {
		<-ctx.Done()
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	if f.answer == nil {
		return nil, status.Error(codes.Unavailable, "down")
	}
	return f.answer, nil
}

// program is the extender, running.
type program struct {
	*http.Client
	t   *testing.T
	url string
}

func start(t *testing.T, berth *fakeBerth, args ...string) program {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	berthv1.RegisterPlacementServiceServer(server, berth)
	go func() { _ = server.Serve(listener) }() // it ends when it is stopped
	t.Cleanup(server.Stop)

	log, stderr := io.Pipe()
	cmd, done := Command(), make(chan error, 1)
	cmd.SetErr(stderr)
	cmd.SetArgs(append([]string{"--listen", "127.0.0.1:0", "--server", listener.Addr().String(), "--timeout", "1m"}, args...))
	go func() {
		done <- cmd.ExecuteContext(t.Context())
		stderr.Close()
	}()
	t.Cleanup(func() { must(t, <-done) })
	first, err := bufio.NewReader(log).ReadString('\n')
	must(t, err)
	go func() { _, _ = io.Copy(io.Discard, log) }() // until the program ends
	_, address, _ := strings.Cut(strings.TrimSpace(first), "address=")
	return program{&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, t, "http://" + address}
}

// call gets a path or, if there is a body, posts it. The status is 0 if there is no reply.
func (s program) call(path string, body []byte) (code int, reply []byte) {
	s.t.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(body))
	must(s.t, err)
	response, err := s.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, reply
}

func recorded(t *testing.T, verb, cache string) []byte {
	data, err := os.ReadFile("testdata/" + verb + "-cache-" + cache + ".request.json")
	must(t, err)
	return data
}

// filter reads the reply as the scheduler does in that cache mode.
func (s program) filter(cache string) (passed []string, rejected extenderv1.FailedNodesMap) {
	s.t.Helper()
	var (
		args   extenderv1.ExtenderArgs
		result extenderv1.ExtenderFilterResult
	)
	request := recorded(s.t, "filter", cache)
	_, reply := s.call("/filter", request)
	must(s.t, json.Unmarshal(request, &args))
	must(s.t, json.Unmarshal(reply, &result))
	if cache == "true" {
		return slices.Sorted(slices.Values(*result.NodeNames)), result.FailedAndUnresolvableNodes
	}
	for _, node := range result.Nodes.Items {
		passed = append(passed, node.Name)
		offered := slices.IndexFunc(args.Nodes.Items, func(n corev1.Node) bool { return n.Name == node.Name })
		equal(s.t, "a node that passes", node, args.Nodes.Items[offered])
	}
	slices.Sort(passed)
	return passed, result.FailedAndUnresolvableNodes
}

func (s program) scores(request []byte) (scores []int64) {
	s.t.Helper()
	var list extenderv1.HostPriorityList
	_, reply := s.call("/prioritize", request)
	must(s.t, json.Unmarshal(reply, &list))
	slices.SortFunc(list, func(a, b extenderv1.HostPriority) int { return strings.Compare(a.Host, b.Host) })
	for i, host := range list {
		equal(s.t, "host", host.Host, "node-"+string(rune('a'+i)))
		scores = append(scores, host.Score)
	}
	return scores
}

func (s program) counted(lines ...string) {
	s.t.Helper()
	_, text := s.call("/metrics", nil)
	for _, line := range lines {
		if !strings.Contains(string(text), "\nberth_extender_"+line+"\n") {
			s.t.Errorf("the metrics lack %s:\n%s", line, text)
		}
	}
}

func fits(name string, score int32) *berthv1.NodeFit {
	return &berthv1.NodeFit{Name: name, Fits: true, Score: score}
}

func fails(name string, held bool) *berthv1.NodeFit {
	return &berthv1.NodeFit{Name: name, Reasons: []string{"Insufficient cpu"}, Held: held}
}

func answering(nodes ...*berthv1.NodeFit) *berthv1.AssessResponse {
	return &berthv1.AssessResponse{Nodes: nodes}
}

func withHold(node string, answer *berthv1.AssessResponse) *berthv1.AssessResponse {
	answer.Hold = &berthv1.HoldRef{Reservation: "r", Node: node}
	return answer
}

func TestOnlyHoldsRejectNodesAndOnlyWhenEnforcing(t *testing.T) {
	const a, b = "node-a", "node-b"
	type reasons = extenderv1.FailedNodesMap
	stale := answering(fails(a, true), fits(b, 1))
	stale.Report = &berthv1.ReadReport{Mirror: &berthv1.MirrorState{Stale: true}}
	for name, c := range map[string]struct {
		answer   *berthv1.AssessResponse
		rejected reasons
		scores   []int64
		counted  string
	}{
		"both fit":            {answering(fits(a, 400), fits(b, 450)), nil, []int64{0, 10}, `nodes_total{verdict="fits"} 2`},
		"the mirror lags":     {answering(fails(a, false), fits(b, 1)), nil, []int64{0, 10}, `nodes_total{verdict="disagrees"} 1`},
		"one is held":         {answering(fails(a, true), fits(b, 1)), reasons{a: reasonHeld}, []int64{0, 10}, `nodes_total{verdict="held"} 1`},
		"both are held":       {answering(fails(a, true), fails(b, true)), reasons{a: reasonHeld, b: reasonHeld}, []int64{0, 0}, `nodes_total{verdict="held"} 2`},
		"its own hold":        {withHold(a, answering(fits(a, 1), fits(b, 9))), reasons{b: reasonSteered}, []int64{10, 0}, "own_holds_total 1"},
		"its hold, unoffered": {withHold("node-z", answering(fits(a, 1), fits(b, 9))), nil, []int64{0, 10}, "own_holds_total 0"},
		"unknown nodes":       {&berthv1.AssessResponse{UnknownNodes: []string{a, b}}, nil, []int64{0, 0}, `nodes_total{verdict="unknown"} 2`},
		"a stale mirror":      {stale, nil, []int64{0, 0}, `questions_total{result="stale"} 1`},
		"Berth is down":       {nil, nil, []int64{0, 0}, `questions_total{result="failed"} 1`},
	} {
		for _, cache := range []string{"true", "false"} {
			t.Run(name+"/"+cache, func(t *testing.T) {
				berth := &fakeBerth{answer: c.answer}
				enforcing := start(t, berth, "--mode", "enforce")
				passed, rejected := enforcing.filter(cache)
				equal(t, "passed", passed, slices.DeleteFunc([]string{a, b}, func(n string) bool { return c.rejected[n] != "" }))
				equal(t, "rejected", rejected, c.rejected)
				equal(t, "calls", berth.calls.Load(), 1)
				enforcing.counted(c.counted)
				equal(t, "scores", enforcing.scores(recorded(t, "prioritize", cache)), c.scores)

				shadow := start(t, berth)
				passed, rejected = shadow.filter(cache)
				equal(t, "passed in shadow", passed, []string{a, b})
				equal(t, "rejected in shadow", rejected, nil)
				equal(t, "scores in shadow", shadow.scores(recorded(t, "prioritize", cache)), []int64{0, 0})
				shadow.counted(c.counted)
			})
		}
	}
}

func TestNoPodIsEvictedFromANodeThatWouldThenBeRejected(t *testing.T) {
	for _, cache := range []string{"true", "false"} {
		request := recorded(t, "preempt", cache)
		var args extenderv1.ExtenderPreemptionArgs
		must(t, json.Unmarshal(request, &args))
		all, uids := map[string]*extenderv1.MetaVictims{}, []string(nil)
		maps.Copy(all, args.NodeNameToMetaVictims)
		for node, victims := range args.NodeNameToVictims {
			all[node] = &extenderv1.MetaVictims{Pods: []*extenderv1.MetaPod{{UID: string(victims.Pods[0].UID)}}}
		}
		for _, victims := range all {
			uids = append(uids, victims.Pods[0].UID)
		}
		held := answering(fails("node-a", true), fails("node-b", false))
		for name, c := range map[string]struct {
			mode   string
			answer *berthv1.AssessResponse
			want   map[string]*extenderv1.MetaVictims
		}{
			"one is held":   {"enforce", held, map[string]*extenderv1.MetaVictims{"node-b": all["node-b"]}},
			"in shadow":     {"shadow", held, all},
			"Berth is down": {"enforce", nil, all},
		} {
			berth := &fakeBerth{answer: c.answer}
			var result extenderv1.ExtenderPreemptionResult
			_, reply := start(t, berth, "--mode", c.mode).call("/preempt", request)
			must(t, json.Unmarshal(reply, &result))
			equal(t, name, result.NodeNameToMetaVictims, c.want)
			if c.mode == "enforce" {
				equal(t, "victims", slices.Sorted(slices.Values(berth.last.Load().GetVictimUids())), slices.Sorted(slices.Values(uids)))
			}
		}
	}
}

func TestWholeNodesAreCounted(t *testing.T) {
	s := start(t, &fakeBerth{})
	s.filter("true")
	s.counted("whole_node_calls_total 0")
	s.filter("false")
	s.counted("whole_node_calls_total 1")
}

func TestScoresComeFromTheProfile(t *testing.T) {
	berth := &fakeBerth{answer: answering(fits("node-a", 300), fits("node-b", 370), fits("node-c", 400))}
	s := start(t, berth, "--mode", "enforce", "--profile", "packing")
	equal(t, "scores", s.scores([]byte(`{"Pod": {"metadata": {"name": "p"}}, "NodeNames": ["node-a", "node-b", "node-c"]}`)), []int64{0, 7, 10})

	asked, pods := berth.last.Load(), new(corev1.PodList)
	must(t, json.Unmarshal(asked.GetPod().GetFile(), pods))
	equal(t, "pod and profile", []string{pods.Kind, pods.Items[0].Name, asked.GetProfile()}, []string{"PodList", "p", "packing"})
	equal(t, "planned nodes are left out", asked.GetView().GetWithoutPlanned(), true)
}

func TestAServerThatHangsIsLeftAlone(t *testing.T) {
	berth := &fakeBerth{hangs: true}
	s := start(t, berth, "--mode", "enforce", "--timeout", "1s")
	for range 2 {
		passed, _ := s.filter("true")
		equal(t, "passed", passed, []string{"node-a", "node-b"})
	}
	equal(t, "calls", berth.calls.Load(), 1)
}

func TestBadRequestsAreErrorsAndNotRejections(t *testing.T) {
	s := start(t, &fakeBerth{})
	for _, body := range []string{"", "{", "{}", `{"Pod": {}}`, `{"Pod": {}, "Nodes": {"items": [1]}}`} {
		code, _ := s.call("/filter", []byte(body))
		equal(t, "status for "+body, code, http.StatusBadRequest)
	}
	code, _ := s.call("/bind", []byte("{}"))
	equal(t, "status for a binding", code, http.StatusNotFound)
}

func TestTheSchedulerNeedsItsCertificate(t *testing.T) {
	own, scheduler, stranger := secretstest.New(t, "extender"), secretstest.New(t, "scheduler"), secretstest.New(t, "stranger")
	s := start(t, &fakeBerth{}, "--tls-cert", own.Cert, "--tls-key", own.Key, "--tls-client-ca", scheduler.Cert)
	s.url = strings.Replace(s.url, "http:", "https:", 1)
	roots, err := secrets.Authorities(own.Cert)
	must(t, err)
	for files, want := range map[secretstest.Files][]int{scheduler: {200, 200}, {}: {403, 200}, stranger: {0, 0}} {
		config := &tls.Config{RootCAs: roots}
		if files.Cert != "" {
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return secrets.KeyPair(files.Cert, files.Key)
			}
		}
		s.Transport = &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}
		filter, _ := s.call("/filter", recorded(t, "filter", "true"))
		health, _ := s.call("/healthz", nil)
		equal(t, "filter and health with "+files.Cert, []int{filter, health}, want)
	}
}

func TestBadFlagsStopTheProgram(t *testing.T) {
	for flags, want := range map[string]string{"--mode strict": "shadow or enforce", "--timeout 0": "above zero", "--tls-client-ca ca.crt": "--tls-cert"} {
		cmd := Command()
		cmd.SetErr(io.Discard)
		cmd.SetArgs(strings.Fields(flags + " --listen 127.0.0.1:0"))
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want a mention of %q", flags, err, want)
		}
	}
}
