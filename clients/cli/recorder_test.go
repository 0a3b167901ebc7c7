package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// recorder is all of an App's surroundings, and a server of every method. It notes
// what it is asked, and answers with next to nothing.
type recorder struct {
	address string // where it listens
	openErr error  // what Open returns

	mu    sync.Mutex
	notes []string
}

// newRecorder starts one on loopback.
func newRecorder(t *testing.T, options ...grpc.ServerOption) *recorder {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &recorder{address: listener.Addr().String()}
	var serving sync.WaitGroup
	serving.Go(func() { r.serve(t.Context(), listener, options...) })
	t.Cleanup(serving.Wait)
	return r
}

// outcome is what came of a command line.
type outcome struct {
	status         int
	stdout, stderr string
	asked          string
}

func (r *recorder) run(t *testing.T, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	app := App{
		Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Open: r.open,
		Restore:   func(dataDir string, _ io.Reader) (uint64, error) { r.note("restore", dataDir); return 1, nil },
		Check:     func(dataDir string) (uint64, error) { r.note("check", dataDir); return 1, nil },
		Namespace: func(Cluster) (string, error) { return "of-the-context", nil },
	}
	status := app.Run(t.Context(), args)
	return outcome{status, stdout.String(), stderr.String(), r.take()}
}

func (r *recorder) note(words ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, fmt.Sprintln(words...))
}

// take returns the notes, and forgets them.
func (r *recorder) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	notes := strings.Join(r.notes, "")
	r.notes = nil
	return notes
}

func (r *recorder) open(config ServiceConfig) (Service, error) {
	// What JSON cannot show is noted by itself.
	if config.TLS != nil {
		served, err := config.TLS.GetConfigForClient(new(tls.ClientHelloInfo))
		if err != nil {
			return nil, err
		}
		r.note("TLS", served.ClientAuth)
	}
	if config.Etcd != nil && config.Etcd.TLS != nil {
		r.note("etcd's TLS", config.Etcd.TLS.RootCAs != nil, config.Etcd.TLS.GetClientCertificate != nil)
		config.Etcd.TLS = nil
	}
	r.note("profiles", config.Telemetry.Profiles != nil)
	config.TLS, config.Logger, config.Telemetry = nil, nil, Telemetry{}
	text, err := json.Marshal(config) //nolint:staticcheck // the fields that it cannot write are nil by now
	r.note("open", string(text))
	return r, errors.Join(err, r.openErr)
}

func (r *recorder) Serve(context.Context, net.Listener, net.Listener) error { return nil }
func (r *recorder) ReadCluster(context.Context) error                       { return nil }
func (r *recorder) Close() error                                            { return nil }

func (r *recorder) ServePipe(ctx context.Context, listener *bufconn.Listener) error {
	r.serve(ctx, listener)
	return nil
}

func (r *recorder) serve(ctx context.Context, listener net.Listener, options ...grpc.ServerOption) {
	server := grpc.NewServer(append(options, grpc.UnknownServiceHandler(r.handle))...)
	context.AfterFunc(ctx, server.Stop)
	_ = server.Serve(listener) // a call will tell of a fault
}

var cannedResponses = map[protoreflect.Name]proto.Message{
	"RevisionAt": &berthv1.RevisionAtResponse{Revision: 7},
	"Gate":       &berthv1.GateResponse{Verdict: berthv1.Verdict_VERDICT_UNKNOWN},
	"Upgrade":    &berthv1.UpgradeResponse{Verdict: berthv1.Verdict_VERDICT_UNKNOWN},
	"Audit": &berthv1.AuditResponse{
		Rules:    []*berthv1.AuditRule{{Id: "rule"}},
		Findings: []*berthv1.AuditFinding{{Rule: "rule", Severity: berthv1.AuditSeverity_AUDIT_SEVERITY_LOW}},
		Verdict:  berthv1.Verdict_VERDICT_UNKNOWN,
	},
}

func (r *recorder) handle(_ any, stream grpc.ServerStream) error {
	path, _ := grpc.MethodFromServerStream(stream)
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(path[1:], "/", ".")))
	if err != nil {
		return err
	}
	method := found.(protoreflect.MethodDescriptor)
	for {
		request := dynamicpb.NewMessage(method.Input())
		if err := stream.RecvMsg(request); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		// To look a time up is not enough: its revision must reach the question.
		if method.Name() != "RevisionAt" {
			r.note(method.Name(), metadata.ValueFromIncomingContext(stream.Context(), "authorization"), request)
		}
	}
	if response, ok := cannedResponses[method.Name()]; ok {
		return stream.SendMsg(response)
	}
	response := dynamicpb.NewMessage(method.Output())
	if verdict := method.Output().Fields().ByName("verdict"); verdict != nil {
		response.Set(verdict, protoreflect.ValueOfEnum(berthv1.Verdict_VERDICT_UNKNOWN.Number()))
	}
	return stream.SendMsg(response)
}
