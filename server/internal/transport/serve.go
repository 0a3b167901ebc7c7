// Package transport serves a list of methods on two ports: one for gRPC, and one for
// Connect, gRPC-Web and JSON, with probes and the console. It names no service of Berth's.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/dispatch"
)

// maxMessageBytes limits a request on both ports. grpc-go's default of 4 MiB is
// less than a large batch, and Connect's default is no limit.
const maxMessageBytes = 64 << 20

// drainTime is how long calls get to finish when the server stops.
const drainTime = 10 * time.Second

// Ports says what to serve.
type Ports struct {
	GRPC net.Listener
	HTTP net.Listener // may be nil
	TLS  *tls.Config  // nil means plaintext

	Methods    []Method
	Dispatcher *dispatch.Dispatcher
	Readiness  Readiness
	Patience   Patience

	// The rest is for the HTTP port. Each may be nil.
	Origins           access.Origins
	Console           Console
	Metrics, Profiles http.Handler
}

// Start serves in a group until ctx ends, and then lets calls finish. ctx must be the
// group's, so that the failure of one port stops the other.
func (p *Ports) Start(ctx context.Context, group *errgroup.Group) {
	grpcServer := p.newGRPCServer(ctx.Done())
	group.Go(func() error { return ignoring(grpc.ErrServerStopped, grpcServer.Serve(p.GRPC)) })
	group.Go(func() error {
		<-ctx.Done()
		defer time.AfterFunc(drainTime, grpcServer.Stop).Stop()
		grpcServer.GracefulStop()
		return nil
	})
	if p.HTTP == nil {
		return
	}
	httpServer, listener := p.newHTTPServer(), p.HTTP
	if p.TLS != nil {
		listener = tls.NewListener(listener, p.TLS)
	}
	group.Go(func() error { return ignoring(http.ErrServerClosed, httpServer.Serve(listener)) })
	group.Go(func() error {
		<-ctx.Done()
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		if err := httpServer.Shutdown(drain); err != nil {
			return httpServer.Close()
		}
		return nil
	})
}

func ignoring(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
