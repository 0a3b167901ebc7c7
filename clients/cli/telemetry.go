package cli

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/berthproject/berth/clients/internal/telemetry"
)

// Telemetry is where a Service reports to. Only `serve` sets any of it.
type Telemetry struct {
	Traces     trace.TracerProvider
	Propagator propagation.TextMapPropagator
	Meters     metric.MeterProvider
	Metrics    http.Handler // for /metrics
	Profiles   http.Handler // for /debug/pprof/; nil unless asked for
}

func startTelemetry(ctx context.Context, logger *slog.Logger, profiles bool) (_ Telemetry, flush func(), _ error) {
	signals, err := telemetry.Start(ctx, "berth", logger)
	if err != nil {
		return Telemetry{}, nil, err
	}
	t := Telemetry{Traces: signals.Traces, Propagator: signals.Propagator, Meters: signals.Meters, Metrics: signals.Metrics}
	if profiles {
		mux := http.NewServeMux()
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
		t.Profiles = mux
	}
	return t, signals.Close, nil
}
