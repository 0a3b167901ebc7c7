package server

import (
	"context"
	"crypto/tls"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// minRevisionHeader makes a call wait for a revision that its caller has seen on
// another replica.
const minRevisionHeader = "berth-min-revision"

// call is an RPC, whichever port it came to.
type call struct {
	method string                   // "/berth.v1.PlacementService/Schedule"
	header func(name string) string // the first value, or ""
}

// connectionKey has the TLS state of a call to the HTTP port.
type connectionKey struct{}

// connectionOf returns nil for plaintext.
func connectionOf(ctx context.Context) *tls.ConnectionState {
	if from, ok := peer.FromContext(ctx); ok {
		if info, ok := from.AuthInfo.(credentials.TLSInfo); ok {
			return &info.State
		}
	}
	state, _ := ctx.Value(connectionKey{}).(*tls.ConnectionState)
	return state
}

// gate admits a unary call before its request is read, which both libraries do before
// they intercept it. Like pass, it fails with a gRPC status.
func (h *handlers) gate(ctx context.Context, c call) (context.Context, error) {
	admitted, err := h.admit(ctx, c)
	if err != nil {
		return nil, h.observe(ctx, c, func(context.Context) error { return err })
	}
	return admitted, nil
}

// pass is the one way from a port to a handler, for streams too. It fails with a gRPC status.
func (h *handlers) pass(ctx context.Context, c call, handle func(context.Context) error) error {
	return h.observe(ctx, c, func(ctx context.Context) error {
		ctx, err := h.admit(ctx, c)
		if err != nil {
			return err
		}
		if err := h.awaitRevision(ctx, c); err != nil {
			return err
		}
		return h.traffic.limit(ctx, c.method, handle)
	})
}

// awaitRevision leaves a single server alone. It has every revision that it ever
// acknowledged, unless it was restored, and then no wait would bring them back.
func (h *handlers) awaitRevision(ctx context.Context, c call) error {
	text := c.header(minRevisionHeader)
	if text == "" || needs[c.method].open { // catching up is a write, which a stranger must not cause
		return nil
	}
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return refuse(codes.InvalidArgument, "%s is %.30q, which is not a revision", minRevisionHeader, text)
	}
	_, err = h.inventory.catchUp(ctx, revision)
	return err
}

// observe times and traces a call, and returns its failure as a gRPC status.
func (h *handlers) observe(ctx context.Context, c call, handle func(context.Context) error) error {
	ctx, observed := h.telemetry.Begin(ctx, c.method, c.header)
	code, message := codes.OK, ""
	if err := recovering(func() error { return handle(ctx) }); err != nil {
		code, message = h.classify(c.method, err)
	}
	observed.End(ctx, code)
	return status.Error(code, message)
}
