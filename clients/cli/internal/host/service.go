package host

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

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// These types mirror those of package cli, which documents their fields. They are not
// aliased there, as its users could then not see the fields in its documentation.

// Service is a Berth server in this process.
type Service interface {
	Serve(ctx context.Context, grpc, http net.Listener) error
	ServePipe(context.Context, *bufconn.Listener) error
	ReadCluster(context.Context) error
	Close() error
}

// ServiceConfig says how to open a Service.
type ServiceConfig struct {
	DataDir         string
	SchedulerConfig *berthv1.Manifest
	Catalog         *berthv1.Manifest
	Cluster         *Cluster
	Etcd            *Etcd
	Logger          *slog.Logger
	Telemetry       Telemetry
	TLS             *tls.Config
	Access          *Access
	Origins         []string
	HistoryAge      time.Duration
	HistoryBytes    uint64
	MemoryBudget    int64
	StandingCPU     float64
	PublishEvents   bool
}

// Cluster names a live cluster for a Service to mirror.
type Cluster struct {
	Kubeconfig, Context string
	InCluster, Once     bool
	DryRun              bool
}

// Etcd says where replicas share their revisions.
type Etcd struct {
	Endpoints      []string
	Prefix         string
	TLS            *tls.Config
	User, Password string
}

// Access says how a Service knows its callers, and what gives them rights.
type Access struct {
	TokenFile    string
	TokenReview  bool
	Audience     string
	PolicyFile   string
	AccessReview bool
}

// Telemetry is where a Service reports to.
type Telemetry struct {
	Traces            trace.TracerProvider
	Propagator        propagation.TextMapPropagator
	Meters            metric.MeterProvider
	Metrics, Profiles http.Handler
}
