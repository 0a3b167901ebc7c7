package server

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/engine"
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

// observe times and traces a call, and returns its failure as a gRPC status.
func (h *handlers) observe(ctx context.Context, c call, handle func(context.Context) error) error {
	ctx, observed := h.telemetry.Begin(ctx, c.method, c.header)
	code, message := codes.OK, ""
	if err := recovering(func() error { return handle(ctx) }); err != nil {
		code, message = h.classify(c.method, err)
	}
	observed.End(ctx, code)
	return status.Error(code, message)
}

func (h *handlers) routeTelemetry(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", healthz)
	for pattern, handler := range map[string]http.Handler{"GET /metrics": h.telemetry.Metrics, "GET /debug/pprof/": h.telemetry.Profiles} {
		if handler != nil {
			mux.Handle(pattern, h.guarded(handler))
		}
	}
}

var placeStateNames = map[engine.PlaceState]string{engine.Held: "held", engine.Claimed: "claimed", engine.Used: "used", engine.Lost: "lost"}

// watchSelf makes metrics of Status, and of what that leaves out.
func (s *Server) watchSelf(dataDir string) (err error) {
	s.telemetry.stopReadings, err = s.telemetry.Watch(func(ctx context.Context) (*telemetry.Reading, error) {
		now, err := (&handlers{Server: s}).Status(ctx, nil)
		if err != nil {
			return nil, err
		}
		r := &telemetry.Reading{StatusResponse: now, Leads: s.inventory.log.Status().Leads, Holds: map[string]int{}, StoreBytes: sizeOf(dataDir)}
		for _, name := range placeStateNames {
			r.Holds[name] = 0
		}
		snapshot := s.inventory.latest.Load().snapshot
		for id := range snapshot.Expiries() {
			reservation, err := snapshot.Reservation(id)
			if err != nil {
				return nil, err
			}
			r.Reservations++
			for _, place := range reservation.Places {
				r.Holds[placeStateNames[place.State]]++
			}
		}
		return r, nil
	})
	return err
}

// sizeOf adds up the files in a folder that it can see.
func sizeOf(dir string) (bytes int64) {
	entries, _ := os.ReadDir(dir) // a server that keeps nothing has none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
	}
	return bytes
}

// healthz asks nothing of the store, the cluster or etcd: a restart would mend none.
func healthz(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintln(w, "ok") // the caller may have left
}
