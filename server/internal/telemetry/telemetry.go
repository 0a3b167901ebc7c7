// Package telemetry names the server's spans and metrics, and records them. Every
// label takes its values from a list in the program, never from a request or an object.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const scope = "github.com/berthproject/berth/server"

// Recorder is one server's instruments.
type Recorder struct {
	tracer     trace.Tracer // nil if nothing is traced
	propagator propagation.TextMapPropagator
	meter      metric.Meter

	calls, mirrorLag metric.Float64Histogram
	decisions        metric.Int64Counter
	callLabels       labels[ending]
	decisionLabels   labels[verdict]
}

// New takes nil for what is not wanted.
func New(traces trace.TracerProvider, propagator propagation.TextMapPropagator, meters metric.MeterProvider) (*Recorder, error) {
	r := &Recorder{propagator: propagator, meter: cmp.Or[metric.MeterProvider](meters, metricnoop.MeterProvider{}).Meter(scope)}
	if propagator == nil {
		r.propagator = propagation.TraceContext{}
	}
	// The server calls nobody, so it has no context to pass on.
	if _, idle := traces.(tracenoop.TracerProvider); traces != nil && !idle {
		r.tracer = traces.Tracer(scope)
	}
	var errs [3]error
	r.calls, errs[0] = r.meter.Float64Histogram("rpc.server.call.duration", metric.WithUnit("s"),
		metric.WithDescription("How long a call took, once it had been received."),
		metric.WithExplicitBucketBoundaries(.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60))
	r.mirrorLag, errs[1] = r.meter.Float64Histogram("berth.mirror.lag", metric.WithUnit("s"),
		metric.WithDescription("For each batch of the cluster's changes, the time from hearing the first to committing it."),
		metric.WithExplicitBucketBoundaries(.005, .025, .05, .1, .15, .25, .5, 1, 2.5, 10, 60))
	r.decisions, errs[2] = r.meter.Int64Counter("berth.decisions", metric.WithUnit("{pod}"),
		metric.WithDescription("Pods that Schedule decided, by outcome and by the rule that ruled out the most nodes if none fitted."))
	return r, errors.Join(errs[:]...)
}

// labels keeps each set of labels, as making one costs more than recording with it.
type labels[K interface {
	comparable
	attributes() []attribute.KeyValue
}] struct{ made sync.Map }

func (l *labels[K]) of(key K) metric.MeasurementOption {
	option, known := l.made.Load(key)
	if !known {
		option, _ = l.made.LoadOrStore(key, metric.WithAttributes(key.attributes()...))
	}
	return option.(metric.MeasurementOption)
}

// ending is how a call ended.
type ending struct {
	method string
	code   codes.Code
}

func (e ending) attributes() []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("rpc.method", e.method),
		attribute.String("rpc.response.status_code", code.Code(e.code).String()),
	}
}

type verdict struct {
	outcome berthv1.Outcome
	rule    string
}

func (v verdict) attributes() []attribute.KeyValue {
	outcome := strings.ToLower(strings.TrimPrefix(v.outcome.String(), "OUTCOME_"))
	return []attribute.KeyValue{attribute.String("outcome", outcome), attribute.String("rule", v.rule)}
}

// Decided counts an answer's decisions.
func (r *Recorder) Decided(ctx context.Context, decisions []*berthv1.Decision) {
	counts := map[verdict]int64{}
	for _, d := range decisions {
		v := verdict{outcome: d.GetOutcome()}
		if reasons := d.GetReasons(); len(reasons) > 0 {
			v.rule = reasons[0].GetRule()
		}
		counts[v]++
	}
	for v, n := range counts {
		r.decisions.Add(ctx, n, r.decisionLabels.of(v))
	}
}

// Mirrored notes the commit of changes of which the first was heard at a time. The
// zero time is for a batch of lists alone.
func (r *Recorder) Mirrored(ctx context.Context, heard time.Time) {
	if !heard.IsZero() {
		r.mirrorLag.Record(ctx, time.Since(heard).Seconds())
	}
}
