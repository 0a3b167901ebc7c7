package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

// readyz stays ready when the mirror or the replica is stale: answers say so, and
// callers decide.
func (h *handlers) readyz(w http.ResponseWriter, _ *http.Request) {
	if err := h.live.unready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintf(w, "ready at revision %d\n", h.inventory.latest.Load().revision) // the caller may have left
}

// newHealthChecks says what /readyz does, of each service and of the whole.
func (h *handlers) newHealthChecks(services []string) healthChecks {
	checks := health.NewServer()
	for _, service := range services {
		checks.SetServingStatus(service, healthv1.HealthCheckResponse_SERVING)
	}
	if h.live.unready() != nil {
		checks.Shutdown()
		go func() {
			select {
			case <-h.live.synced():
				checks.Resume()
			case <-h.stopping:
			}
		}()
	}
	return healthChecks{checks, h.stopping}
}

// healthChecks ends health watches when the server stops. Load balancers keep one
// open, and the server would wait for it.
type healthChecks struct {
	*health.Server
	stopping <-chan struct{}
}

func (c healthChecks) Watch(request *healthv1.HealthCheckRequest, stream healthv1.Health_WatchServer) error {
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	go func() {
		select {
		case <-c.stopping:
			cancel(errStopping)
		case <-ctx.Done():
		}
	}()
	err := c.Server.Watch(request, healthStream{stream, ctx})
	return cmp.Or(context.Cause(ctx), err)
}

type healthStream struct {
	healthv1.Health_WatchServer
	ctx context.Context
}

func (s healthStream) Context() context.Context { return s.ctx }

// healthz asks nothing of the store, the cluster or etcd: a restart would mend none.
func healthz(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintln(w, "ok") // the caller may have left
}
