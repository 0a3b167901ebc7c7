// Package rpc is the command's connection to an inventory, in a server or in this process.
package rpc

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/internal/connection"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Client has the methods of every service.
type Client struct {
	berthv1.HistoryServiceClient
	berthv1.InventoryServiceClient
	berthv1.PlacementServiceClient
	berthv1.WhatIfServiceClient
	berthv1.AuditServiceClient
	berthv1.ReservationServiceClient
	berthv1.GateServiceClient
	berthv1.UpgradeServiceClient
	berthv1.StandingServiceClient

	connection *berth.Client
	stopPipe   func() error // nil for a server
}

func newClient(c *berth.Client) *Client {
	return &Client{c.History(), c.Inventory(), c.Placement(), c.WhatIf(), c.Audit(), c.Reservations(), c.Gate(), c.Upgrades(), c.Standing(), c, nil}
}

// Dial reaches a server. It tries each call once, as a person would rather hear at
// once that there is none.
func Dial(server *connection.Flags) (*Client, error) {
	c, err := server.Dial(berth.WithGRPCOptions(grpc.WithDisableRetry()))
	if err != nil {
		return nil, err
	}
	return newClient(c), nil
}

// DialInProcess reaches a service through gRPC over a pipe in memory, so that
// files get their answer from the very handlers that a server uses.
func DialInProcess(ctx context.Context, service host.Service) (*Client, error) {
	listener := bufconn.Listen(1 << 20)
	c, err := berth.Dial("passthrough:in-process", berth.WithGRPCOptions(grpc.WithDisableRetry(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- service.ServePipe(ctx, listener) }()

	client := newClient(c)
	client.stopPipe = func() error {
		stop()
		return <-served
	}
	return client, nil
}

// Close ends the connection. Its error is that of a service in this process.
func (c *Client) Close() error {
	c.connection.Close()
	if c.stopPipe == nil {
		return nil
	}
	return c.stopPipe()
}

// Message returns an error's text without the framing that gRPC adds.
func Message(err error) string { return status.Convert(err).Message() }

// Parts yields the messages of a stream, and last the error that cut it short, if any.
func Parts[T any](receive func() (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			part, err := receive()
			if errors.Is(err, io.EOF) || !yield(part, err) || err != nil {
				return
			}
		}
	}
}
