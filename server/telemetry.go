package server

import (
	"net/http"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/berthproject/berth/server/internal/telemetry"
)

// Telemetry is where a server reports to. What is nil is left out.
type Telemetry struct {
	Traces trace.TracerProvider
	// Propagator reads a caller's trace from its headers. Nil means W3C's.
	Propagator propagation.TextMapPropagator
	Meters     metric.MeterProvider
	// Metrics is served at /metrics on the HTTP port, and Profiles under /debug/pprof/.
	Metrics, Profiles http.Handler
}

// observing is a server's Telemetry in use.
type observing struct {
	Telemetry
	*telemetry.Recorder
	stopReadings func() error // nil before watchSelf
}

func (t Telemetry) open() (observing, error) {
	recorder, err := telemetry.New(t.Traces, t.Propagator, t.Meters)
	return observing{Telemetry: t, Recorder: recorder}, err
}

func (o *observing) close() error {
	if o.stopReadings == nil {
		return nil
	}
	return o.stopReadings()
}

func (h *handlers) routeTelemetry(mux *http.ServeMux) {
	for pattern, handler := range map[string]http.Handler{"GET /metrics": h.telemetry.Metrics, "GET /debug/pprof/": h.telemetry.Profiles} {
		if handler != nil {
			mux.Handle(pattern, h.guarded(handler))
		}
	}
}
