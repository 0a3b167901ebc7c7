package expander

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/internal/connection"
	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/telemetry"
	"github.com/berthproject/berth/clients/internal/telemetry/grpctelemetry"
	"github.com/berthproject/berth/proto/grpcplugin"
)

const (
	// autoscalerDeadline is how long Cluster Autoscaler waits. It cannot be set.
	autoscalerDeadline = 5 * time.Second
	// maxRequestBytes is large because each option repeats its pods, sometimes twice.
	maxRequestBytes = 256 << 20
)

type options struct {
	expander
	connection        connection.Flags
	listen, cert, key string
}

// Command returns the program. It serves until its context ends, and logs to its
// standard error.
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "berth-expander --tls-cert FILE --tls-key FILE",
		Short: "Choose Cluster Autoscaler's node group by Berth's simulation",
		Long: `Answer Cluster Autoscaler's gRPC expander calls. Of the node groups offered, keep
those that place the most pods at the lowest price. In any doubt, keep them all.`,
		Example:      "  berth-expander --tls-cert tls.crt --tls-key tls.key --prices prices.yaml",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return o.serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", "127.0.0.1:7403", "answer the autoscaler on `HOST:PORT`")
	flags.StringVar(&o.cert, "tls-cert", "", "serve the certificate in `FILE`, read again for each connection")
	flags.StringVar(&o.key, "tls-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&o.pricesFile, "prices", "", "a `FILE` that maps node groups or instance types to prices, read again for each call")
	flags.StringVar(&o.profile, "profile", "", "decide every pod by the scheduler profile `NAME`, and not by its own")
	flags.DurationVar(&o.timeout, "timeout", 4*time.Second, "keep every option if Berth has not answered by then")
	o.connection.Register(flags)
	return cmd
}

func (o *options) serve(ctx context.Context) error {
	if o.cert == "" || o.key == "" {
		return errors.New("--tls-cert and --tls-key are needed, as Cluster Autoscaler calls only over TLS")
	}
	if o.timeout <= 0 || o.timeout >= autoscalerDeadline {
		return fmt.Errorf("--timeout must be above zero and below the autoscaler's %v", autoscalerDeadline)
	}
	if _, err := readPrices(o.pricesFile); err != nil {
		return err
	}
	config, err := secrets.ServerTLS(o.cert, o.key, "", o.logger)
	if err != nil {
		return err
	}
	signals, err := telemetry.Start(ctx, "berth-expander", o.logger)
	if err != nil {
		return err
	}
	defer signals.Close()
	client, err := o.connection.Dial(berth.WithGRPCOptions(grpctelemetry.Client(signals)))
	if err != nil {
		return err
	}
	defer client.Close()
	o.berth = client.WhatIf()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)), grpc.MaxRecvMsgSize(maxRequestBytes), grpctelemetry.Server(signals))
	grpcplugin.RegisterExpanderServer(server, &o.expander)
	defer context.AfterFunc(ctx, server.GracefulStop)()
	o.logger.Info("serving", "berth", o.connection.Address(), "address", listener.Addr())
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
