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
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"

	"github.com/berthproject/berth/server/internal/dispatch"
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
		grpc.NumStreamWorkers(streamWorkers),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}), // callers may ping too
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (response any, err error) {
			err = d.Run(ctx, grpcCall(ctx, info.FullMethod), func(ctx context.Context) error {
				response, err = next(ctx, request)
				return err
			})
			return response, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			ctx := stream.Context()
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
			service.Methods = append(service.Methods, grpc.MethodDesc{MethodName: name, Handler: admitting(p.Dispatcher, m.Name, h.grpcUnary(m.Name))})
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
func admitting(d *dispatch.Dispatcher, method string, next grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, read func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		admitted, err := d.Admit(ctx, grpcCall(ctx, method))
		if err != nil {
			return nil, err
		}
		return next(service, admitted, read, intercept)
	}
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
