// Package berth is the Go client of a Berth server. Requests and responses are
// those of [berthv1], and errors are gRPC's: read them with status.Code.
//
// A call that the API declares idempotent is tried up to five times, over about a
// second and a half, while the server is UNAVAILABLE. So is a Schedule that reserves
// nothing, or gives its reservation an id. Any other is never repeated once it may
// have arrived, and nor is a stream that has begun to answer. An Apply with an
// expected revision that is repeated can be ABORTED by its own first try.
//
// A client reads its own writes, on whichever replica a call reaches.
package berth

import (
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// DefaultAddress is where `berth serve` answers gRPC unless told otherwise.
const DefaultAddress = "127.0.0.1:7400"

// Client is a connection to a server. Any number of goroutines can share one.
type Client struct{ conn *grpc.ClientConn }

// Inventory stores, lists and watches objects.
func (c *Client) Inventory() berthv1.InventoryServiceClient {
	return berthv1.NewInventoryServiceClient(c.conn)
}

// Placement says where pods would run, and why.
func (c *Client) Placement() berthv1.PlacementServiceClient {
	return berthv1.NewPlacementServiceClient(c.conn)
}

// WhatIf plays changes out, and plans nodes.
func (c *Client) WhatIf() berthv1.WhatIfServiceClient {
	return berthv1.NewWhatIfServiceClient(c.conn)
}

// History reads what changed, and who changed it.
func (c *Client) History() berthv1.HistoryServiceClient {
	return berthv1.NewHistoryServiceClient(c.conn)
}

// Reservations lists, renews and releases what Schedule has reserved.
func (c *Client) Reservations() berthv1.ReservationServiceClient {
	return berthv1.NewReservationServiceClient(c.conn)
}

// Audit finds what is unsafe, and says who may do what and reach whom.
func (c *Client) Audit() berthv1.AuditServiceClient { return berthv1.NewAuditServiceClient(c.conn) }

// Upgrades returns the service that plays the replacement of nodes.
func (c *Client) Upgrades() berthv1.UpgradeServiceClient {
	return berthv1.NewUpgradeServiceClient(c.conn)
}

// Gate returns the service that judges releases.
func (c *Client) Gate() berthv1.GateServiceClient { return berthv1.NewGateServiceClient(c.conn) }

// Standing says what needs attention now.
func (c *Client) Standing() berthv1.StandingServiceClient {
	return berthv1.NewStandingServiceClient(c.conn)
}

// Close ends the connection and the calls in progress.
func (c *Client) Close() error { return c.conn.Close() }

// Dial returns a client of the server at HOST:PORT, or at any other gRPC target.
// It checks the options and their files, but connects only at the first call, and
// again whenever it must. Without options the connection is plaintext.
func Dial(address string, options ...Option) (*Client, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	all, err := s.security(address)
	if err != nil {
		return nil, err
	}
	var own written
	all = append(all,
		grpc.WithChainUnaryInterceptor(own.unary, sendOnce), grpc.WithChainStreamInterceptor(own.stream),
		grpc.WithDefaultServiceConfig(retryPolicy()),
		grpc.WithDisableServiceConfig(), // or a DNS record could say what is safe to repeat
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.MaxRetryRPCBufferSize(maxRequestBytes)),
		// gRPC's own pause grows to two minutes, long after a server is back.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 20 * time.Second,
		}),
	)
	conn, err := grpc.NewClient(address, append(all, s.extra...)...)
	if err != nil {
		return nil, fmt.Errorf("dial %q: %w", address, err)
	}
	return &Client{conn}, nil
}
