package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"

	"github.com/berthproject/berth/server/internal/dispatch"
	"github.com/berthproject/berth/server/internal/traffic"
)

// streamWorkers is how many goroutines are kept for calls; further calls get new
// ones. Growing a new stack for each call took a tenth of the server's time.
const streamWorkers = 128

func (p *Ports) newGRPCServer(stopping <-chan struct{}) *grpc.Server {
	security := insecure.NewCredentials()
	if p.TLS != nil {
		security = credentials.NewTLS(p.TLS)
	}
	d := p.Dispatcher
	server := grpc.NewServer(
		grpc.Creds(security),
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.ForceServerCodecV2(grpcCodec{encoding.GetCodecV2(grpcproto.Name)}),
		// A request that waits to be read has so much in memory. A message that is being read gets all that it needs.
		grpc.StaticStreamWindowSize(256<<10), grpc.StaticConnWindowSize(16<<20),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}), // callers may ping too
		// Only grpc-go's own methods come this way.
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (response any, err error) {
			err = d.Run(ctx, grpcCall(ctx, info.FullMethod), func(ctx context.Context) error {
				response, err = next(ctx, request)
				return err
			})
			return response, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			ctx, err := d.Admit(stream.Context(), grpcCall(stream.Context(), info.FullMethod))
			if err != nil {
				return err
			}
			defer traffic.Close(ctx)
			return d.Run(ctx, grpcCall(ctx, info.FullMethod), func(ctx context.Context) error { return next(service, grpcStream{stream, ctx, p.Patience}) })
		}),
	)
	services := p.grpcServices()
	for _, service := range services {
		server.RegisterService(service, nil)
	}
	healthv1.RegisterHealthServer(server, newHealthChecks(slices.Collect(maps.Keys(services)), p.Readiness, stopping))
	reflection.Register(server)
	return server
}

// grpcServices gathers the methods that have handlers, by the name of their service.
func (p *Ports) grpcServices() map[string]*grpc.ServiceDesc {
	services := map[string]*grpc.ServiceDesc{}
	for _, m := range p.Methods {
		h := m.Handler
		if h.Request == nil {
			continue
		}
		serviceName, name, _ := strings.Cut(strings.TrimPrefix(m.Name, "/"), "/")
		service := cmp.Or(services[serviceName], &grpc.ServiceDesc{ServiceName: serviceName})
		services[serviceName] = service
		if h.grpcUnary != nil {
			service.Methods = append(service.Methods, grpc.MethodDesc{MethodName: name, Handler: admitting(p.Dispatcher, p.Patience, m.Name, h.grpcUnary)})
		} else {
			service.Streams = append(service.Streams, grpc.StreamDesc{
				StreamName: name, Handler: h.grpcStream, ClientStreams: h.ClientStreams, ServerStreams: h.ServerStreams,
			})
		}
	}
	return services
}

// admitting admits a unary call before its request is read. grpc-go's own hook for
// that runs on the connection's goroutine, where a review would stall other calls.
func admitting(d *dispatch.Dispatcher, patience Patience, method string, handle func(context.Context, *received) (any, error)) grpc.MethodHandler {
	return func(_ any, ctx context.Context, read func(any) error, _ grpc.UnaryServerInterceptor) (response any, err error) {
		call := grpcCall(ctx, method)
		ctx, err = d.Admit(ctx, call)
		if err != nil {
			return nil, err
		}
		defer traffic.Close(ctx)
		request, err := receive(ctx, func(message any) error {
			if !traffic.Budgeted(ctx) { // it then takes nobody's place
				return read(message)
			}
			return within(patience.Receive, "sent", func() error { return read(message) })
		})
		if err != nil {
			return nil, err
		}
		err = d.Run(ctx, call, func(ctx context.Context) error {
			response, err = handle(ctx, request)
			if err == nil {
				response, err = keptCharged(ctx, response)
			}
			return err
		})
		return response, err
	}
}

// receive reads a call's only request.
func receive(ctx context.Context, read func(any) error) (*received, error) {
	r := new(received)
	return r, traffic.Receive(ctx, func() (int, error) {
		if err := read(r); err != nil {
			return 0, err
		}
		return len(r.data), nil
	})
}

func grpcCall(ctx context.Context, method string) dispatch.Call {
	return dispatch.Call{Method: method, Header: grpcHeader{ctx}, Connection: grpcConnection}
}

type grpcHeader struct{ ctx context.Context }

func (h grpcHeader) Get(name string) string {
	return cmp.Or(metadata.ValueFromIncomingContext(h.ctx, name)...)
}

func grpcConnection(ctx context.Context) *tls.ConnectionState {
	if from, ok := peer.FromContext(ctx); ok {
		if info, ok := from.AuthInfo.(credentials.TLSInfo); ok {
			return &info.State
		}
	}
	return nil
}

type grpcStream struct {
	grpc.ServerStream
	ctx      context.Context
	patience Patience
}

func (s grpcStream) SendMsg(message any) error {
	return within(s.patience.Send, "read", func() error { return s.ServerStream.SendMsg(message) })
}

func (s grpcStream) RecvMsg(message any) error {
	return within(s.patience.Receive, "sent", func() error { return s.ServerStream.RecvMsg(message) })
}

func (s grpcStream) Context() context.Context { return s.ctx }
