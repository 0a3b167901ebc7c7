package transport

import (
	"cmp"
	"context"
	"io"

	"connectrpc.com/connect"
	"google.golang.org/grpc"

	"github.com/berthproject/berth/server/internal/dispatch"
)

// Method is an RPC that is served.
type Method struct {
	Name string // "/berth.v1.PlacementService/Schedule"
	// Handler is zero for health checks and reflection, which grpc-go answers.
	Handler Handler
	dispatch.Terms
}

// Handler is one function, in the form that each library wants it.
type Handler struct {
	// Request and Response are nil pointers, of the types that it takes and gives.
	Request, Response            any
	ClientStreams, ServerStreams bool

	grpcUnary  func(method string) grpc.MethodHandler // nil for a stream
	grpcStream grpc.StreamHandler
	connect    func(method string, options ...connect.HandlerOption) *connect.Handler
}

// Unary serves a method with one request and one response.
func Unary[Request, Response any](handle func(context.Context, *Request) (*Response, error)) Handler {
	return Handler{
		Request: (*Request)(nil), Response: (*Response)(nil),
		grpcUnary: func(method string) grpc.MethodHandler {
			// Generated code would allocate these two for each call.
			info := &grpc.UnaryServerInfo{FullMethod: method}
			next := func(ctx context.Context, request any) (any, error) { return handle(ctx, request.(*Request)) }
			return func(_ any, ctx context.Context, read func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
				request := new(Request)
				if err := read(request); err != nil {
					return nil, err
				}
				return intercept(ctx, request, info, next)
			}
		},
		connect: func(method string, options ...connect.HandlerOption) *connect.Handler {
			return connect.NewUnaryHandlerSimple(method, handle, options...)
		},
	}
}

// ClientStream serves a method with many requests. After the last, receive returns io.EOF.
func ClientStream[Request, Response any](handle func(ctx context.Context, receive func() (*Request, error)) (*Response, error)) Handler {
	return Handler{
		Request: (*Request)(nil), Response: (*Response)(nil), ClientStreams: true,
		grpcStream: func(_ any, untyped grpc.ServerStream) error {
			stream := &grpc.GenericServerStream[Request, Response]{ServerStream: untyped}
			response, err := handle(stream.Context(), stream.Recv)
			if err != nil {
				return err
			}
			return stream.SendAndClose(response)
		},
		connect: func(method string, options ...connect.HandlerOption) *connect.Handler {
			return connect.NewClientStreamHandlerSimple(method, func(ctx context.Context, stream *connect.ClientStream[Request]) (*Response, error) {
				return handle(ctx, func() (*Request, error) {
					if !stream.Receive() {
						return nil, cmp.Or(stream.Err(), io.EOF)
					}
					return stream.Msg(), nil
				})
			}, options...)
		},
	}
}

// ServerStream serves a method with many responses.
func ServerStream[Request, Response any](handle func(ctx context.Context, request *Request, send func(*Response) error) error) Handler {
	return serverStream(handle, false)
}

// Subscription is a ServerStream whose first response may be hours away. Its headers go
// at once, since a client's call waits for them, and so learns that the stream is open.
func Subscription[Request, Response any](handle func(ctx context.Context, request *Request, send func(*Response) error) error) Handler {
	return serverStream(handle, true)
}

func serverStream[Request, Response any](handle func(context.Context, *Request, func(*Response) error) error, headersFirst bool) Handler {
	return Handler{
		Request: (*Request)(nil), Response: (*Response)(nil), ServerStreams: true,
		grpcStream: func(_ any, untyped grpc.ServerStream) error {
			stream := &grpc.GenericServerStream[Request, Response]{ServerStream: untyped}
			request, err := stream.Recv()
			if err == nil && headersFirst {
				err = stream.SendHeader(nil)
			}
			if err != nil {
				return err
			}
			return handle(stream.Context(), request, stream.Send)
		},
		connect: func(method string, options ...connect.HandlerOption) *connect.Handler {
			return connect.NewServerStreamHandlerSimple(method, func(ctx context.Context, request *Request, stream *connect.ServerStream[Response]) error {
				if headersFirst {
					if err := stream.Send(nil); err != nil {
						return err
					}
				}
				return handle(ctx, request, stream.Send)
			}, options...)
		},
	}
}
