package transport

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/live"
)

// Readiness is what probes are told. A server stays ready when its mirror or its
// replica is stale: answers say so, and callers decide.
type Readiness struct {
	Link      *live.Link
	Inventory *inventory.Inventory
}

func (r Readiness) readyz(w http.ResponseWriter, _ *http.Request) {
	if err := r.Link.Unready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintf(w, "ready at revision %d\n", r.Inventory.Latest().Revision) // the caller may have left
}

// healthz asks nothing of the store, the cluster or etcd: a restart would mend none.
func healthz(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintln(w, "ok") // the caller may have left
}

// newHealthChecks says what /readyz does, of each service and of the whole.
func newHealthChecks(services []string, r Readiness, stopping <-chan struct{}) healthChecks {
	checks := health.NewServer()
	for _, service := range services {
		checks.SetServingStatus(service, healthv1.HealthCheckResponse_SERVING)
	}
	if r.Link.Unready() != nil {
		checks.Shutdown()
		go func() {
			select {
			case <-r.Link.Synced():
				checks.Resume()
			case <-stopping:
			}
		}()
	}
	return healthChecks{checks, stopping}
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
			cancel(failure.ErrStopping)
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
