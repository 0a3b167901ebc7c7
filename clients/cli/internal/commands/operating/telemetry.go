package operating

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"

	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/internal/telemetry"
)

func startTelemetry(ctx context.Context, logger *slog.Logger, profiles bool) (_ host.Telemetry, flush func(), _ error) {
	signals, err := telemetry.Start(ctx, "berth", logger)
	if err != nil {
		return host.Telemetry{}, nil, err
	}
	t := host.Telemetry{Traces: signals.Traces, Propagator: signals.Propagator, Meters: signals.Meters, Metrics: signals.Metrics}
	if profiles {
		mux := http.NewServeMux()
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
		t.Profiles = mux
	}
	return t, signals.Close, nil
}
