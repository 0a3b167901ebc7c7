package server

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// streamWorkers is how many goroutines are kept for calls; further calls get new
// ones. Growing a new stack for each call took a tenth of the server's time.
const streamWorkers = 128

func (h *handlers) newGRPCServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (response any, err error) {
			err = h.grpcCall(info.FullMethod, func() error {
				response, err = next(ctx, request)
				return err
			})
			return response, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			return h.grpcCall(info.FullMethod, func() error { return next(service, stream) })
		}),
	)
	berthv1.RegisterInventoryServiceServer(server, grpcStreams{h})
	berthv1.RegisterHistoryServiceServer(server, grpcStreams{h})
	berthv1.RegisterAuditServiceServer(server, h)
	berthv1.RegisterPlacementServiceServer(server, h)
	berthv1.RegisterReservationServiceServer(server, h)
	berthv1.RegisterWhatIfServiceServer(server, grpcStreams{h})

	healthv1.RegisterHealthServer(server, h.newHealthChecks(slices.Collect(maps.Keys(server.GetServiceInfo()))))
	reflection.Register(server)
	return server
}

// newHealthChecks says what /readyz does, of each service and of the whole.
func (h *handlers) newHealthChecks(services []string) healthChecks {
	checks := health.NewServer()
	for _, service := range services {
		checks.SetServingStatus(service, healthv1.HealthCheckResponse_SERVING)
	}
	if h.live.unready() != nil {
		checks.Shutdown()
		go func() {
			select {
			case <-h.live.synced():
				checks.Resume()
			case <-h.stopping:
			}
		}()
	}
	return healthChecks{checks, h.stopping}
}

// healthChecks ends health watches when the server stops. Load balancers keep one
// open, and the server would wait for it.
type healthChecks struct {
	*health.Server
	stopping <-chan struct{}
}

func (c healthChecks) Watch(request *healthv1.HealthCheckRequest, stream healthv1.Health_WatchServer) error {
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	go func() {
		select {
		case <-c.stopping:
			cancel(errStopping)
		case <-ctx.Done():
		}
	}()
	err := c.Server.Watch(request, healthStream{stream, ctx})
	return cmp.Or(context.Cause(ctx), err)
}

type healthStream struct {
	healthv1.Health_WatchServer
	ctx context.Context
}

func (s healthStream) Context() context.Context { return s.ctx }

// grpcStreams gives the streaming handlers grpc-go's signatures.
type grpcStreams struct{ *handlers }

func (g grpcStreams) Import(stream berthv1.InventoryService_ImportServer) error {
	response, err := g.importFiles(stream.Context(), stream.Recv)
	if err != nil {
		return err
	}
	return stream.SendAndClose(response)
}

func (g grpcStreams) Watch(request *berthv1.WatchRequest, stream berthv1.InventoryService_WatchServer) error {
	if err := stream.SendHeader(nil); err != nil { // so that the caller knows that the watch is open
		return err
	}
	return g.watch(stream.Context(), request, stream.Send)
}

func (g grpcStreams) Diff(request *berthv1.DiffRequest, stream berthv1.HistoryService_DiffServer) error {
	return g.diff(stream.Context(), request, stream.Send)
}

func (g grpcStreams) Export(request *berthv1.ExportRequest, stream berthv1.HistoryService_ExportServer) error {
	return g.export(stream.Context(), request, stream.Send)
}

func (g grpcStreams) Resilience(request *berthv1.ResilienceRequest, stream berthv1.WhatIfService_ResilienceServer) error {
	return g.resilience(stream.Context(), request, stream.Send)
}
