// Package shim is what the programs share that answer a part of Kubernetes over HTTP, by
// asking a Berth server.
package shim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"google.golang.org/grpc"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/internal/connection"
	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/telemetry"
	"github.com/berthproject/berth/clients/internal/telemetry/grpctelemetry"
)

// Flags say where a shim listens, and which server it asks.
type Flags struct {
	connection                  connection.Flags
	listen, cert, key, clientCA string
}

// Register adds the flags to a set. caller is who the shim answers, such as "the scheduler".
func (f *Flags) Register(set *pflag.FlagSet, caller, address string) {
	set.StringVar(&f.listen, "listen", address, "answer "+caller+" on `HOST:PORT`")
	set.StringVar(&f.cert, "tls-cert", "", "serve TLS with the certificate in `FILE`, read again for each connection")
	set.StringVar(&f.key, "tls-key", "", "the `FILE` with that certificate's key")
	set.StringVar(&f.clientCA, "tls-client-ca", "", "answer "+caller+" only if its certificate is from an authority in `FILE`")
	f.connection.Register(set)
}

// Program is what sets one shim apart.
type Program struct {
	Name, Mode string
	// Timeout is how long the server has to answer.
	Timeout time.Duration
	Logger  *slog.Logger
	// Start returns the handlers of POST, by path.
	Start func(*berth.Client, metric.MeterProvider) (map[string]http.HandlerFunc, error)
}

// Serve runs a program until ctx ends.
func (f *Flags) Serve(ctx context.Context, p Program) error {
	if p.Timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	config, err := f.tlsConfig(p.Logger)
	if err != nil {
		return err
	}
	signals, err := telemetry.Start(ctx, p.Name, p.Logger)
	if err != nil {
		return err
	}
	defer signals.Close()
	// A retry would keep Kubernetes waiting for a server that is down.
	client, err := f.connection.Dial(berth.WithGRPCOptions(grpc.WithDisableRetry(), grpctelemetry.Client(signals)))
	if err != nil {
		return err
	}
	defer client.Close()
	routes, err := p.Start(client, signals.Meters)
	if err != nil {
		return err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: f.handler(signals, routes), ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute + p.Timeout, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(p.Logger.Handler(), slog.LevelWarn)}
	p.Logger.Info("serving", "mode", p.Mode, "berth", f.connection.Address(), "address", listener.Addr())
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

func (f *Flags) handler(signals *telemetry.Signals, routes map[string]http.HandlerFunc) http.Handler {
	// otelhttp's metrics have a label for the Host header, which a caller makes up.
	traced := otelhttp.NewMiddleware("", otelhttp.WithTracerProvider(signals.Traces),
		otelhttp.WithPropagators(signals.Propagator), otelhttp.WithMeterProvider(noop.NewMeterProvider()))
	mux := http.NewServeMux()
	for path, handle := range routes {
		mux.Handle("POST "+path, traced(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Probes and scrapes have no certificate, so the handshake cannot demand one.
			if f.clientCA != "" && len(r.TLS.VerifiedChains) == 0 {
				http.Error(w, "a client certificate is needed", http.StatusForbidden)
				return
			}
			handle(w, r)
		})))
	}
	mux.Handle("GET /metrics", signals.Metrics)
	// A shim does its job without Berth too, by letting everything through.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "ok") // the caller may have left
	})
	return mux
}

// tlsConfig returns nil for plaintext.
func (f *Flags) tlsConfig(logger *slog.Logger) (*tls.Config, error) {
	if f.cert == "" && f.key == "" && f.clientCA == "" {
		return nil, nil
	}
	if f.cert == "" || f.key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	return secrets.ServerTLS(f.cert, f.key, f.clientCA, logger)
}

// Counter makes a metric of some counts, by their values of a label, which is empty if there
// is just one. They show from the start, at zero.
func Counter(meter metric.Meter, name, description string, label attribute.Key, values map[string]*atomic.Int64) error {
	_, err := meter.Int64ObservableCounter(name, metric.WithDescription(description),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			for value, count := range values {
				if label == "" {
					o.Observe(count.Load())
				} else {
					o.Observe(count.Load(), metric.WithAttributes(label.String(value)))
				}
			}
			return nil
		}))
	return err
}
