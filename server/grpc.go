package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// streamWorkers is how many goroutines are kept for calls; further calls get new
// ones. Growing a new stack for each call took a tenth of the server's time.
const streamWorkers = 128

func (h *handlers) newGRPCServer(secure *tls.Config) *grpc.Server {
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure)
	}
	server := grpc.NewServer(
		grpc.Creds(transport),
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (response any, err error) {
			err = h.pass(ctx, grpcCall(ctx, info.FullMethod), func(ctx context.Context) error {
				response, err = next(ctx, request)
				return err
			})
			return response, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			ctx := stream.Context()
			return h.pass(ctx, grpcCall(ctx, info.FullMethod), func(ctx context.Context) error { return next(service, grpcStream{stream, ctx}) })
		}),
	)
	gated := grpcGate{server, h}
	berthv1.RegisterInventoryServiceServer(gated, grpcStreams{h})
	berthv1.RegisterHistoryServiceServer(gated, grpcStreams{h})
	berthv1.RegisterAuditServiceServer(gated, h)
	berthv1.RegisterPlacementServiceServer(gated, h)
	berthv1.RegisterReservationServiceServer(gated, h)
	berthv1.RegisterWhatIfServiceServer(gated, grpcStreams{h})

	healthv1.RegisterHealthServer(server, h.newHealthChecks(slices.Collect(maps.Keys(server.GetServiceInfo()))))
	reflection.Register(server)
	return server
}

func grpcCall(ctx context.Context, method string) call {
	return call{method: method, header: func(name string) string { return cmp.Or(metadata.ValueFromIncomingContext(ctx, name)...) }}
}

// grpcGate admits a unary call before its request is read. grpc-go's own hook for
// that runs on the connection's goroutine, where a review would stall other calls.
type grpcGate struct {
	server *grpc.Server
	*handlers
}

func (g grpcGate) RegisterService(shared *grpc.ServiceDesc, implementation any) {
	service := *shared
	service.Methods = slices.Clone(service.Methods)
	for i, m := range service.Methods {
		method := "/" + service.ServiceName + "/" + m.MethodName
		service.Methods[i].Handler = func(receiver any, ctx context.Context, read func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			admitted, err := g.gate(ctx, grpcCall(ctx, method))
			if err != nil {
				return nil, err
			}
			return m.Handler(receiver, admitted, read, intercept)
		}
	}
	g.server.RegisterService(&service, implementation)
}

type grpcStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s grpcStream) Context() context.Context { return s.ctx }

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

func (g grpcStreams) Backup(_ *berthv1.BackupRequest, stream berthv1.InventoryService_BackupServer) error {
	return g.backup(stream.Send)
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
