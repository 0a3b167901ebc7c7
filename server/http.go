package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
)

func (h *handlers) newHTTPServer() *http.Server {
	options := connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxMessageBytes),
		connect.WithCodec(strictJSON("json")),
		connect.WithCodec(strictJSON("json; charset=utf-8")),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(func(next connect.UnaryFunc) connect.UnaryFunc {
			return func(ctx context.Context, request connect.AnyRequest) (response connect.AnyResponse, err error) {
				err = h.connectCall(request.Spec().Procedure, func() error {
					response, err = next(ctx, request)
					return err
				})
				return response, err
			}
		})),
	)
	mux := http.NewServeMux()
	mux.Handle(berthv1connect.NewInventoryServiceHandler(connectStreams{h}, options))
	mux.Handle(berthv1connect.NewHistoryServiceHandler(connectStreams{h}, options))
	mux.Handle(berthv1connect.NewAuditServiceHandler(h, options))
	mux.Handle(berthv1connect.NewPlacementServiceHandler(h, options))
	mux.Handle(berthv1connect.NewReservationServiceHandler(h, options))
	mux.Handle(berthv1connect.NewWhatIfServiceHandler(connectStreams{h}, options))
	// A stale mirror stays ready: its answers say so, and callers decide.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := h.live.unready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintf(w, "ready at revision %d\n", h.inventory.latest.Load().revision) // the caller may have left
	})

	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{Handler: mux, Protocols: &protocols, ReadHeaderTimeout: 10 * time.Second}
}

// strictJSON refuses unknown fields. Connect's own codec drops them, so that a
// misspelt option would silently change the question.
type strictJSON string

func (c strictJSON) Name() string { return string(c) }

func (strictJSON) Marshal(message any) ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message.(proto.Message))
}

func (strictJSON) Unmarshal(data []byte, message any) error {
	return protojson.Unmarshal(data, message.(proto.Message))
}

// connectStreams gives the streaming handlers Connect's signatures.
type connectStreams struct{ *handlers }

func (c connectStreams) Import(ctx context.Context, stream *connect.ClientStream[berthv1.ImportRequest]) (response *berthv1.ImportResponse, err error) {
	receive := func() (*berthv1.ImportRequest, error) {
		if !stream.Receive() {
			return nil, cmp.Or(stream.Err(), io.EOF)
		}
		return stream.Msg(), nil
	}
	err = c.connectCall(berthv1connect.InventoryServiceImportProcedure, func() error {
		response, err = c.importFiles(ctx, receive)
		return err
	})
	return response, err
}

func (c connectStreams) Watch(ctx context.Context, request *berthv1.WatchRequest, stream *connect.ServerStream[berthv1.WatchResponse]) error {
	return c.connectCall(berthv1connect.InventoryServiceWatchProcedure, func() error {
		// Headers alone. A client's call waits for them, and the next revision may be hours away.
		if err := stream.Send(nil); err != nil {
			return err
		}
		return c.watch(ctx, request, stream.Send)
	})
}

func (c connectStreams) Diff(ctx context.Context, request *berthv1.DiffRequest, stream *connect.ServerStream[berthv1.DiffResponse]) error {
	return c.connectCall(berthv1connect.HistoryServiceDiffProcedure, func() error { return c.diff(ctx, request, stream.Send) })
}

func (c connectStreams) Export(ctx context.Context, request *berthv1.ExportRequest, stream *connect.ServerStream[berthv1.ExportResponse]) error {
	return c.connectCall(berthv1connect.HistoryServiceExportProcedure, func() error { return c.export(ctx, request, stream.Send) })
}

func (c connectStreams) Resilience(ctx context.Context, request *berthv1.ResilienceRequest, stream *connect.ServerStream[berthv1.ResilienceResponse]) error {
	return c.connectCall(berthv1connect.WhatIfServiceResilienceProcedure, func() error { return c.resilience(ctx, request, stream.Send) })
}
