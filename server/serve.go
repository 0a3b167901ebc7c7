package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// maxMessageBytes limits a request on both ports. grpc-go's default of 4 MiB is
// less than a large batch, and Connect's default is no limit.
const maxMessageBytes = 64 << 20

// drainTime is how long calls get to finish when the server stops.
const drainTime = 10 * time.Second

// handlers is the one implementation of the services, behind both transports.
type handlers struct {
	berthv1.UnsafeInventoryServiceServer // a missing method fails the build
	berthv1.UnsafeHistoryServiceServer
	berthv1.UnsafePlacementServiceServer
	berthv1.UnsafeWhatIfServiceServer
	berthv1.UnsafeAuditServiceServer
	berthv1.UnsafeReservationServiceServer
	*Server
	stopping <-chan struct{}
	traffic  traffic
}

// Serve answers gRPC on one listener, and Connect, gRPC-Web and JSON on the
// other, which may be nil. When ctx ends it lets calls finish, and returns.
func (s *Server) Serve(ctx context.Context, grpcListener, httpListener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	h := &handlers{Server: s, stopping: ctx.Done()}

	grpcServer := h.newGRPCServer()
	group.Go(func() error { return ignoring(grpc.ErrServerStopped, grpcServer.Serve(grpcListener)) })
	group.Go(func() error {
		<-ctx.Done()
		defer time.AfterFunc(drainTime, grpcServer.Stop).Stop()
		grpcServer.GracefulStop()
		return nil
	})
	if httpListener != nil {
		httpServer := h.newHTTPServer()
		group.Go(func() error { return ignoring(http.ErrServerClosed, httpServer.Serve(httpListener)) })
		group.Go(func() error {
			<-ctx.Done()
			drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
			defer cancel()
			if httpServer.Shutdown(drain) != nil {
				return httpServer.Close()
			}
			return nil
		})
	}
	return group.Wait()
}

func ignoring(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
