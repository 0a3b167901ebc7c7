package cli

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/test/bufconn"

	"github.com/berthproject/berth/clients/cli/internal/host"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Service is a Berth server in this process.
type Service interface {
	// Serve answers on the listeners until ctx ends.
	Serve(ctx context.Context, grpc, http net.Listener) error
	// ServePipe answers this process's own calls, which have every right.
	ServePipe(context.Context, *bufconn.Listener) error
	// ReadCluster fills the inventory from a cluster that is to be read once.
	ReadCluster(context.Context) error
	Close() error
}

// ServiceConfig says how to open a Service.
type ServiceConfig struct {
	DataDir         string            // empty for a throwaway inventory in memory
	SchedulerConfig *berthv1.Manifest // may be nil
	Catalog         *berthv1.Manifest // may be nil
	Cluster         *Cluster          // may be nil
	Etcd            *Etcd             // nil for a single server
	Logger          *slog.Logger
	Telemetry       Telemetry

	TLS     *tls.Config // nil for plaintext
	Access  *Access     // nil for no access control
	Origins []string    // whose pages may call it

	// How much history to keep. Zero is no bound.
	HistoryAge   time.Duration
	HistoryBytes uint64

	MemoryBudget int64 // in bytes; zero is no bound

	StandingCPU   float64 // the processors for standing answers; zero keeps none
	PublishEvents bool
}

// Cluster names a live cluster for a Service to mirror.
type Cluster struct {
	Kubeconfig string // empty for kubectl's default
	Context    string // empty for the current one
	InCluster  bool   // use the pod's service account instead
	Once       bool   // wait for ReadCluster, and do not follow it
	DryRun     bool   // have its API server admit the pods of questions
}

// Etcd says where replicas share their revisions.
type Etcd struct {
	Endpoints []string
	Prefix    string
	TLS       *tls.Config // nil for plaintext
	// User is empty for an etcd that has none.
	User, Password string
}

// Access says how a Service knows its callers, and what gives them rights. Its
// fields are those of server.Access.
type Access struct {
	TokenFile    string
	TokenReview  bool
	Audience     string
	PolicyFile   string
	AccessReview bool
}

// Telemetry is where a Service reports to. Only `serve` sets any of it.
type Telemetry struct {
	Traces     trace.TracerProvider
	Propagator propagation.TextMapPropagator
	Meters     metric.MeterProvider
	Metrics    http.Handler // for /metrics
	Profiles   http.Handler // for /debug/pprof/; nil unless asked for
}

func serviceConfig(c host.ServiceConfig) ServiceConfig {
	return ServiceConfig{
		DataDir: c.DataDir, SchedulerConfig: c.SchedulerConfig, Catalog: c.Catalog, Cluster: (*Cluster)(c.Cluster), Etcd: (*Etcd)(c.Etcd),
		Logger: c.Logger, Telemetry: Telemetry(c.Telemetry), TLS: c.TLS, Access: (*Access)(c.Access), Origins: c.Origins,
		HistoryAge: c.HistoryAge, HistoryBytes: c.HistoryBytes, MemoryBudget: c.MemoryBudget,
		StandingCPU: c.StandingCPU, PublishEvents: c.PublishEvents,
	}
}
