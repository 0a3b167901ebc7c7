package server

import (
	"context"
	"strconv"

	"google.golang.org/grpc/codes"
)

// minRevisionHeader makes a call wait for a revision that its caller has seen on
// another replica.
const minRevisionHeader = "berth-min-revision"

// call is an RPC, whichever port it came to.
type call struct {
	method string                   // "/berth.v1.PlacementService/Schedule"
	header func(name string) string // the first value, or ""
}

// pass is the one way from a port to a handler, for streams too.
func (h *handlers) pass(ctx context.Context, c call, handle func(context.Context) error) error {
	return recovering(func() error {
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
	if text == "" {
		return nil
	}
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return refuse(codes.InvalidArgument, "%s is %.30q, which is not a revision", minRevisionHeader, text)
	}
	_, err = h.inventory.catchUp(ctx, revision)
	return err
}
