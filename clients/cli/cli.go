// Package cli is the berth command. It turns flags and files into RPCs and
// renders the answers; it reads no manifest and holds no placement rule.
package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/berthproject/berth/clients/internal/connection"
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

// App is the command with its surroundings.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Open starts the service behind `serve` and `--inventory`.
	Open func(ServiceConfig) (Service, error)
	// Restore makes a data folder from a backup, and Check reads all of one. Both
	// return its revision.
	Restore func(dataDir string, backup io.Reader) (uint64, error)
	Check   func(dataDir string) (uint64, error)
	// Namespace returns the one that a cluster's context names, if any.
	Namespace func(Cluster) (string, error)
	// Plugin says that it runs as `kubectl berth`, and asks the current context by default.
	Plugin bool
}

// errNo is a command's result when the answer, already printed, is no.
var errNo = errors.New("the answer is no")

// Run runs a command line and returns its exit status: 0 for yes, 1 for no, and
// 2 if there is no answer.
func (app App) Run(ctx context.Context, args []string) int {
	s := &session{App: app, out: newPrinter(app.Stdout), err: newPrinter(app.Stderr)}
	root := s.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if s.out.failure != nil {
		err = s.out.failure
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return 1
	}
	s.err.lines(s.err.paint(red, "berth:")+" ", messageOf(err))
	return 2
}

// session is one run of the command.
type session struct {
	App
	out, err  *printer
	stdinUsed bool
	quiet     bool // leave out read reports, which quote files

	inventory       []string
	connection      connection.Flags
	cluster         Cluster
	mirroredOnly    bool
	withoutPlanned  bool
	standalone      bool // no inventory is asked
	revision        uint64
	namespace       string
	output          string
	schedulerConfig string
}

func (s *session) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "berth COMMAND",
		Short: "Ask where Kubernetes workloads would run, and why",
		Long: `Berth gives kube-scheduler's answer for a workload before it is applied.

A command asks the files given with --inventory, the cluster given with --kubeconfig
or --context, or else a server: --server, $BERTH_SERVER or ` + defaultGRPCAddress + `.
As 'kubectl berth' it asks the current context unless a flag says otherwise.

Exit status: 0 yes, 1 no (something does not fit), 2 could not answer.`,
		Example: `  kubectl get nodes,pods,services,replicasets -A -o yaml > cluster.yaml
  berth schedule --inventory cluster.yaml -f deployment.yaml`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if s.Plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"}
	}
	root.SetIn(s.Stdin)
	root.SetOut(s.Stdout)
	root.SetErr(s.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.SetUsageFunc(printUsage)
	addGroup(root, "Placement", s.scheduleCommand(), s.explainCommand(), s.reservationsCommand())
	addGroup(root, "What if", s.whatIfCommand(), s.capacityCommand(), s.resilienceCommand(), s.rolloutCommand(), s.provisionCommand(), s.consolidateCommand())
	addGroup(root, "History", s.historyCommand(), s.diffCommand(), s.blameCommand(), s.replayCommand(), s.exportCommand())
	addGroup(root, "Audit", s.auditCommand(), s.canICommand(), s.whoCanCommand(), s.canReachCommand())
	addGroup(root, "The inventory", s.applyCommand(), s.deleteCommand(), s.getCommand(), s.statusCommand())
	addGroup(root, "Operating", s.serveCommand(), s.backupCommand(), s.restoreCommand(), s.checkCommand(), s.versionCommand())
	root.SetCompletionCommandGroupID("Operating")
	return root
}

func (s *session) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of Berth, and of the Kubernetes that it models",
		Example: "  berth version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			s.out.printf("berth %s, modelling kube-scheduler 1.37\n", version())
		},
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}

// messageOf returns an error's text without the framing that gRPC adds.
func messageOf(err error) string { return status.Convert(err).Message() }
