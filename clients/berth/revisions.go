package berth

import (
	"context"
	"strconv"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// AtLeast returns a context whose calls see a revision, or a later one, on whichever
// replica they reach. A Client demands that of its own writes by itself; this is for
// a revision that came from elsewhere.
func AtLeast(ctx context.Context, revision uint64) context.Context {
	return context.WithValue(ctx, atLeastKey{}, revision)
}

type atLeastKey struct{}

// written is the revision of a client's latest write.
type written struct{ revision atomic.Uint64 }

func (w *written) demand(ctx context.Context) context.Context {
	asked, _ := ctx.Value(atLeastKey{}).(uint64)
	if revision := max(asked, w.revision.Load()); revision > 0 {
		return metadata.AppendToOutgoingContext(ctx, "berth-min-revision", strconv.FormatUint(revision, 10))
	}
	return ctx
}

func (w *written) note(response any) {
	switch r := response.(type) {
	case *berthv1.ScheduleResponse:
		if r.GetReservation() == "" {
			return
		}
	case *berthv1.ApplyResponse, *berthv1.ImportResponse, *berthv1.RenewResponse, *berthv1.ReleaseResponse:
	default:
		return
	}
	revision := response.(interface{ GetRevision() uint64 }).GetRevision()
	for before := w.revision.Load(); before < revision && !w.revision.CompareAndSwap(before, revision); {
		before = w.revision.Load()
	}
}

func (w *written) unary(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(w.demand(ctx), method, request, response, conn, options...)
	if err == nil {
		w.note(response)
	}
	return err
}

func (w *written) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(w.demand(ctx), desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return notingStream{stream, w}, nil
}

type notingStream struct {
	grpc.ClientStream
	written *written
}

func (s notingStream) RecvMsg(response any) error {
	err := s.ClientStream.RecvMsg(response)
	if err == nil {
		s.written.note(response)
	}
	return err
}
