package transport

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/server/internal/dispatch"
)

func connectOptions(d *dispatch.Dispatcher) []connect.HandlerOption {
	return []connect.HandlerOption{
		connect.WithReadMaxBytes(maxMessageBytes),
		connect.WithCodec(connectCodec("proto")),
		connect.WithCodec(connectCodec("json")),
		connect.WithCodec(connectCodec("json; charset=utf-8")),
		connect.WithRequestGate(connectCalls{d}.admit),
		connect.WithInterceptors(connectCalls{d}),
	}
}

// connectCalls dispatches calls, and gives their failures Connect's form.
type connectCalls struct{ dispatcher *dispatch.Dispatcher }

func connectCall(method string, header http.Header) dispatch.Call {
	return dispatch.Call{Method: method, Header: header, Connection: httpConnection}
}

func (c connectCalls) admit(ctx context.Context, spec connect.Spec, _ connect.Peer, header http.Header) (context.Context, error) {
	admitted, err := c.dispatcher.Admit(ctx, connectCall(spec.Procedure, header))
	if err != nil {
		return nil, connectError(err)
	}
	exchangeOf(ctx).admitted = admitted
	for _, name := range [...]string{"Content-Encoding", "Connect-Content-Encoding", "Grpc-Encoding"} {
		if value := header.Get(name); value != "" && value != "identity" {
			exchangeOf(ctx).compressed = true
		}
	}
	return admitted, nil
}

func (c connectCalls) run(ctx context.Context, method string, header http.Header, handle func(context.Context) error) error {
	return connectError(c.dispatcher.Run(ctx, connectCall(method, header), handle))
}

// connectError converts a gRPC status, which Connect would take for an unknown error.
func connectError(err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	converted := connect.NewError(connect.Code(s.Code()), errors.New(s.Message()))
	for _, packed := range s.Proto().GetDetails() {
		detail, _ := connect.NewErrorDetail(packed) // it takes an Any as it is
		converted.AddDetail(detail)
	}
	for _, detail := range s.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			converted.Meta().Set("Retry-After", strconv.FormatInt(retry.GetRetryDelay().GetSeconds(), 10))
		}
	}
	return converted
}

func (c connectCalls) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (response connect.AnyResponse, err error) {
		err = c.run(ctx, request.Spec().Procedure, request.Header(), func(ctx context.Context) error {
			response, err = next(ctx, request)
			return err
		})
		return response, err
	}
}

func (c connectCalls) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return c.run(ctx, conn.Spec().Procedure, conn.RequestHeader(), func(ctx context.Context) error { return next(ctx, conn) })
	}
}

func (connectCalls) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}
