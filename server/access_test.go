package server_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

// tokenFile has the subjects of the example policy, and two who are in none of its bindings.
const tokenFile = `admin,ada,,platform
asker,autoscaler
reader,auditor
nodes,registrar
objects,deployer
developer,dev,,shop-developers
pipeline,system:serviceaccount:shop:pipeline
nobody,nobody
master,root,,system:masters
`

func startGuarded(t testing.TB) *service { return startGuardedWith(t, server.Config{}) }

func startGuardedWith(t testing.TB, config server.Config) *service {
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	must(t, os.WriteFile(tokens, []byte(tokenFile), 0o600))
	config.DataDir, config.Access = t.TempDir(), &server.Access{TokenFile: tokens, PolicyFile: "../examples/access/policy.yaml"}
	return startWith(t, config)
}

func as(t testing.TB, token string) context.Context {
	if token == "" {
		return t.Context()
	}
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
}

func allMethods() (methods []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for list, j := file.Services().Get(i).Methods(), 0; j < list.Len(); j++ {
				methods = append(methods, list.Get(j))
			}
		}
		return true
	})
	return methods
}

func pathOf(m protoreflect.MethodDescriptor) string {
	return fmt.Sprintf("/%s/%s", m.Parent().FullName(), m.Name())
}

// An anyCall sends a request as the unknown fields of Empty, and waits for one answer.
type anyCall func(token string, m protoreflect.MethodDescriptor, request *emptypb.Empty) error

func anyCallOverGRPC(t *testing.T, s *service) anyCall {
	conn := dialGRPC(t, s)
	return func(token string, m protoreflect.MethodDescriptor, request *emptypb.Empty) error {
		ctx, cancel := context.WithCancel(as(t, token))
		defer cancel()
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, pathOf(m))
		must(t, err)
		_, _ = stream.SendMsg(request), stream.CloseSend() // a refusal may come first
		return stream.RecvMsg(new(emptypb.Empty))
	}
}

func anyCallOverHTTP(t *testing.T, s *service, options ...connect.ClientOption) anyCall {
	transport := httpClient(t)
	return func(token string, m protoreflect.MethodDescriptor, message *emptypb.Empty) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ctx, info := connect.NewClientContext(ctx)
		if token != "" {
			info.RequestHeader().Set("Authorization", "Bearer "+token)
		}
		c := connect.NewClient[emptypb.Empty, emptypb.Empty](transport, s.url+pathOf(m), options...)
		if !m.IsStreamingClient() && !m.IsStreamingServer() {
			_, err := c.CallUnary(ctx, connect.NewRequest(message))
			return err
		}
		stream, err := c.CallServerStream(ctx, connect.NewRequest(message))
		if err != nil {
			return err
		}
		stream.Receive()
		return stream.Err()
	}
}

// holder returns who, beside the administrator, may make an empty request of a method.
func holder(m protoreflect.MethodDescriptor) []string {
	switch service, name := m.Parent().Name(), m.Name(); {
	case service == "PlacementService", service == "WhatIfService", service == "GateService", service == "UpgradeService":
		return []string{"asker"}
	case service == "StandingService":
		return []string{"asker", "reader"}
	case name == "Apply", name == "Import":
		return []string{"nodes", "objects"}
	case name == "Backup", name == "Check", name == "Renew", name == "Release":
		return nil
	}
	return []string{"reader"}
}

func TestNoMethodIsOpen(t *testing.T) {
	s := startGuarded(t)
	c := overGRPC(t, s)
	_, err := c.Apply(as(t, "admin"), &berthv1.ApplyRequest{Changes: changes(put(node("a", 8)))})
	must(t, err)
	if len(allMethods()) < 31 {
		t.Fatalf("only %d methods are described", len(allMethods()))
	}
	for port, call := range map[string]anyCall{
		"gRPC": anyCallOverGRPC(t, s), "Connect": anyCallOverHTTP(t, s), "gRPC-Web": anyCallOverHTTP(t, s, connect.WithGRPCWeb()),
	} {
		for _, m := range allMethods() {
			t.Run(port+"/"+string(m.Name()), func(t *testing.T) {
				var typed proto.Message // empty, unless the right depends on what it names
				switch m.Name() {
				case "Assess":
					typed = &berthv1.AssessRequest{Pod: text(pod("p", 1))}
				case "Gate":
					typed = &berthv1.GateRequest{Manifests: []*berthv1.Manifest{text(pod("p", 1))}}
				case "Renew", "Release":
					_, err := c.Schedule(as(t, "admin"), &berthv1.ScheduleRequest{Workload: workload(pod("p", 1)), Reserve: &berthv1.Reserve{Id: "held"}})
					must(t, err)
					typed = &berthv1.ReleaseRequest{Id: "held"}
				}
				request := new(emptypb.Empty)
				data, err := proto.Marshal(typed)
				must(t, errors.Join(err, proto.Unmarshal(data, request)))
				refused(t, call("", m, request), codes.Unauthenticated)
				refused(t, call("unknown", m, request), codes.Unauthenticated)
				for _, token := range []string{"nobody", "master", "developer", "pipeline", "asker", "reader", "nodes", "objects", "admin"} {
					code, message := statusOf(call(token, m, request))
					denied := code == codes.PermissionDenied || code == codes.Unauthenticated
					if want := token != "admin" && !slices.Contains(holder(m), token); denied != want {
						t.Errorf("%s got %v (%s), want denied = %v: see its row in methods.go", token, code, message, want)
					}
				}
			})
		}
	}
}

func TestProbesAreOpenAndReflectionIsNot(t *testing.T) {
	s := startGuarded(t)
	conn := dialGRPC(t, s)
	unread := metadata.AppendToOutgoingContext(t.Context(), "berth-min-revision", "no number") // a stranger starts no catching up
	_, err := healthv1.NewHealthClient(conn).Check(unread, &healthv1.HealthCheckRequest{})
	must(t, err)
	for token, want := range map[string]codes.Code{"": codes.Unauthenticated, "nobody": codes.OK} {
		stream, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(as(t, token))
		must(t, err)
		_ = stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}) // Recv has the error
		_, err = stream.Recv()
		refused(t, err, want)
	}
}

func TestMetricsAndProfilesNeedTheirRight(t *testing.T) {
	empty := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	s := startGuardedWith(t, server.Config{
		Telemetry: server.Telemetry{Metrics: empty, Profiles: empty}, Console: fstest.MapFS{"index.html": {}, "console.js": {}},
	})
	open, guarded := map[string]int{"": 200}, map[string]int{"": 401, "unknown": 401, "reader": 403, "master": 403, "admin": 200}
	for path, wants := range map[string]map[string]int{
		"/": open, "/console.js": open, "/readyz": open, "/healthz": open,
		"/metrics": guarded, "/debug/pprof/": guarded, "/debug/pprof/heap": guarded,
	} {
		for token, want := range wants {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil)
			must(t, err)
			if token != "" {
				request.Header.Set("Authorization", "Bearer "+token)
			}
			response, err := httpClient(t).Do(request)
			must(t, err)
			must(t, response.Body.Close())
			equal(t, path+" as "+token, response.StatusCode, want)
		}
	}
}

func TestAStrangerIsRefusedBeforeTheBodyIsSent(t *testing.T) {
	s := startGuarded(t)
	stream, err := dialGRPC(t, s).NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, berthv1.InventoryService_Apply_FullMethodName)
	must(t, err)
	refused(t, stream.RecvMsg(new(emptypb.Empty)), codes.Unauthenticated)

	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	must(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9000000\r\n\r\n",
		berthv1.InventoryService_Apply_FullMethodName)
	must(t, err)
	line := make([]byte, len("HTTP/1.1 401"))
	_, err = io.ReadFull(conn, line)
	must(t, err)
	equal(t, "answer", string(line), "HTTP/1.1 401")
}

func TestEachWriteNeedsItsOwnRight(t *testing.T) {
	c := overGRPC(t, startGuarded(t))
	labelled := func(name, labels string) *berthv1.Change {
		return put(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s}}}`, name, labels))
	}
	const pci, restricted = "node-restriction.kubernetes.io/pool: pci", "write nodes/restricted-labels"
	for _, step := range []struct {
		token   string
		changes []*berthv1.Change
		lacks   string
	}{
		{"admin", changes(labelled("safe", pci)), ""},
		{"nodes", changes(labelled("a", "disk: ssd, not-node-restriction.kubernetes.io/pool: x")), ""},
		{"nodes", changes(labelled("safe", pci+", disk: ssd")), ""},
		{"objects", changes(put(pod("p", 1))), ""},
		{"objects", changes(remove("node", "a")), "write nodes"},
		{"nodes", changes(put(node("b", 1), pod("q", 1))), "write objects"},
		{"nodes", changes(labelled("a", pci)), restricted},
		{"nodes", changes(labelled("a", "example.node-restriction.kubernetes.io/pool: pci")), restricted},
		{"nodes", changes(labelled("new", pci)), restricted},
		{"nodes", changes(labelled("safe", "")), restricted},
		{"nodes", changes(labelled("safe", "node-restriction.kubernetes.io/pool: other")), restricted},
		{"nodes", changes(remove("node", "safe")), restricted},
		{"nodes", changes(remove("node", "safe"), labelled("safe", "")), restricted},
		{"nodes", changes(remove("node", "a")), ""},
	} {
		_, err := c.Apply(as(t, step.token), &berthv1.ApplyRequest{Changes: step.changes, Actor: "someone else"})
		if step.lacks == "" {
			must(t, err)
		} else {
			refused(t, err, codes.PermissionDenied, `"`+step.lacks+`"`)
		}
	}
	stream := c.Import(as(t, "nodes"))
	must(t, stream.send(&berthv1.ImportRequest{Manifest: labelled("new", pci).GetPut()}))
	_, err := stream.finish()
	refused(t, err, codes.PermissionDenied, restricted)

	next := c.Watch(as(t, "reader"), &berthv1.WatchRequest{})
	for _, want := range []string{"ada", "registrar", "registrar", "deployer", "registrar"} {
		revision, err := next()
		must(t, err)
		equal(t, "actor", revision.Events[0].Actor, want)
	}
}

func TestAPageOfAnotherOriginCannotCall(t *testing.T) {
	s := startWith(t, server.Config{Origins: []string{"https://Portal.example:443/"}})
	const status, portal = berthv1.InventoryService_Status_FullMethodName, "https://portal.example"
	for _, c := range []struct {
		name, method, path, host, origin, site string
		want                                   int
	}{
		{"a program", "POST", status, "berth.svc", "", "", 200},
		{"the console", "POST", status, "", s.url, "same-origin", 200},
		{"the console beyond loopback", "POST", status, "192.0.2.1:7401", "http://192.0.2.1:7401", "", 200},
		{"a listed origin", "POST", status, "", portal, "cross-site", 200},
		{"its preflight", "OPTIONS", status, "", portal, "cross-site", 204},
		{"another's preflight", "OPTIONS", status, "", "https://other.example", "cross-site", 405},
		{"another site", "POST", status, "", "https://other.example", "cross-site", 403},
		{"another site, without fetch metadata", "POST", status, "", "https://other.example", "", 403},
		{"another port", "POST", status, "", "http://127.0.0.1:1", "same-site", 403},
		{"a sandbox", "POST", status, "", "null", "", 403},
		{"an image", "GET", status + "?encoding=json&message={}", "", "", "", 405},
		{"a rebound name", "POST", status, "other.example", "http://other.example", "", 403},
		{"a rebound name's GET", "GET", "/metrics", "other.example", "", "", 403},
		{"a probe by name", "GET", "/readyz", "berth.svc", "", "", 200},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, s.url+c.path, strings.NewReader("{}"))
		must(t, err)
		request.Host = cmp.Or(c.host, request.Host)
		for name, value := range map[string]string{"Content-Type": "application/json", "Origin": c.origin, "Sec-Fetch-Site": c.site} {
			if value != "" {
				request.Header.Set(name, value)
			}
		}
		response, err := httpClient(t).Do(request)
		must(t, err)
		must(t, response.Body.Close())
		equal(t, c.name, response.StatusCode, c.want)
		equal(t, c.name+" may read", response.Header.Get("Access-Control-Allow-Origin") != "", c.origin == portal)
		equal(t, c.name+" may wait", strings.Contains(response.Header.Get("Access-Control-Allow-Headers"), "Berth-Min-Revision"), c.want == 204)
	}
}
