package server

import (
	"context"
	"net"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/test/bufconn"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/dispatch"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/server/internal/transport"
)

// Serve answers gRPC on one listener, and Connect, gRPC-Web and JSON on the
// other, which may be nil. When ctx ends it lets calls finish, and returns.
func (s *Server) Serve(ctx context.Context, grpcListener, httpListener net.Listener) error {
	return s.serve(ctx, transport.Ports{GRPC: grpcListener, HTTP: httpListener, TLS: s.config.TLS, Patience: transport.UsualPatience}, s.guard, s.calls)
}

func (s *Server) countObjects() (count int) {
	snapshot := s.inventory.Latest().Snapshot
	for _, kind := range manifest.Kinds() {
		count += snapshot.Count(kind)
	}
	return count
}

// ServePipe is Serve for the process's own calls, in plaintext, with every right and no budget.
// Its listener is of a type that no network leads to.
func (s *Server) ServePipe(ctx context.Context, pipe *bufconn.Listener) error {
	return s.serve(ctx, transport.Ports{GRPC: pipe}, nil, traffic.New(traffic.Budget{}))
}

func (s *Server) serve(ctx context.Context, ports transport.Ports, guard *access.Guard, calls *traffic.Traffic) error {
	group, ctx := errgroup.WithContext(ctx)
	methods := s.methods(ctx.Done())
	terms := make(map[string]dispatch.Terms, len(methods))
	for _, m := range methods {
		terms[m.Name] = m.Terms
	}
	ports.Methods = methods
	ports.Dispatcher = &dispatch.Dispatcher{Terms: terms, Guard: guard, Traffic: calls, Inventory: s.inventory, Recorder: s.recorder, Logger: s.config.Logger}
	ports.Readiness = transport.Readiness{Link: s.link, Inventory: s.inventory}
	ports.Origins, ports.Console, ports.Metrics, ports.Profiles = s.origins, s.console, s.config.Telemetry.Metrics, s.config.Telemetry.Profiles
	ports.Start(ctx, group)
	return group.Wait()
}
