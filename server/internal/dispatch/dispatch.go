// Package dispatch is the one way from a port to a handler. It traces a call, holds it to
// its method's terms, and gives its failure a status.
package dispatch

import (
	"context"
	"crypto/tls"
	"log/slog"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/server/internal/traffic"
)

// minRevisionHeader makes a call wait for a revision that its caller has seen on
// another replica.
const minRevisionHeader = "berth-min-revision"

// Call is an RPC, whichever port it came to.
type Call struct {
	Method string // "/berth.v1.PlacementService/Schedule"
	Header telemetry.Header
	// Connection finds the TLS state in the call's context, or nil for plaintext.
	Connection func(context.Context) *tls.ConnectionState
}

// Dispatcher is safe for concurrent use. Its methods fail with gRPC statuses.
type Dispatcher struct {
	// Terms are by method. Under access control, one that has none is closed.
	Terms map[string]Terms
	// Guard is nil if callers may do anything.
	Guard     *access.Guard
	Traffic   *traffic.Traffic
	Inventory *inventory.Inventory
	Recorder  *telemetry.Recorder
	Logger    *slog.Logger
}

// Admit refuses a call before its request is read, or returns the context to Run it in.
// That needs traffic.Close, once the answer has gone.
func (d *Dispatcher) Admit(ctx context.Context, c Call) (context.Context, error) {
	admitted, err := d.authorise(ctx, c)
	if err != nil {
		return nil, d.observe(ctx, c, func(context.Context) error { return err })
	}
	return d.Traffic.Open(admitted, callerOf(admitted)), nil
}

// Run handles a call, which it first admits if that is yet to be done.
func (d *Dispatcher) Run(ctx context.Context, c Call, handle func(context.Context) error) error {
	return d.observe(ctx, c, func(ctx context.Context) error {
		ctx, err := d.authorise(ctx, c)
		if err != nil {
			return err
		}
		terms := d.Terms[c.Method]
		if terms.Callers != Anyone { // catching up is a write, which a stranger must not cause
			if err := d.awaitRevision(ctx, c); err != nil {
				return err
			}
		}
		return d.Traffic.Run(ctx, callerOf(ctx), terms.Lane, handle)
	})
}

func callerOf(ctx context.Context) traffic.Caller {
	who := access.CallerOf(ctx)
	if who == nil {
		return traffic.Caller{}
	}
	return traffic.Caller{Name: who.Name, Confined: func() bool { return who.IsConfined(ctx) }}
}

// authorise returns a context with the caller in it.
func (d *Dispatcher) authorise(ctx context.Context, c Call) (context.Context, error) {
	if d.Guard == nil || access.CallerOf(ctx) != nil {
		return ctx, nil
	}
	terms, listed := d.Terms[c.Method]
	switch {
	case !listed:
		return nil, failure.Refuse(codes.PermissionDenied, "no right allows %s", c.Method)
	case terms.Callers == Anyone:
		return ctx, nil
	}
	who, err := d.Guard.Caller(ctx, c.Header.Get("authorization"), c.Connection(ctx))
	if err != nil {
		return nil, err
	}
	switch terms.Callers {
	case ClusterWide:
		if err := who.Require(ctx, "", terms.Rights...); err != nil {
			return nil, err
		}
	case ByNamespace:
		who.Unchecked = terms.Rights
	}
	return access.WithCaller(ctx, who), nil
}

func (d *Dispatcher) awaitRevision(ctx context.Context, c Call) error {
	text := c.Header.Get(minRevisionHeader)
	if text == "" {
		return nil
	}
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return failure.Refuse(codes.InvalidArgument, "%s is %.30q, which is not a revision", minRevisionHeader, text)
	}
	return d.Inventory.CatchUp(ctx, revision)
}

// observe times and traces a call, and returns its failure as a gRPC status.
func (d *Dispatcher) observe(ctx context.Context, c Call, handle func(context.Context) error) error {
	ctx, observed := d.Recorder.Begin(ctx, c.Method, c.Header)
	var failed *status.Status // nil is OK
	if err := failure.Recover(func() error { return handle(ctx) }); err != nil {
		failed = failure.Status(d.Logger, c.Method, err)
	}
	observed.End(ctx, failed.Code())
	return failed.Err()
}
