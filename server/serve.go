package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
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
	guard    *access.Guard // nil if these listeners' callers may do anything
	stopping <-chan struct{}
	traffic  *traffic
}

// Serve answers gRPC on one listener, and Connect, gRPC-Web and JSON on the
// other, which may be nil. When ctx ends it lets calls finish, and returns.
func (s *Server) Serve(ctx context.Context, grpcListener, httpListener net.Listener) error {
	return s.serve(ctx, grpcListener, httpListener, s.access, s.tls)
}

// ServePipe is Serve for the process's own calls, in plaintext and with every right.
// Its listener is of a type that no network leads to.
func (s *Server) ServePipe(ctx context.Context, pipe *bufconn.Listener) error {
	return s.serve(ctx, pipe, nil, nil, nil)
}

func (s *Server) serve(ctx context.Context, grpcListener, httpListener net.Listener, guard *access.Guard, secure *tls.Config) error {
	group, ctx := errgroup.WithContext(ctx)
	h := &handlers{Server: s, guard: guard, stopping: ctx.Done(), traffic: newTraffic()}

	grpcServer := h.newGRPCServer(secure)
	group.Go(func() error { return ignoring(grpc.ErrServerStopped, grpcServer.Serve(grpcListener)) })
	group.Go(func() error {
		<-ctx.Done()
		defer time.AfterFunc(drainTime, grpcServer.Stop).Stop()
		grpcServer.GracefulStop()
		return nil
	})
	if httpListener != nil {
		if secure != nil {
			httpListener = tls.NewListener(httpListener, secure)
		}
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
