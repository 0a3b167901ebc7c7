package server

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
	"github.com/berthproject/berth/store"
)

// faultyLog is at revision 2, and fails whenever it is asked about the past.
type faultyLog struct {
	store.Log
	fail func() error
}

func (faultyLog) Load(func([]store.Object) error) (store.Revision, error) { return 2, nil }

func (l faultyLog) Read(_, _ store.Revision) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) { yield(store.Commit{}, l.fail()) }
}

func TestAFaultIsLoggedAndNotShown(t *testing.T) {
	const cause = "a private detail"
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New(cause) },
		"panic": func() error { panic(cause) },
	} {
		t.Run(name, func(t *testing.T) {
			var logged bytes.Buffer
			s, err := open(Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))}, func() (store.Log, error) { return faultyLog{store.Discard, fail}, nil })
			must(t, err)
			defer s.Close()
			grpcListener, httpListener := listen(t), listen(t)
			ctx, stop := context.WithCancel(t.Context())
			served := make(chan error, 1)
			go func() { served <- s.Serve(ctx, grpcListener, httpListener) }()

			conn, err := grpc.NewClient(grpcListener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
			must(t, err)
			defer conn.Close()
			overGRPC := berthv1.NewInventoryServiceClient(conn)
			overHTTP := berthv1connect.NewInventoryServiceClient(&http.Client{Transport: &http.Transport{}}, "http://"+httpListener.Addr().String())

			_, grpcList := overGRPC.List(ctx, &berthv1.ListRequest{Revision: 1})
			_, httpList := overHTTP.List(ctx, &berthv1.ListRequest{Revision: 1})
			grpcStream, err := overGRPC.Watch(ctx, &berthv1.WatchRequest{})
			must(t, err)
			_, grpcWatch := grpcStream.Recv()
			httpStream, err := overHTTP.Watch(ctx, &berthv1.WatchRequest{})
			must(t, err)
			httpStream.Receive()
			failures := []error{grpcList, httpList, grpcWatch, httpStream.Err()}
			for _, err := range failures {
				if status.Code(err) != codes.Internal && connect.CodeOf(err) != connect.CodeInternal || strings.Contains(err.Error(), cause) {
					t.Errorf("got %v, want a bare Internal", err)
				}
			}
			must(t, httpStream.Close())
			stop()
			must(t, <-served)
			if got := strings.Count(logged.String(), cause); got != len(failures) {
				t.Errorf("the cause was logged %d times, want %d:\n%s", got, len(failures), &logged)
			}
		})
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}
