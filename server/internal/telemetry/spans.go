package telemetry

import (
	"context"
	"strings"
	"time"

	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
)

// Call is an RPC in progress.
type Call struct {
	recorder *Recorder
	method   string
	began    time.Time
	span     trace.Span // nil if nothing is traced
}

// Begin continues the trace in a call's headers, or starts one. The method must be
// one that is served.
//
// Both ports come here, in place of a library's instrumentation for each.
func (r *Recorder) Begin(ctx context.Context, method string, header Header) (context.Context, Call) {
	c := Call{recorder: r, method: strings.TrimPrefix(method, "/"), began: time.Now()}
	if r.tracer != nil {
		ctx, c.span = r.tracer.Start(r.propagator.Extract(ctx, carrier{header}), c.method, trace.WithSpanKind(trace.SpanKindServer))
	}
	return ctx, c
}

// End takes the code alone, since an error's text can quote the request.
func (c Call) End(ctx context.Context, code codes.Code) {
	e := ending{c.method, code}
	c.recorder.calls.Record(ctx, time.Since(c.began).Seconds(), c.recorder.callLabels.of(e))
	if c.span == nil || !c.span.IsRecording() {
		return
	}
	c.span.SetAttributes(e.attributes()...)
	switch code {
	case codes.Unknown, codes.DeadlineExceeded, codes.Unimplemented, codes.Internal, codes.Unavailable, codes.DataLoss:
		c.span.SetStatus(otelcodes.Error, "") // the others are the caller's doing
	}
	c.span.End()
}

// Header has a call's headers.
type Header interface {
	// Get returns the first value, or "".
	Get(name string) string
}

// carrier lets a propagator read them.
type carrier struct{ Header }

func (carrier) Set(_, _ string) {}
func (carrier) Keys() []string  { return nil }

// Span starts a span within a call, if that is being traced.
func Span(ctx context.Context, name string) (end func()) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return func() {}
	}
	_, span := parent.TracerProvider().Tracer(scope).Start(ctx, name)
	return func() { span.End() }
}

// Phases returns what makes spans of the engine's phases, or nil if the call is not
// being traced.
func Phases(ctx context.Context) func(engine.Phase) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return nil
	}
	var end func()
	return func(phase engine.Phase) {
		if end != nil {
			end()
		}
		end = nil
		if phase != "" {
			end = Span(ctx, string(phase))
		}
	}
}
