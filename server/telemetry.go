package server

import (
	"context"
	"net/http"
	"os"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/handlers"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/server/internal/toproto"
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

// reading is what metrics are made of: Status, and what that leaves out.
func (s *Server) reading(ctx context.Context) (*telemetry.Reading, error) {
	status, err := (&handlers.InventoryService{Inventory: s.inventory, Link: s.link}).Status(ctx, nil)
	if err != nil {
		return nil, err
	}
	r := &telemetry.Reading{StatusResponse: status, Leads: s.inventory.Status().Leads, Holds: map[berthv1.HoldState]int{}, StoreBytes: sizeOf(s.config.DataDir)}
	for _, a := range s.standing.Answers() {
		r.Standing = append(r.Standing, telemetry.Standing{Topic: a.Topic, Survey: a.Survey, Time: a.Time})
	}
	snapshot := s.inventory.Latest().Snapshot
	for id := range snapshot.Expiries() {
		reservation, err := snapshot.Reservation(id)
		if err != nil {
			return nil, err
		}
		r.Reservations++
		for i := range reservation.Places {
			r.Holds[toproto.Hold(&reservation.Places[i]).GetState()]++
		}
	}
	return r, nil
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
