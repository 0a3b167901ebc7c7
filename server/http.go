package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
)

func (h *handlers) newHTTPServer() *http.Server {
	options := connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxMessageBytes),
		connect.WithCodec(strictJSON("json")),
		connect.WithCodec(strictJSON("json; charset=utf-8")),
		connect.WithRequestGate(connectCalls{h}.gate),
		connect.WithInterceptors(connectCalls{h}),
	)
	mux := http.NewServeMux()
	mux.Handle(berthv1connect.NewInventoryServiceHandler(connectStreams{h}, options))
	mux.Handle(berthv1connect.NewHistoryServiceHandler(connectStreams{h}, options))
	mux.Handle(berthv1connect.NewAuditServiceHandler(h, options))
	mux.Handle(berthv1connect.NewPlacementServiceHandler(h, options))
	mux.Handle(berthv1connect.NewReservationServiceHandler(h, options))
	mux.Handle(berthv1connect.NewWhatIfServiceHandler(connectStreams{h}, options))
	mux.HandleFunc("GET /healthz", healthz)
	mux.HandleFunc("GET /readyz", h.readyz)
	h.routeTelemetry(mux)
	h.console.register(mux)

	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: h.origins.Protect(withConnection(mux), h.guard == nil), Protocols: &protocols, ReadHeaderTimeout: 10 * time.Second,
		ErrorLog: slog.NewLogLogger(h.logger.Handler(), slog.LevelWarn),
	}
}

// withConnection keeps the caller's certificate, which Connect does not pass on.
func withConnection(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), connectionKey{}, r.TLS)))
	})
}

// strictJSON refuses unknown fields. Connect's own codec drops them, so that a
// misspelt option would silently change the question.
type strictJSON string

func (c strictJSON) Name() string { return string(c) }

func (strictJSON) Marshal(message any) ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message.(proto.Message))
}

func (strictJSON) Unmarshal(data []byte, message any) error {
	return protojson.Unmarshal(data, message.(proto.Message))
}

// connectCalls passes calls on, and gives their failures Connect's form.
type connectCalls struct{ *handlers }

func (c connectCalls) pass(ctx context.Context, method string, header http.Header, handle func(context.Context) error) error {
	return connectError(c.handlers.pass(ctx, call{method: method, header: header.Get}, handle))
}

func (c connectCalls) gate(ctx context.Context, spec connect.Spec, _ connect.Peer, header http.Header) (context.Context, error) {
	ctx, err := c.handlers.gate(ctx, call{method: spec.Procedure, header: header.Get})
	return ctx, connectError(err)
}

// connectError converts a gRPC status, which Connect would take for an unknown error.
func connectError(err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	return connect.NewError(connect.Code(s.Code()), errors.New(s.Message()))
}

func (c connectCalls) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (response connect.AnyResponse, err error) {
		err = c.pass(ctx, request.Spec().Procedure, request.Header(), func(ctx context.Context) error {
			response, err = next(ctx, request)
			return err
		})
		return response, err
	}
}

func (c connectCalls) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return c.pass(ctx, conn.Spec().Procedure, conn.RequestHeader(), func(ctx context.Context) error { return next(ctx, conn) })
	}
}

func (connectCalls) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

// connectStreams gives the streaming handlers Connect's signatures.
type connectStreams struct{ *handlers }

func (c connectStreams) Import(ctx context.Context, stream *connect.ClientStream[berthv1.ImportRequest]) (*berthv1.ImportResponse, error) {
	return c.importFiles(ctx, func() (*berthv1.ImportRequest, error) {
		if !stream.Receive() {
			return nil, cmp.Or(stream.Err(), io.EOF)
		}
		return stream.Msg(), nil
	})
}

func (c connectStreams) Watch(ctx context.Context, request *berthv1.WatchRequest, stream *connect.ServerStream[berthv1.WatchResponse]) error {
	// Headers alone. A client's call waits for them, and the next revision may be hours away.
	if err := stream.Send(nil); err != nil {
		return err
	}
	return c.watch(ctx, request, stream.Send)
}

func (c connectStreams) Backup(_ context.Context, _ *berthv1.BackupRequest, stream *connect.ServerStream[berthv1.BackupResponse]) error {
	return c.backup(stream.Send)
}

func (c connectStreams) Diff(ctx context.Context, request *berthv1.DiffRequest, stream *connect.ServerStream[berthv1.DiffResponse]) error {
	return c.diff(ctx, request, stream.Send)
}

func (c connectStreams) Export(ctx context.Context, request *berthv1.ExportRequest, stream *connect.ServerStream[berthv1.ExportResponse]) error {
	return c.export(ctx, request, stream.Send)
}

func (c connectStreams) Resilience(ctx context.Context, request *berthv1.ResilienceRequest, stream *connect.ServerStream[berthv1.ResilienceResponse]) error {
	return c.resilience(ctx, request, stream.Send)
}
