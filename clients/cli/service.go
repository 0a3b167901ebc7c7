package cli

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"google.golang.org/grpc/test/bufconn"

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
}

// Cluster names a live cluster for a Service to mirror.
type Cluster struct {
	Kubeconfig string // empty for kubectl's default
	Context    string // empty for the current one
	InCluster  bool   // use the pod's service account instead
	Once       bool   // wait for ReadCluster, and do not follow it
}
