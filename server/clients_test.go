package server_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
)

// transports are the ways to reach a server.
var transports = map[string]func(*testing.T, *service) *client{
	"gRPC":         overGRPC,
	"Connect":      overHTTP(),
	"Connect JSON": overHTTP(connect.WithProtoJSON()),
	"gRPC-Web":     overHTTP(connect.WithGRPCWeb()),
}

// onEachTransport runs a test once for each transport, on an empty server of its own.
func onEachTransport(t *testing.T, test func(*testing.T, *client)) {
	for name, dial := range transports {
		t.Run(name, func(t *testing.T) { test(t, dial(t, start(t, t.TempDir()))) })
	}
}

type call[Request, Response any] = func(context.Context, *Request) (*Response, error)

// client gives the generated clients of every transport one shape.
type client struct {
	t       *testing.T
	service *service

	Apply    call[berthv1.ApplyRequest, berthv1.ApplyResponse]
	Get      call[berthv1.GetRequest, berthv1.GetResponse]
	List     call[berthv1.ListRequest, berthv1.ListResponse]
	Schedule call[berthv1.ScheduleRequest, berthv1.ScheduleResponse]
	Explain  call[berthv1.ExplainRequest, berthv1.ExplainResponse]
	Import   func(context.Context) importStream
	Watch    func(context.Context, *berthv1.WatchRequest) watchStream
}

type importStream struct {
	send   func(*berthv1.ImportRequest) error
	finish func() (*berthv1.ImportResponse, error)
}

type watchStream func() (*berthv1.WatchResponse, error)

func dialGRPC(t testing.TB, s *service) *grpc.ClientConn {
	conn, err := grpc.NewClient(s.grpcAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

func overGRPC(t *testing.T, s *service) *client {
	conn := dialGRPC(t, s)
	inventory, placement := berthv1.NewInventoryServiceClient(conn), berthv1.NewPlacementServiceClient(conn)
	return &client{
		t: t, service: s,
		Apply: plain(inventory.Apply), Get: plain(inventory.Get), List: plain(inventory.List),
		Schedule: plain(placement.Schedule), Explain: plain(placement.Explain),
		Import: func(ctx context.Context) importStream {
			stream, err := inventory.Import(ctx)
			must(t, err)
			return importStream{stream.Send, stream.CloseAndRecv}
		},
		Watch: func(ctx context.Context, request *berthv1.WatchRequest) watchStream {
			stream, err := inventory.Watch(ctx, request)
			must(t, err)
			_, err = stream.Header() // as Connect's client does
			must(t, err)
			return stream.Recv
		},
	}
}

func plain[Request, Response any](method func(context.Context, *Request, ...grpc.CallOption) (*Response, error)) call[Request, Response] {
	return func(ctx context.Context, request *Request) (*Response, error) { return method(ctx, request) }
}

func httpClient(t *testing.T) *http.Client {
	client := &http.Client{Transport: &http.Transport{DisableCompression: true}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func overHTTP(options ...connect.ClientOption) func(*testing.T, *service) *client {
	return func(t *testing.T, s *service) *client {
		inventory := berthv1connect.NewInventoryServiceClient(httpClient(t), s.url, options...)
		placement := berthv1connect.NewPlacementServiceClient(httpClient(t), s.url, options...)
		return &client{
			t: t, service: s,
			Apply: inventory.Apply, Get: inventory.Get, List: inventory.List,
			Schedule: placement.Schedule, Explain: placement.Explain,
			Import: func(ctx context.Context) importStream {
				stream, err := inventory.Import(ctx)
				must(t, err)
				return importStream{stream.Send, stream.CloseAndReceive}
			},
			Watch: func(ctx context.Context, request *berthv1.WatchRequest) watchStream {
				stream, err := inventory.Watch(ctx, request)
				must(t, err)
				t.Cleanup(func() { _ = stream.Close() }) // it has been cancelled
				return func() (*berthv1.WatchResponse, error) {
					if stream.Receive() {
						return stream.Msg(), nil
					}
					return nil, errors.Join(stream.Err(), io.EOF)
				}
			},
		}
	}
}

// statusOf reads the error of either library.
func statusOf(err error) (codes.Code, string) {
	if e, ok := errors.AsType[*connect.Error](err); ok {
		return codes.Code(e.Code()), e.Message()
	}
	return status.Code(err), status.Convert(err).Message()
}

// reasonsOf returns the domain and reason of each ErrorInfo in the error of either library.
func reasonsOf(t *testing.T, err error) (reasons []string) {
	t.Helper()
	details := status.Convert(err).Details()
	if e, ok := errors.AsType[*connect.Error](err); ok {
		for _, packed := range e.Details() {
			detail, err := packed.Value()
			must(t, err)
			details = append(details, detail)
		}
	}
	for _, detail := range details {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			reasons = append(reasons, info.Domain+" "+info.Reason)
		}
	}
	return reasons
}
