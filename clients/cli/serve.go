package cli

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type serveOptions struct {
	dataDir, grpcAddress, httpAddress string
	load                              []string
	historyAge                        time.Duration
	historySize                       resource.QuantityValue
	etcd                              etcdFlags
	access                            accessFlags
	profiles                          bool
}

func (s *session) serveCommand() *cobra.Command {
	options := serveOptions{historySize: resource.QuantityValue{Quantity: resource.MustParse("1Gi")}}
	cmd := &cobra.Command{
		Use:   "serve --data-dir DIR",
		Short: "Run the server",
		Long: `Keep an inventory in a folder and answer questions about it: gRPC on one port;
Connect, gRPC-Web, JSON and GET /readyz on the other.

Without access control both stay on loopback, unless --insecure is given. It takes
a way to know callers (--auth-tokens, --auth-token-review, --auth-client-ca) and one
to give them rights (--auth-policy, --auth-access-review).

With --kubeconfig, --context or --in-cluster, the inventory follows a live cluster,
which Berth only reads. The server is ready once it has read all of it.`,
		Example: `  berth serve --data-dir /var/lib/berth --load cluster.yaml
  berth serve --data-dir /var/lib/berth --context production`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.serve(cmd.Context(), options) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.dataDir, "data-dir", "", "keep the inventory and its history in `DIR`")
	flags.StringVar(&options.grpcAddress, "grpc-addr", defaultGRPCAddress, "serve gRPC on `HOST:PORT`")
	flags.StringVar(&options.httpAddress, "http-addr", defaultHTTPAddress, "serve HTTP on `HOST:PORT`")
	flags.StringArrayVar(&options.load, "load", nil, "apply the manifests at `PATH` before serving; can repeat")
	flags.DurationVar(&options.historyAge, "history-age", 30*24*time.Hour, "drop revisions older than `AGE`; 0 keeps any")
	flags.Var(&options.historySize, "history-size", "drop the oldest revisions beyond `SIZE`; 0 keeps any")
	flags.BoolVar(&options.profiles, "pprof", false, "serve Go's profiles under /debug/pprof/")
	replicaHeading.over(cmd, options.etcd.register)
	accessHeading.over(cmd, options.access.register)
	s.kubeconfigFlags(flags, "mirror")
	flags.BoolVar(&s.cluster.InCluster, "in-cluster", false, "mirror the cluster that this pod runs in, as its service account")
	cmd.MarkFlagsMutuallyExclusive("in-cluster", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("in-cluster", "context")
	s.schedulerConfigFlag(flags)
	must(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func (s *session) serve(ctx context.Context, options serveOptions) (err error) {
	if options.dataDir == "" {
		return errors.New("serve needs --data-dir, the folder to keep the inventory in")
	}
	if options.historyAge < 0 || options.historySize.Sign() < 0 {
		return errors.New("--history-age and --history-size cannot be negative")
	}
	config, err := s.readSchedulerConfig()
	if err != nil {
		return err
	}
	etcd, err := options.etcd.read()
	if err != nil {
		return err
	}
	var cluster *Cluster
	if s.cluster != (Cluster{}) {
		cluster = &s.cluster
	}
	logger := s.logger()
	access, secure, err := options.access.read(cluster, logger)
	if err != nil {
		return err
	}
	var addresses [2]*net.TCPAddr
	for i, address := range []string{options.grpcAddress, options.httpAddress} {
		if addresses[i], err = options.access.resolve(address); err != nil {
			return err
		}
	}
	telemetry, flush, err := startTelemetry(ctx, logger, options.profiles)
	if err != nil {
		return err
	}
	service, err := s.Open(ServiceConfig{
		DataDir: options.dataDir, SchedulerConfig: config, Cluster: cluster, Etcd: etcd, Logger: logger,
		TLS: secure, Access: access, Origins: options.access.origins,
		HistoryAge: options.historyAge, HistoryBytes: uint64(options.historySize.Value()), Telemetry: telemetry,
	})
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
		if listeners[i], err = net.ListenTCP("tcp", address); err != nil {
			return err
		}
		defer listeners[i].Close()
	}
	if len(options.load) > 0 {
		err := dialInProcess(ctx, service, func(c client) error {
			// A planned node that has since become real must not stop a restart.
			loaded, err := s.importFiles(ctx, c, options.load, &berthv1.ImportRequest{Actor: actor(), SkipMirrored: true}, "")
			if err == nil {
				s.printReport(loaded.GetReport())
				logger.Info("loaded", "revision", loaded.GetRevision(), "objects", describeCounts(loaded.GetCounts()))
			}
			return err
		})
		if err != nil {
			return errors.New(messageOf(err))
		}
	}
	logger.Info("serving", "grpc", listeners[0].Addr(), "http", listeners[1].Addr())
	return service.Serve(ctx, listeners[0], listeners[1])
}
