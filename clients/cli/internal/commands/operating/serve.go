// Package operating has the commands that run a server and look after its store.
package operating

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/help"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	defaultHTTPAddress = "127.0.0.1:7401"
	// minMemoryBudget catches "512m", which is half a byte.
	minMemoryBudget = 32 << 20
)

type serveOptions struct {
	host                              *host.Host
	dataDir, grpcAddress, httpAddress string
	load                              []string
	historyAge                        time.Duration
	historySize, memoryBudget         resource.QuantityValue
	cluster                           host.Cluster
	schedulerConfig                   flags.SchedulerConfig
	catalog                           flags.Catalog
	kinds                             flags.Kinds
	etcd                              etcdFlags
	access                            accessFlags
	standingCPU                       resource.QuantityValue
	profiles, publishEvents           bool
}

// Serve returns `berth serve`.
func Serve(h *host.Host) *cobra.Command {
	o := serveOptions{host: h, historySize: resource.QuantityValue{Quantity: resource.MustParse("1Gi")}}
	cmd := &cobra.Command{
		Use:   "serve --data-dir DIR",
		Short: "Run the server",
		Long: `Keep an inventory in a folder and answer questions about it: gRPC on one port;
Connect, gRPC-Web, JSON and GET /readyz on the other.

Without access control both stay on loopback, unless --insecure is given. It takes
a way to know callers (--auth-tokens, --auth-token-review, --auth-client-ca) and one
to give them rights (--auth-policy, --auth-access-review).

With --kubeconfig, --context or --in-cluster, the inventory follows a live cluster,
which Berth only reads, but for --publish-events. The server is ready once it has read
all of it.`,
		Example: `  berth serve --data-dir /var/lib/berth --load cluster.yaml
  berth serve --data-dir /var/lib/berth --context production`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("memory-budget") {
			o.memoryBudget.Quantity.Set(memoryLimit(os.DirFS("/"), debug.SetMemoryLimit(-1)))
		}
		if !cmd.Flags().Changed("standing-cpu") && o.cluster != (host.Cluster{}) {
			o.standingCPU.Quantity = resource.MustParse("100m")
		}
		return o.serve(cmd.Context())
	}
	own := cmd.Flags()
	own.StringVar(&o.dataDir, "data-dir", "", "keep the inventory and its history in `DIR`")
	own.StringVar(&o.grpcAddress, "grpc-addr", berth.DefaultAddress, "serve gRPC on `HOST:PORT`")
	own.StringVar(&o.httpAddress, "http-addr", defaultHTTPAddress, "serve HTTP on `HOST:PORT`")
	own.StringArrayVar(&o.load, "load", nil, "apply the manifests at `PATH` before serving; can repeat")
	own.DurationVar(&o.historyAge, "history-age", 30*24*time.Hour, "drop revisions older than `AGE`; 0 keeps any")
	own.Var(&o.historySize, "history-size", "drop the oldest revisions beyond `SIZE`; 0 keeps any")
	own.Var(&o.memoryBudget, "memory-budget", "keep the server's memory within `SIZE`; 0 is no bound (default: the container's limit or GOMEMLIMIT, if any)")
	own.Var(&o.standingCPU, "standing-cpu", "keep standing answers fresh with about this much `CPU`; 0 keeps none (default: 100m if it mirrors a cluster)")
	own.BoolVar(&o.publishEvents, "publish-events", false, "explain pending pods, and those that are never created, in the cluster's Events")
	own.BoolVar(&o.profiles, "pprof", false, "serve Go's profiles under /debug/pprof/")
	help.Replicas.Add(cmd, o.etcd.register)
	help.Access.Add(cmd, o.access.register)
	flags.Kubeconfig(own, &o.cluster, "mirror")
	own.BoolVar(&o.cluster.InCluster, "in-cluster", false, "mirror the cluster that this pod runs in, as its service account")
	cmd.MarkFlagsMutuallyExclusive("in-cluster", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("in-cluster", "context")
	o.schedulerConfig.Register(own)
	o.catalog.Register(own)
	o.kinds.Register(own)
	flags.Must(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func (o *serveOptions) serve(ctx context.Context) (err error) {
	if err := o.kinds.Define(o.host); err != nil {
		return err
	}
	config, err := o.serviceConfig()
	if err != nil {
		return err
	}
	var addresses [2]*net.TCPAddr
	for i, address := range []string{o.grpcAddress, o.httpAddress} {
		addresses[i], err = o.access.resolve(address)
		if err != nil {
			return err
		}
	}
	signals, flush, err := startTelemetry(ctx, config.Logger, o.profiles)
	if err != nil {
		return err
	}
	config.Telemetry = signals
	service, err := o.host.Open(*config)
	if err != nil {
		flush()
		return err
	}
	defer func() {
		flush() // while there is a service to take the last readings from
		err = errors.Join(err, service.Close())
	}()

	// Take the ports before loading, so that a clash stores nothing.
	var listeners [2]net.Listener
	for i, address := range addresses {
		listeners[i], err = net.ListenTCP("tcp", address)
		if err != nil {
			return err
		}
		defer listeners[i].Close()
	}
	if err := o.loadFiles(ctx, service, config.Logger); err != nil {
		return errors.New(rpc.Message(err)) // joined, it would keep gRPC's framing
	}
	config.Logger.Info("serving", "grpc", listeners[0].Addr(), "http", listeners[1].Addr())
	return service.Serve(ctx, listeners[0], listeners[1])
}

// serviceConfig checks the flags, and reads the files that they name.
func (o *serveOptions) serviceConfig() (_ *host.ServiceConfig, err error) {
	if o.dataDir == "" {
		return nil, errors.New("serve needs --data-dir, the folder to keep the inventory in")
	}
	if o.historyAge < 0 || o.historySize.Sign() < 0 {
		return nil, errors.New("--history-age and --history-size cannot be negative")
	}
	if o.publishEvents && o.cluster == (host.Cluster{}) {
		return nil, errors.New("--publish-events needs a cluster: give --kubeconfig, --context or --in-cluster")
	}
	budget := o.memoryBudget.Value()
	if budget != 0 && budget < minMemoryBudget {
		return nil, fmt.Errorf("the memory budget is %d bytes, and a server needs at least 32Mi: give --memory-budget a size such as 2Gi, or 0 for no bound", budget)
	}
	config := &host.ServiceConfig{
		DataDir: o.dataDir, Logger: o.host.Logger(), Origins: o.access.origins, MemoryBudget: budget,
		HistoryAge: o.historyAge, HistoryBytes: uint64(o.historySize.Value()),
		StandingCPU: o.standingCPU.AsApproximateFloat64(), PublishEvents: o.publishEvents,
	}
	if o.cluster != (host.Cluster{}) {
		config.Cluster = &o.cluster
	}
	config.SchedulerConfig, err = o.schedulerConfig.Read(flags.Input{Host: o.host})
	if err != nil {
		return nil, err
	}
	config.Catalog, err = o.catalog.Read(flags.Input{Host: o.host})
	if err != nil {
		return nil, err
	}
	config.Etcd, err = o.etcd.read()
	if err != nil {
		return nil, err
	}
	config.Access, config.TLS, err = o.access.read(config.Cluster, config.Logger)
	return config, err
}

func (o *serveOptions) loadFiles(ctx context.Context, service host.Service, logger *slog.Logger) error {
	if len(o.load) == 0 {
		return nil
	}
	client, err := rpc.DialInProcess(ctx, service)
	if err != nil {
		return err
	}
	// A planned node that has since become real must not stop a restart.
	loaded, err := client.ImportFiles(ctx, o.host, o.load, &berthv1.ImportRequest{Actor: host.Actor(), SkipMirrored: true}, "")
	if err == nil {
		render.Report(o.host.Err, loaded.GetReport())
		logger.Info("loaded", "revision", loaded.GetRevision(), "objects", render.DescribeCounts(loaded.GetCounts()))
	}
	closeErr := client.Close()
	return cmp.Or(err, closeErr)
}
