package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	defaultGRPCAddress = berth.DefaultAddress
	defaultHTTPAddress = "127.0.0.1:7401"
)

type client struct {
	berthv1.HistoryServiceClient
	berthv1.InventoryServiceClient
	berthv1.PlacementServiceClient
	berthv1.WhatIfServiceClient
	berthv1.AuditServiceClient
	berthv1.ReservationServiceClient
}

// connect calls use with the inventory that the flags name.
func (s *session) connect(ctx context.Context, use func(client) error) error {
	if s.readsCluster() {
		return s.connectToCluster(ctx, use)
	}
	if len(s.inventory) == 0 {
		return s.connectToServer(use)
	}
	service, err := s.Open(ServiceConfig{Logger: s.logger()})
	if err != nil {
		return err
	}
	defer service.Close()
	return dialInProcess(ctx, service, func(c client) error {
		loaded, err := s.importFiles(ctx, c, s.inventory, &berthv1.ImportRequest{}, "")
		if err != nil {
			return err
		}
		s.printReport(loaded.GetReport())
		return use(c)
	})
}

// connectToServer tries each call once, as a person would rather hear at once that there is none.
func (s *session) connectToServer(use func(client) error) error {
	c, err := s.connection.Dial(berth.WithGRPCOptions(grpc.WithDisableRetry()))
	if err != nil {
		return err
	}
	err = useAndClose(c, use)
	advice := "Start a server with 'berth serve', or answer from files with --inventory"
	switch code, message := status.Code(err), messageOf(err); {
	case code == codes.Unauthenticated:
		return fmt.Errorf("%s\nSay who you are with --token-file, $BERTH_TOKEN or --client-cert", message)
	case code != codes.Unavailable, strings.HasPrefix(message, "the server "): // which has said why itself
		return err
	case strings.Contains(message, "handshake"), strings.Contains(message, "preface"), strings.Contains(message, "tls: "):
		advice = "A server that has TLS needs --server-ca or --server-tls, and one that has none needs neither"
	}
	return fmt.Errorf("no answer from %s: %s\n%s", s.connection.Address(), messageOf(err), advice)
}

func (s *session) readsCluster() bool {
	return s.cluster != Cluster{} || s.Plugin && len(s.inventory) == 0 && s.connection.Server == ""
}

func (s *session) connectToCluster(ctx context.Context, use func(client) error) error {
	cluster := s.cluster
	cluster.Once = true
	service, err := s.Open(ServiceConfig{Cluster: &cluster, Logger: s.logger()})
	if err != nil {
		return err
	}
	defer service.Close()
	done := s.showProgress(func() string { return "reading the cluster" })
	err = service.ReadCluster(ctx)
	if done(); err != nil {
		return err
	}
	return dialInProcess(ctx, service, use)
}

func (s *session) logger() *slog.Logger { return slog.New(slog.NewTextHandler(s.Stderr, nil)) }

// dialInProcess reaches a service through gRPC over a pipe in memory, so that
// files get their answer from the very handlers that a server uses.
func dialInProcess(ctx context.Context, service Service, use func(client) error) error {
	listener := bufconn.Listen(1 << 20)
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- service.ServePipe(ctx, listener) }()

	c, err := berth.Dial("passthrough:in-process", berth.WithGRPCOptions(grpc.WithDisableRetry(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })))
	if err == nil {
		err = useAndClose(c, use)
	}
	stop()
	return cmp.Or(err, <-served)
}

func useAndClose(c *berth.Client, use func(client) error) error {
	defer c.Close()
	return use(client{c.History(), c.Inventory(), c.Placement(), c.WhatIf(), c.Audit(), c.Reservations()})
}
