package server

import (
	"context"
	"crypto/tls"
	"net"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/test/bufconn"

	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/dispatch"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/server/internal/transport"
)

// Serve answers gRPC on one listener, and Connect, gRPC-Web and JSON on the
// other, which may be nil. When ctx ends it lets calls finish, and returns.
func (s *Server) Serve(ctx context.Context, grpcListener, httpListener net.Listener) error {
	return s.serve(ctx, grpcListener, httpListener, s.guard, s.config.TLS)
}

// ServePipe is Serve for the process's own calls, in plaintext and with every right.
// Its listener is of a type that no network leads to.
func (s *Server) ServePipe(ctx context.Context, pipe *bufconn.Listener) error {
	return s.serve(ctx, pipe, nil, nil, nil)
}

func (s *Server) serve(ctx context.Context, grpcListener, httpListener net.Listener, guard *access.Guard, secure *tls.Config) error {
	group, ctx := errgroup.WithContext(ctx)
	methods := s.methods(ctx.Done())
	terms := make(map[string]dispatch.Terms, len(methods))
	for _, m := range methods {
		terms[m.Name] = m.Terms
	}
	ports := transport.Ports{
		GRPC: grpcListener, HTTP: httpListener, TLS: secure,
		Methods: methods,
		Dispatcher: &dispatch.Dispatcher{
			Terms: terms, Guard: guard, Traffic: traffic.New(), Inventory: s.inventory, Recorder: s.recorder, Logger: s.config.Logger,
		},
		Readiness: transport.Readiness{Link: s.link, Inventory: s.inventory},
		Origins:   s.origins, Console: s.console, Metrics: s.config.Telemetry.Metrics, Profiles: s.config.Telemetry.Profiles,
	}
	ports.Start(ctx, group)
	return group.Wait()
}
