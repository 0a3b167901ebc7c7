// Package grpctelemetry traces and times the shims' gRPC calls. It is a package of
// its own so that the CLI, which has no use for it, does not link it.
package grpctelemetry

import (
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"google.golang.org/grpc"

	"github.com/berthproject/berth/clients/internal/telemetry"
)

// Client also sends each call's trace context along.
func Client(s *telemetry.Signals) grpc.DialOption {
	return grpc.WithStatsHandler(otelgrpc.NewClientHandler(options(s)...))
}

// Server continues the trace of a caller that sends one.
func Server(s *telemetry.Signals) grpc.ServerOption {
	return grpc.StatsHandler(otelgrpc.NewServerHandler(options(s)...))
}

func options(s *telemetry.Signals) []otelgrpc.Option {
	return []otelgrpc.Option{otelgrpc.WithTracerProvider(s.Traces), otelgrpc.WithMeterProvider(s.Meters), otelgrpc.WithPropagators(s.Propagator)}
}
