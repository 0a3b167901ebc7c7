package server

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) newGRPCServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			response, err := next(ctx, request)
			return response, h.grpcError(info.FullMethod, err)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			return h.grpcError(info.FullMethod, next(service, stream))
		}),
	)
	berthv1.RegisterInventoryServiceServer(server, grpcStreams{h})
	berthv1.RegisterPlacementServiceServer(server, h)

	checks := health.NewServer()
	for service := range server.GetServiceInfo() {
		checks.SetServingStatus(service, healthv1.HealthCheckResponse_SERVING)
	}
	healthv1.RegisterHealthServer(server, checks)
	reflection.Register(server)
	return server
}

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
	return g.watch(stream.Context(), request, stream.Send)
}
