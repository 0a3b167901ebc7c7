package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
	"github.com/berthproject/berth/server"
)

func TestOneCallerLeavesPlacesForOthers(t *testing.T) {
	s := startGuarded(t)
	must(t, errorOf(overGRPC(t, s).Apply(as(t, "admin"), &berthv1.ApplyRequest{Changes: changes(put("[" + repeated(8, bulkyNode("n#")) + "]"))})))
	history := berthv1.NewHistoryServiceClient(dialNarrow(t, s))
	ctx, cancel := context.WithCancel(as(t, "reader"))
	defer cancel()
	var stream grpc.ServerStreamingClient[berthv1.ExportResponse]
	for range 9 {
		var err error
		stream, err = history.Export(ctx, &berthv1.ExportRequest{})
		must(t, err)
		must(t, errorOf(stream.Header()))
	}
	err := errorOf(stream.Recv())
	refusedFor(t, err, codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_BUSY, "auditor can have no more", "try again in 1s")
	equal(t, "the time to wait", status.Convert(err).Details()[1].(*errdetails.RetryInfo).GetRetryDelay().AsDuration(), time.Second)
	must(t, errorOf(berthv1.NewWhatIfServiceClient(dialGRPC(t, s)).Capacity(as(t, "developer"), &berthv1.CapacityRequest{Workload: workload(podIn("shop", "p", 1, ""))})))
}

// A hold of 4 MiB takes 257 places. A confined caller may have as many as are free of
// 7,500, so after 14 there are 3,902 free, and the caller would have 3,855 with one more.
func TestATenantLeavesReservationsForOthers(t *testing.T) {
	c := overGRPC(t, startGuarded(t))
	must(t, errorOf(c.Apply(as(t, "admin"), &berthv1.ApplyRequest{Changes: changes(put(node("a", 4)))})))
	large := strings.Replace(pod("p", 0, `"tolerations": [{"key": "k", "operator": "Exists"}]`), `"image": "app"`, `"image": "app", "workingDir": "`+strings.Repeat("x", 4<<20)+`"`, 1)
	reserve := func(token, id string) error {
		request := reserving(id, large)
		request.Workload.Manifests[0].Namespace = "shop"
		response, err := c.Schedule(as(t, token), request)
		if err == nil && response.GetReservation() != id {
			t.Fatalf("nothing is held: %.500v", response)
		}
		return err
	}
	for i := range 15 {
		must(t, reserve("pipeline", fmt.Sprint("r", i)))
	}
	refusedFor(t, reserve("pipeline", "more"), codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT, "has 3855 of the 10000 places")
	must(t, reserve("pipeline", "r0")) // a repeat takes none
	must(t, reserve("admin", "more"))
}

// piped is a server without sockets, which would keep synctest's clock from moving.
type piped struct{ grpc, http *bufconn.Listener }

func startPiped(t *testing.T, config server.Config) piped {
	s, err := server.Open(config)
	must(t, err)
	p, served := piped{bufconn.Listen(1 << 16), bufconn.Listen(1 << 16)}, make(chan error)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	go func() { served <- s.Serve(ctx, p.grpc, p.http) }()
	t.Cleanup(func() {
		cancel()
		must(t, errors.Join(<-served, s.Close()))
	})
	return p
}

func (p piped) dial(t *testing.T) *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:memory", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<16),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return p.grpc.DialContext(ctx) }))
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

func (p piped) client(t *testing.T) *http.Client {
	transport := &http.Transport{DisableCompression: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return p.http.DialContext(ctx) }}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

func TestAStreamThatNobodyReadsLosesItsPlace(t *testing.T) {
	// Each begins an export, and returns what reads the rest.
	for name, export := range map[string]func(*testing.T, piped) func() error{
		"gRPC": func(t *testing.T, p piped) func() error {
			stream, err := berthv1.NewHistoryServiceClient(p.dial(t)).Export(t.Context(), &berthv1.ExportRequest{})
			must(t, err)
			return func() (err error) {
				for err == nil {
					_, err = stream.Recv()
				}
				refused(t, err, codes.DeadlineExceeded, "read nothing for 30s")
				return err
			}
		},
		"HTTP": func(t *testing.T, p piped) func() error {
			stream, err := berthv1connect.NewHistoryServiceClient(p.client(t), "http://localhost", connect.WithAcceptCompression("gzip", nil, nil)).Export(t.Context(), &berthv1.ExportRequest{})
			must(t, err)
			return func() error {
				defer stream.Close()
				for stream.Receive() {
				}
				return stream.Err()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := startPiped(t, server.Config{})
				conn := p.dial(t)
				must(t, errorOf(berthv1.NewInventoryServiceClient(conn).Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put("[" + repeated(5, bulkyNode("n#")) + "]"))})))
				var readers []func() error
				for range 16 {
					readers = append(readers, export(t, p))
				}
				after := func(d time.Duration) error {
					time.Sleep(d)
					synctest.Wait()
					return errorOf(berthv1.NewWhatIfServiceClient(conn).Capacity(t.Context(), &berthv1.CapacityRequest{Workload: workload(pod("p", 1))}))
				}
				refused(t, after(29*time.Second), codes.ResourceExhausted, "16 heavy questions")
				must(t, after(2*time.Second))
				for _, read := range readers {
					if err := read(); err == nil || err == io.EOF { //nolint:errorlint // only EOF itself is a whole answer
						t.Error("an export that was cut short looks whole")
					}
				}
			})
		})
	}
}

func TestAQuietWatchStaysAndASilentImportGoes(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		p := startPiped(t, server.Config{DataDir: dir})
		inventory := berthv1.NewInventoryServiceClient(p.dial(t))
		overGRPC, err := inventory.Watch(t.Context(), &berthv1.WatchRequest{})
		must(t, err)
		overHTTP, err := berthv1connect.NewInventoryServiceClient(p.client(t), "http://localhost").Watch(t.Context(), &berthv1.WatchRequest{})
		must(t, err)
		silent, err := inventory.Import(t.Context())
		must(t, err)
		refused(t, silent.RecvMsg(new(berthv1.ImportResponse)), codes.DeadlineExceeded, "sent nothing for 5m")
		time.Sleep(time.Hour)
		must(t, errorOf(inventory.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(node("a", 1)))})))
		must(t, errorOf(overGRPC.Recv()))
		if !overHTTP.Receive() {
			t.Errorf("the watch over HTTP ended: %v", overHTTP.Err())
		}
	})
}

func TestARequestThatNeverComesLosesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := startPiped(t, server.Config{MemoryBudget: 1 << 30}).dial(t)
		for range 4 { // as many as are read at once
			must(t, errorOf(conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, berthv1.InventoryService_Apply_FullMethodName)))
		}
		synctest.Wait()
		began := time.Now()
		must(t, errorOf(berthv1.NewInventoryServiceClient(conn).Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(node("a", 1)))})))
		if waited := time.Since(began); waited != 5*time.Minute {
			t.Errorf("a fifth request waited for %v, want 5m", waited)
		}
	})
}

func TestADeadConnectionIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPiped(t, server.Config{})
		for name, listener := range map[string]*bufconn.Listener{"gRPC": p.grpc, "HTTP": p.http} {
			conn, err := listener.Dial()
			must(t, err)
			const preface, settings, settingsAck = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "\x00\x00\x00\x04\x00\x00\x00\x00\x00", "\x00\x00\x00\x04\x01\x00\x00\x00\x00"
			must(t, errorOf(io.WriteString(conn, preface+settings+settingsAck)))
			began := time.Now()
			_, _ = io.Copy(io.Discard, conn) // it answers no ping
			if took := time.Since(began); took < 50*time.Second || took > time.Minute {
				t.Errorf("%s: it was closed after %v, want 50s", name, took)
			}
			must(t, conn.Close())
		}
	})
}
