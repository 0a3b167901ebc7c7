package extender

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/metric/noop"
	"google.golang.org/grpc"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/internal/connection"
	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/telemetry"
	"github.com/berthproject/berth/clients/internal/telemetry/grpctelemetry"
)

type options struct {
	extender
	connection          connection.Flags
	listen, mode        string
	cert, key, clientCA string
	verbose             bool
}

// Command returns the program. It serves until its context ends, and logs to its
// standard error.
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "berth-extender",
		Short: "Answer kube-scheduler's extender calls from a Berth server",
		Long: `Answer kube-scheduler's filter and prioritize calls. In shadow mode every node
passes, and disagreements are counted on /metrics. In enforce mode pods are kept off
room that is held for others, steered to their own holds, and scored by Berth.
Without a fresh answer from Berth, every node passes.`,
		Example:      "  berth-extender --mode enforce --server 127.0.0.1:7400",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			level := slog.LevelInfo
			if o.verbose {
				level = slog.LevelDebug
			}
			o.logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			return o.serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", "127.0.0.1:7402", "answer the scheduler on `HOST:PORT`")
	flags.StringVar(&o.mode, "mode", "shadow", "the `MODE`: shadow or enforce")
	flags.StringVar(&o.profile, "profile", "", "judge and score by the server's scheduler profile `NAME`, and not by the pod's")
	flags.DurationVar(&o.timeout, "timeout", 250*time.Millisecond, "pass every node if Berth has not answered by then")
	flags.StringVar(&o.cert, "tls-cert", "", "serve TLS with the certificate in `FILE`, read again for each connection")
	flags.StringVar(&o.key, "tls-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&o.clientCA, "tls-client-ca", "", "answer only a scheduler whose certificate is from an authority in `FILE`")
	flags.BoolVar(&o.verbose, "verbose", false, "log each disagreement")
	o.connection.Register(flags)
	return cmd
}

func (o *options) serve(ctx context.Context) error {
	o.enforce = o.mode == "enforce"
	if !o.enforce && o.mode != "shadow" {
		return fmt.Errorf("--mode is %q, but must be shadow or enforce", o.mode)
	}
	if o.timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	config, err := o.tlsConfig()
	if err != nil {
		return err
	}
	signals, err := telemetry.Start(ctx, "berth-extender", o.logger)
	if err != nil {
		return err
	}
	defer signals.Close()
	if err := o.counts.publish(signals.Meters); err != nil {
		return err
	}
	// A retry would keep the scheduler waiting for a server that is down.
	client, err := o.connection.Dial(berth.WithGRPCOptions(grpc.WithDisableRetry(), grpctelemetry.Client(signals)))
	if err != nil {
		return err
	}
	defer client.Close()
	o.berth = client.Placement()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: o.handler(signals), ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute + o.timeout, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(o.logger.Handler(), slog.LevelWarn)}
	o.logger.Info("serving", "mode", o.mode, "berth", o.connection.Address(), "address", listener.Addr())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return server.Shutdown(drain)
	}
}

func (o *options) handler(signals *telemetry.Signals) http.Handler {
	// otelhttp's metrics have a label for the Host header, which a caller makes up.
	traced := otelhttp.NewMiddleware("", otelhttp.WithTracerProvider(signals.Traces),
		otelhttp.WithPropagators(signals.Propagator), otelhttp.WithMeterProvider(noop.NewMeterProvider()))
	// Probes and scrapes have no certificate, so the handshake cannot demand one.
	guarded := func(next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if o.clientCA != "" && len(r.TLS.VerifiedChains) == 0 {
				http.Error(w, "a client certificate is needed", http.StatusForbidden)
				return
			}
			next(w, r)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("POST /filter", traced(guarded(verb(o.filter))))
	mux.Handle("POST /prioritize", traced(guarded(verb(o.prioritize))))
	mux.Handle("GET /metrics", signals.Metrics)
	// It does its job without Berth too, by passing nodes through.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "ok") // the caller may have left
	})
	return mux
}

// tlsConfig returns nil for plaintext.
func (o *options) tlsConfig() (*tls.Config, error) {
	if o.cert == "" && o.key == "" && o.clientCA == "" {
		return nil, nil
	}
	if o.cert == "" || o.key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	return secrets.ServerTLS(o.cert, o.key, o.clientCA, o.logger)
}
