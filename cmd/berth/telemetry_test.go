package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	metricsservice "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/clients/expander"
	"github.com/berthproject/berth/clients/extender"
	"github.com/berthproject/berth/proto/grpcplugin"
)

const (
	// These stand for what must not get into a log, a span or a metric.
	privateToken = "private-token-0123456789abcdef"
	privateText  = "private-annotation"

	onlyNode = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": "4", "pods": "9"}}}`
)

func podAsking(cpu string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default", "annotations": {"a": %q}},
  "spec": {"containers": [{"name": "c", "image": "c", "resources": {"requests": {"cpu": %q}}}]}}`, privateText, cpu)
}

func scheduling(cpu, more string) string {
	return fmt.Sprintf(`{"workload": {"manifests": [{"text": %q}]} %s}`, podAsking(cpu), more)
}

// collector takes OTLP over both protocols.
type collector struct {
	traceservice.UnimplementedTraceServiceServer
	grpcURL, httpURL string

	mu      sync.Mutex
	spans   []collectedSpan
	metrics []string
	raw     bytes.Buffer
}

type collectedSpan struct{ trace, id, parent, name string }

func (c *collector) Export(_ context.Context, request *traceservice.ExportTraceServiceRequest) (*traceservice.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprint(&c.raw, request)
	for _, r := range request.GetResourceSpans() {
		var program string
		for _, a := range r.GetResource().GetAttributes() {
			if a.GetKey() == "service.name" {
				program = a.GetValue().GetStringValue()
			}
		}
		for _, scope := range r.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				text := hex.EncodeToString
				c.spans = append(c.spans, collectedSpan{text(s.GetTraceId()), text(s.GetSpanId()), text(s.GetParentSpanId()), program + ": " + s.GetName()})
			}
		}
	}
	return new(traceservice.ExportTraceServiceResponse), nil
}

type metricsCollector struct {
	metricsservice.UnimplementedMetricsServiceServer
	into *collector
}

func (m metricsCollector) Export(_ context.Context, request *metricsservice.ExportMetricsServiceRequest) (*metricsservice.ExportMetricsServiceResponse, error) {
	m.into.mu.Lock()
	defer m.into.mu.Unlock()
	fmt.Fprint(&m.into.raw, request)
	for _, r := range request.GetResourceMetrics() {
		for _, scope := range r.GetScopeMetrics() {
			for _, metric := range scope.GetMetrics() {
				m.into.metrics = append(m.into.metrics, metric.GetName())
			}
		}
	}
	return new(metricsservice.ExportMetricsServiceResponse), nil
}

func overHTTP[Request, Response any](t *testing.T, export func(context.Context, *Request) (Response, error)) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		request := new(Request)
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = proto.Unmarshal(body, any(request).(proto.Message))
		}
		if err == nil {
			_, err = export(r.Context(), request)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func startCollector(t *testing.T) *collector {
	c := new(collector)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	server := grpc.NewServer()
	traceservice.RegisterTraceServiceServer(server, c)
	metricsservice.RegisterMetricsServiceServer(server, metricsCollector{into: c})
	go func() { _ = server.Serve(listener) }() // it ends when it is stopped
	t.Cleanup(server.Stop)

	mux := http.NewServeMux()
	mux.Handle("POST /v1/traces", overHTTP(t, c.Export))
	mux.Handle("POST /v1/metrics", overHTTP(t, metricsCollector{into: c}.Export))
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	c.grpcURL, c.httpURL = "http://"+listener.Addr().String(), web.URL
	return c
}

// tree draws the spans below one, each under its parent.
func (c *collector) tree(trace, parent, indent string) (drawing string) {
	for _, s := range c.spans {
		if s.trace == trace && s.parent == parent {
			drawing += indent + s.name + "\n" + c.tree(trace, s.id, indent+"  ")
		}
	}
	return drawing
}

// running is a program that has said where it serves.
type running struct {
	addresses map[string]string
	// stop waits for the program's end, and returns its log.
	stop func() string
}

func awaitServing(t *testing.T, log io.Reader, interrupt func()) running {
	r, lines, text := running{addresses: map[string]string{}}, bufio.NewReader(log), ""
	for !strings.Contains(text, "msg=serving") {
		line, err := lines.ReadString('\n')
		if text += line; err != nil {
			t.Fatalf("it ended without serving: %s", text)
		}
	}
	for _, match := range regexp.MustCompile(`(\w+)=(127\S+)`).FindAllStringSubmatch(text, -1) {
		r.addresses[match[1]] = match[2]
	}
	rest := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(lines) // the pipe's end is the only failure
		rest <- all
	}()
	r.stop = sync.OnceValue(func() string {
		interrupt()
		return text + string(<-rest)
	})
	t.Cleanup(func() { r.stop() })
	return r
}

func fileOf(t *testing.T, text []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	noError(t, os.WriteFile(path, text, 0o600))
	return path
}

func runServer(t *testing.T, env []string, args ...string) running {
	cmd := exec.Command("berth", append([]string{"serve", "--data-dir", t.TempDir(), "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0",
		"--load", fileOf(t, []byte(onlyNode))}, args...)...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, env...)
	log, err := cmd.StderrPipe()
	noError(t, err)
	noError(t, cmd.Start())
	t.Cleanup(func() { noError(t, cmd.Wait()) })
	return awaitServing(t, log, func() { noError(t, cmd.Process.Signal(syscall.SIGTERM)) })
}

// accessFor returns flags with which privateToken is of a group in the example policy.
func accessFor(t *testing.T, group string) []string {
	return []string{"--auth-tokens", fileOf(t, []byte(privateToken+",tester,,"+group)), "--auth-policy", "../../examples/access/policy.yaml"}
}

func runShim(t *testing.T, cmd *cobra.Command, server running, args ...string) running {
	log, stderr := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	cmd.SetErr(stderr)
	cmd.SetArgs(append(args, "--listen", "127.0.0.1:0", "--server", server.addresses["grpc"], "--token-file", fileOf(t, []byte(privateToken))))
	go func() { stderr.CloseWithError(cmd.ExecuteContext(ctx)) }()
	return awaitServing(t, log, stop)
}

const callersSpan = "00f067aa0ba902b7"

func traceparent(trace string) string { return "00-" + trace + "-" + callersSpan + "-01" }

// fetch gets a URL or, if there is a body, posts it as part of a trace.
func fetch(t *testing.T, url, body, trace string, want int) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+url, strings.NewReader(body))
	noError(t, err)
	request.Header.Set("Authorization", "Bearer "+privateToken)
	if body != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Traceparent", traceparent(trace))
	}
	response, err := http.DefaultClient.Do(request)
	noError(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		t.Fatalf("%s: %s, %v: %s", url, response.Status, err, reply)
	}
	return string(reply)
}

// askExpander starts one, and offers it two node groups.
func askExpander(t *testing.T, server running, trace string) running {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	noError(t, err)
	cert := fileOf(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	shim := runShim(t, expander.Command(), server, "--tls-cert", cert, "--tls-key", fileOf(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	encode := func(text string, object interface{ Marshal() ([]byte, error) }) []byte {
		noError(t, yaml.Unmarshal([]byte(text), object))
		data, err := object.Marshal()
		noError(t, err)
		return data
	}
	request := &grpcplugin.BestOptionsRequest{NodeBytesMap: map[string][]byte{}}
	for _, group := range []string{"one", "two"} {
		request.NodeBytesMap[group] = encode(onlyNode, new(corev1.Node))
		request.Options = append(request.Options, &grpcplugin.Option{NodeGroupId: group, NodeCount: 1, PodBytes: [][]byte{encode(podAsking("4"), new(corev1.Pod))}})
	}
	trust, err := credentials.NewClientTLSFromFile(cert, "")
	noError(t, err)
	conn, err := grpc.NewClient(shim.addresses["address"], grpc.WithTransportCredentials(trust))
	noError(t, err)
	defer conn.Close()
	_, err = grpcplugin.NewExpanderClient(conn).BestOptions(metadata.AppendToOutgoingContext(t.Context(), "traceparent", traceparent(trace)), request)
	noError(t, err)
	callMadeUp(t, conn)
	return shim
}

// callMadeUp calls methods that do not exist, whose names must not become labels.
func callMadeUp(t *testing.T, conn *grpc.ClientConn) {
	for _, method := range []string{"/MadeUp/Schedule", "/berth.v1.PlacementService/MadeUp", "/grpcplugin.Expander/MadeUp"} {
		if err := conn.Invoke(t.Context(), method, new(emptypb.Empty), new(emptypb.Empty)); status.Code(err) != codes.Unimplemented {
			t.Errorf("%s: %v", method, err)
		}
	}
}

const schedulePath = "/berth.v1.PlacementService/Schedule"

func TestACollectorGetsWholeTraces(t *testing.T) {
	c := startCollector(t)
	server := runServer(t, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.grpcURL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}, accessFor(t, "platform")...)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.httpURL)
	shim := runShim(t, extender.Command(), server, "--verbose", "--timeout", "1m")

	filtered, expanded, reserved, refused := strings.Repeat("1", 32), strings.Repeat("2", 32), strings.Repeat("3", 32), strings.Repeat("4", 32)
	fetch(t, shim.addresses["address"]+"/filter", `{"Pod": `+podAsking("1")+`, "NodeNames": ["a"]}`, filtered, http.StatusOK)
	fetch(t, server.addresses["http"]+schedulePath, scheduling("1", `, "reserve": {}`), reserved, http.StatusOK)
	fetch(t, server.addresses["http"]+schedulePath, scheduling(privateText, ""), refused, http.StatusBadRequest)
	fetch(t, shim.addresses["address"]+"/MadeUp", "{}", refused, http.StatusNotFound)
	fetch(t, server.addresses["http"]+"/berth.v1.PlacementService/MadeUp", "{}", refused, http.StatusNotFound)
	conn, err := grpc.NewClient(server.addresses["grpc"], grpc.WithTransportCredentials(insecure.NewCredentials()))
	noError(t, err)
	callMadeUp(t, conn)
	noError(t, conn.Close())
	logs := askExpander(t, server, expanded).stop() + shim.stop() + server.stop()

	c.mu.Lock()
	defer c.mu.Unlock()
	for trace, want := range map[string]string{
		filtered: `
berth-extender: POST /filter
  berth-extender: berth.v1.PlacementService/Assess
    berth: berth.v1.PlacementService/Assess
      berth: admit
      berth: filter
      berth: score
`,
		expanded: `
berth-expander: grpcplugin.Expander/BestOptions
  berth-expander: berth.v1.WhatIfService/RankOffers
    berth: berth.v1.WhatIfService/RankOffers
`,
		reserved: `
berth: berth.v1.PlacementService/Schedule
  berth: admit
  berth: filter
  berth: score
  berth: commit
`,
		refused: "\nberth: berth.v1.PlacementService/Schedule\n",
	} {
		if diff := cmp.Diff(want, "\n"+c.tree(trace, callersSpan, "")); diff != "" {
			t.Errorf("a trace (-want +got):\n%s", diff)
		}
	}
	for _, name := range []string{"berth.decisions", "berth.revision", "rpc.server.call.duration", "berth.extender.questions"} {
		if !slices.Contains(c.metrics, name) {
			t.Errorf("%s is not among %v", name, c.metrics)
		}
	}
	if strings.Contains(c.raw.String(), "MadeUp") {
		t.Errorf("a caller has named a span or a series:\n%s", &c.raw)
	}
	if all := logs + c.raw.String(); strings.Contains(all, privateToken) || strings.Contains(all, privateText) || strings.Contains(logs, "telemetry failed") {
		t.Errorf("something private got out, or an export failed:\n%s", all)
	}
}

func TestMetricsNeedNoSettings(t *testing.T) {
	address := runServer(t, nil).addresses["http"]
	fetch(t, address+schedulePath, scheduling("1", `, "reserve": {}`), "", http.StatusOK)
	fetch(t, address+schedulePath, scheduling("9", ""), "", http.StatusOK)
	fetch(t, address+schedulePath, scheduling("9", ""), "", http.StatusOK)
	fetch(t, address+schedulePath, scheduling("many", ""), "", http.StatusBadRequest)
	fetch(t, address+"/berth.v1.PlacementService/MadeUp", "{}", "", http.StatusNotFound)
	fetch(t, address+"/healthz", "", "", http.StatusOK)
	fetch(t, address+"/debug/pprof/heap", "", "", http.StatusNotFound)

	metrics := fetch(t, address+"/metrics", "", "", http.StatusOK)
	const calls = `rpc_server_call_duration_seconds_count{rpc_method="berth.v1.PlacementService/Schedule",rpc_response_status_code=`
	for _, line := range []string{
		`berth_decisions_total{outcome="placed",rule=""} 1`, `berth_decisions_total{outcome="unschedulable",rule="NodeResourcesFit"} 2`,
		calls + `"OK"} 3`, calls + `"INVALID_ARGUMENT"} 1`,
		`berth_revision 2`, `berth_ready 1`, `berth_leader 1`, `berth_objects{kind="Node"} 1`,
		`berth_reservations 1`, `berth_holds{state="held"} 1`, `berth_holds{state="lost"} 0`,
	} {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	if strings.Contains(metrics, "MadeUp") || !regexp.MustCompile(`\nberth_store_size_bytes [1-9]`).MatchString(metrics) {
		t.Error("a caller has named a series, or the store has no size")
	}
	if t.Failed() {
		t.Log(metrics)
	}
}

func TestProfilesAreServedOnRequest(t *testing.T) {
	profile := fetch(t, runServer(t, nil, "--pprof").addresses["http"]+"/debug/pprof/goroutine?debug=1", "", "", http.StatusOK)
	if !strings.Contains(profile, "runWriter") {
		t.Errorf("the writer is not among the goroutines:\n%s", profile)
	}
}

func TestMetricsAndProfilesAreGuardedAndProbesAreOpen(t *testing.T) {
	stranger := []string{"--auth-tokens", fileOf(t, []byte("another-token,tester")), "--auth-policy", "../../examples/access/policy.yaml"}
	for want, flags := range map[int][]string{
		http.StatusOK: accessFor(t, "platform"), http.StatusForbidden: accessFor(t, "shop-developers"), http.StatusUnauthorized: stranger,
	} {
		server := runServer(t, nil, append(flags, "--pprof")...)
		for path, want := range map[string]int{
			"/metrics": want, "/debug/pprof/": want, "/debug/pprof/heap": want, "/healthz": http.StatusOK, "/readyz": http.StatusOK,
		} {
			fetch(t, server.addresses["http"]+path, "", "", want)
		}
		fetch(t, server.addresses["http"]+"/berth.v1.InventoryService/Status", "{}", "", want)
		if log := server.stop(); strings.Contains(log, privateToken) {
			t.Errorf("the token is in the log:\n%s", log)
		}
	}
}
