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

	// Call runs it without a port, on one request, and drops what it gives.
	Call func(ctx context.Context, request any) error

	grpcUnary  func(context.Context, *received) (any, error) // nil for a stream
	grpcStream grpc.StreamHandler
	connect    func(method string, options ...connect.HandlerOption) *connect.Handler
}

// Unary serves a method with one request and one response.
func Unary[Request, Response any](handle func(context.Context, *Request) (*Response, error)) Handler {
	return Handler{
		Request: (*Request)(nil), Response: (*Response)(nil),
		Call: func(ctx context.Context, request any) error {
			_, err := handle(ctx, request.(*Request))
			return err
		},
		grpcUnary: func(ctx context.Context, r *received) (any, error) { return unary(ctx, r, handle) },
		connect: func(method string, options ...connect.HandlerOption) *connect.Handler {
			return connect.NewUnaryHandlerSimple(method, func(ctx context.Context, r *received) (*Response, error) { return unary(ctx, r, handle) }, options...)
		},
	}
}

// ClientStream serves a method with many requests. After the last, receive returns io.EOF.
func ClientStream[Request, Response any](handle func(ctx context.Context, receive func() (*Request, error)) (*Response, error)) Handler {
	return Handler{
		Request: (*Request)(nil), Response: (*Response)(nil), ClientStreams: true,
		Call: func(ctx context.Context, request any) error {
			_, err := handle(ctx, func() (next *Request, _ error) {
				if request == nil {
					return nil, io.EOF
				}
				next, request = request.(*Request), nil
				return next, nil
			})
			return err
		},
		grpcStream: func(_ any, untyped grpc.ServerStream) error {
			stream := &grpc.GenericServerStream[received, Response]{ServerStream: untyped}
			response, err := handle(stream.Context(), func() (*Request, error) {
				r, err := stream.Recv()
				if err != nil {
					return nil, err
				}
				return decode[Request](stream.Context(), r)
			})
			if err != nil {
				return err
			}
			return stream.SendAndClose(response)
		},
		connect: func(method string, options ...connect.HandlerOption) *connect.Handler {
			return connect.NewClientStreamHandlerSimple(method, func(ctx context.Context, stream *connect.ClientStream[received]) (*Response, error) {
				return handle(ctx, func() (*Request, error) {
					if !stream.Receive() {
						return nil, cmp.Or(stream.Err(), io.EOF)
					}
					return decode[Request](ctx, stream.Msg())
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
		Call: func(ctx context.Context, request any) error {
			return handle(ctx, request.(*Request), func(*Response) error { return ctx.Err() })
		},
		grpcStream: func(_ any, untyped grpc.ServerStream) error {
			stream := &grpc.GenericServerStream[received, Response]{ServerStream: untyped}
			r, err := receive(stream.Context(), stream.RecvMsg)
			if err != nil {
				return err
			}
			request, err := decode[Request](stream.Context(), r)
			if err == nil && headersFirst {
				err = stream.SendHeader(nil)
			}
			if err != nil {
				return err
			}
			return handle(stream.Context(), request, stream.Send)
		},
		connect: func(method string, options ...connect.HandlerOption) *connect.Handler {
			return connect.NewServerStreamHandlerSimple(method, func(ctx context.Context, r *received, stream *connect.ServerStream[Response]) error {
				request, err := decode[Request](ctx, r)
				if err == nil && headersFirst {
					err = stream.Send(nil)
				}
				if err != nil {
					return err
				}
				return handle(ctx, request, stream.Send)
			}, options...)
		},
	}
}
