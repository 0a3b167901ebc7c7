package flags

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/clients/cli/internal/help"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	"github.com/berthproject/berth/clients/internal/connection"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Source is where to ask: files, a cluster or a server.
type Source struct {
	// Standalone asks an empty inventory in this process, whatever the flags say.
	Standalone bool

	host      *host.Host
	inventory []string
	server    connection.Flags
	cluster   host.Cluster
	kinds     Kinds
	dryRun    string // "server", "none", or empty for a command that has no such flag

	service host.Service // nil unless the inventory is in this process
	client  *rpc.Client  // nil until Connect
}

func (s *Source) register(cmd *cobra.Command, h *host.Host) {
	s.host = h
	help.Source.Add(cmd, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&s.inventory, "inventory", nil, "answer from the manifests at `PATH` (a file, a folder or -), with no server; can repeat")
		s.kinds.Register(flags)
		s.server.Register(flags)
		Kubeconfig(flags, &s.cluster, "read once, with no server,")
	})
	cmd.MarkFlagsMutuallyExclusive("inventory", "server", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("inventory", "server", "context")
}

func (s *Source) registerDryRun(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.dryRun, "dry-run", "none", "if `MODE` is server, have the live cluster admit the pods, and store none; needs the right to create pods")
	Must(cmd.RegisterFlagCompletionFunc("dry-run", cobra.FixedCompletions([]string{"none", "server"}, cobra.ShellCompDirectiveNoFileComp)))
}

// Kubeconfig adds the flags that name a cluster. verb says what is done with it.
func Kubeconfig(flags *pflag.FlagSet, cluster *host.Cluster, verb string) {
	flags.StringVar(&cluster.Kubeconfig, "kubeconfig", "", verb+" the cluster that the kubeconfig `FILE` names")
	flags.StringVar(&cluster.Context, "context", "", verb+" the cluster of the context `NAME`, in --kubeconfig or else kubectl's")
	Must(cobra.MarkFlagFilename(flags, "kubeconfig"))
}

// ReadsFiles reports whether the inventory is the files of --inventory.
func (s *Source) ReadsFiles() bool { return len(s.inventory) > 0 }

// ReadsCluster reports whether the inventory is a cluster, read once.
func (s *Source) ReadsCluster() bool {
	byDefault := s.host.Plugin && !s.ReadsFiles() && s.server.Server == ""
	return !s.Standalone && (s.cluster != host.Cluster{} || byDefault)
}

// Connect returns a client of the inventory, the same at each call. It lasts until
// the command has finished.
func (s *Source) Connect(ctx context.Context) (_ *rpc.Client, err error) {
	switch {
	case s.client != nil:
	case !slices.Contains([]string{"", "none", "server"}, s.dryRun):
		err = fmt.Errorf("--dry-run is %q, but must be server or none", s.dryRun)
	case s.dryRun == "server" && !s.ReadsCluster():
		err = errors.New("--dry-run=server needs a live cluster, and your right to create pods there: name it with --context or --kubeconfig")
	case s.ReadsCluster():
		err = s.openCluster(ctx)
	case s.ReadsFiles():
		err = s.openFiles(ctx)
	case s.Standalone:
		err = s.openEmpty(ctx)
	case len(s.kinds.paths) > 0:
		err = errors.New("a server knows the kinds that it was started with: give --kinds to 'berth serve'")
	default:
		s.client, err = rpc.Dial(&s.server)
	}
	return s.client, err
}

func (s *Source) openService(cluster *host.Cluster) error {
	if err := s.kinds.Define(s.host); err != nil {
		return err
	}
	service, err := s.host.Open(host.ServiceConfig{Cluster: cluster, Logger: s.host.Logger()})
	if err == nil {
		s.service = service
	}
	return err
}

func (s *Source) openEmpty(ctx context.Context) (err error) {
	if err := s.openService(nil); err != nil {
		return err
	}
	s.client, err = rpc.DialInProcess(ctx, s.service)
	return err
}

func (s *Source) openFiles(ctx context.Context) error {
	if err := s.openEmpty(ctx); err != nil {
		return err
	}
	loaded, err := s.client.ImportFiles(ctx, s.host, s.inventory, &berthv1.ImportRequest{}, "")
	if err != nil {
		return err
	}
	render.EarlyReport(s.host.Err, loaded.GetReport())
	return nil
}

func (s *Source) openCluster(ctx context.Context) error {
	cluster := s.cluster
	cluster.Once, cluster.DryRun = true, s.dryRun == "server"
	if err := s.openService(&cluster); err != nil {
		return err
	}
	stopProgress := render.Progress(s.host.Err, func() string { return "reading the cluster" })
	err := s.service.ReadCluster(ctx)
	stopProgress()
	if err != nil {
		return err
	}
	s.client, err = rpc.DialInProcess(ctx, s.service)
	return err
}

func (s *Source) close() error {
	if s.service != nil {
		defer s.service.Close()
	}
	if s.client == nil {
		return nil
	}
	return s.client.Close()
}

// Advise adds what to do about a server that does not answer, or does not know its
// caller. It returns any other error as it is.
func (s *Source) Advise(err error) error {
	if s.service != nil || s.client == nil {
		return err
	}
	code, message := status.Code(err), rpc.Message(err)
	advice := "Start a server with 'berth serve', or answer from files with --inventory"
	switch {
	case code == codes.Unauthenticated:
		return fmt.Errorf("%s\nSay who you are with --token-file, $BERTH_TOKEN or --client-cert", message)
	case code != codes.Unavailable, len(status.Convert(err).Details()) > 0: // which has said why itself
		return err
	case strings.Contains(message, "handshake"), strings.Contains(message, "preface"), strings.Contains(message, "tls: "):
		advice = "A server that has TLS needs --server-ca or --server-tls, and one that has none needs neither"
	}
	return fmt.Errorf("no answer from %s: %s\n%s", s.server.Address(), message, advice)
}
