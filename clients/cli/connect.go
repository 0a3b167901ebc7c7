package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	defaultGRPCAddress = "127.0.0.1:7400"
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
		address := cmp.Or(s.server, os.Getenv("BERTH_SERVER"), defaultGRPCAddress)
		err := dial(address, use)
		// A server that answers "unavailable" has said why itself.
		if status.Code(err) == codes.Unavailable && !strings.HasPrefix(messageOf(err), "the server ") {
			return fmt.Errorf("no answer from %s: %s\nStart a server with 'berth serve', or answer from files with --inventory",
				address, messageOf(err))
		}
		return err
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

func (s *session) readsCluster() bool {
	return s.cluster != Cluster{} || s.Plugin && len(s.inventory) == 0 && s.server == ""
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
	go func() { served <- service.Serve(ctx, listener, nil) }()

	err := dial("passthrough:in-process", use, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return listener.DialContext(ctx)
	}))
	stop()
	return cmp.Or(err, <-served)
}

func dial(address string, use func(client) error, options ...grpc.DialOption) error {
	conn, err := grpc.NewClient(address, append(options,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)...)
	if err != nil {
		return errors.Join(fmt.Errorf("%q is not a server's address", address), err)
	}
	defer conn.Close()
	return use(client{
		berthv1.NewHistoryServiceClient(conn), berthv1.NewInventoryServiceClient(conn), berthv1.NewPlacementServiceClient(conn),
		berthv1.NewWhatIfServiceClient(conn), berthv1.NewAuditServiceClient(conn), berthv1.NewReservationServiceClient(conn),
	})
}
