// Package telemetry sets OpenTelemetry up for a program that serves, as the
// standard OTEL_* variables say. With none of them set, it sends nothing anywhere.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// flushTime is how long a collector that is down can delay the end of the program.
const flushTime = 3 * time.Second

// Signals is where a program's traces and metrics go.
type Signals struct {
	// Traces passes a caller's context on, even if it exports nothing.
	Traces     trace.TracerProvider
	Propagator propagation.TextMapPropagator
	Meters     metric.MeterProvider
	// Metrics shows Prometheus what Meters has, and the process's own figures.
	Metrics http.Handler

	shutdown []func(context.Context) error
}

// Start names the program, unless OTEL_SERVICE_NAME does. Exports that fail are logged. So
// is a variable that cannot be used, which OpenTelemetry says must not stop a program.
func Start(ctx context.Context, program string, logger *slog.Logger) (_ *Signals, err error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("telemetry failed", "error", err) }))
	self, err := describe(ctx, program)
	ignore := func(err error) {
		if err != nil {
			logger.Warn("a telemetry setting is ignored", "error", err)
		}
	}
	if err != nil { // self has the attributes that could be read
		ignore(fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err))
	}
	s := &Signals{Traces: noop.NewTracerProvider(), Propagator: propagation.TraceContext{}}
	s.startTraces(ctx, self, ignore)
	if err := s.startMetrics(ctx, self, ignore); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func describe(ctx context.Context, program string) (*resource.Resource, error) {
	own := []attribute.KeyValue{attribute.String("service.name", program)}
	if info, ok := debug.ReadBuildInfo(); ok {
		own = append(own, attribute.String("service.version", info.Main.Version))
	}
	return resource.New(ctx, resource.WithAttributes(own...), resource.WithTelemetrySDK(), resource.WithFromEnv())
}

func (s *Signals) startTraces(ctx context.Context, self *resource.Resource, ignore func(error)) {
	var (
		exporter sdktrace.SpanExporter
		err      error
	)
	switch protocolOf("TRACES", os.Getenv, ignore) {
	case overGRPC:
		exporter, err = otlptracegrpc.New(ctx)
	case overHTTP:
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil || exporter == nil {
		ignore(err)
		return
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithBatcher(exporter))
	s.Traces, s.shutdown = provider, append(s.shutdown, provider.Shutdown)
}

func (s *Signals) startMetrics(ctx context.Context, self *resource.Resource, ignore func(error)) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return err
	}
	var exporter sdkmetric.Exporter
	switch protocolOf("METRICS", os.Getenv, ignore) {
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	case overHTTP:
		exporter, err = otlpmetrichttp.New(ctx)
	}
	ignore(err)
	options := []sdkmetric.Option{sdkmetric.WithResource(self), sdkmetric.WithReader(scraped)}
	if err == nil && exporter != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	provider := sdkmetric.NewMeterProvider(options...)
	s.Meters, s.shutdown = provider, append(s.shutdown, provider.Shutdown)
	s.Metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return nil
}

// Close sends what has not been sent.
func (s *Signals) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	for _, shutdown := range s.shutdown {
		if err := shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}
}

const (
	overGRPC = "grpc"
	overHTTP = "http/protobuf"
)

// protocolOf says how a signal is to be sent, or "" if it is not. The exporters read
// the other variables themselves. Left to its defaults, OpenTelemetry would send to
// localhost unasked.
func protocolOf(signal string, getenv func(string) string, ignore func(error)) string {
	otlp := func(setting string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+setting), getenv("OTEL_EXPORTER_OTLP_"+setting))
	}
	if strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") {
		return ""
	}
	variable := "OTEL_" + signal + "_EXPORTER"
	var chosen, wanted bool
	for name := range strings.SplitSeq(strings.ToLower(getenv(variable)), ",") {
		name = strings.TrimSpace(name)
		switch {
		case name == "otlp", name == "none", name == "prometheus" && signal == "METRICS":
			chosen, wanted = true, wanted || name == "otlp"
		case name != "":
			ignore(fmt.Errorf("%s has %q, which is neither otlp nor none", variable, name))
		}
	}
	if !wanted && (chosen || otlp("ENDPOINT") == "") {
		return ""
	}
	protocol := strings.ToLower(cmp.Or(otlp("PROTOCOL"), overHTTP))
	if protocol != overGRPC && protocol != overHTTP {
		ignore(fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, which is neither %s nor %s", protocol, overGRPC, overHTTP))
		return overHTTP
	}
	return protocol
}
