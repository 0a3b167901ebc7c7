package berth

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/credentials/local"

	"github.com/berthproject/berth/clients/internal/secrets"
)

// security returns the credentials of the connection, and of its calls.
func (s *settings) security(address string) (options []grpc.DialOption, err error) {
	transport := insecure.NewCredentials()
	switch {
	case s.tls:
		if transport, err = s.files.read(); err != nil {
			return nil, err
		}
		transport = rereading{transport, s.files}
	case s.insecure:
	case s.token != nil && !isLocal(address):
		return nil, fmt.Errorf("a token cannot go to %s without TLS, as it is not a loopback address", address)
	case s.token != nil:
		transport = local.NewCredentials() // checks where the name really led
	}
	if s.token != nil {
		if _, err := s.token.GetRequestMetadata(context.Background()); err != nil {
			return nil, err
		}
		options = append(options, grpc.WithPerRPCCredentials(s.token))
	}
	return append(options, grpc.WithTransportCredentials(transport)), nil
}

func isLocal(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.HasPrefix(address, "unix:") || host == "localhost" || net.ParseIP(host).IsLoopback()
}

type tlsFiles struct{ ca, cert, key string }

func (f tlsFiles) read() (_ credentials.TransportCredentials, err error) {
	config := new(tls.Config)
	if f.ca != "" {
		if config.RootCAs, err = secrets.Authorities(f.ca); err != nil {
			return nil, err
		}
	}
	if f.cert != "" || f.key != "" {
		pair, err := secrets.KeyPair(f.cert, f.key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{*pair}
	}
	return credentials.NewTLS(config), nil
}

// rereading reads its files at each handshake. A tls.Config can do that for its own
// certificate, but not for the authorities that it trusts.
type rereading struct {
	credentials.TransportCredentials
	files tlsFiles
}

func (r rereading) Clone() credentials.TransportCredentials { return r }

func (r rereading) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	current, err := r.files.read()
	if err != nil {
		return nil, nil, err
	}
	return current.ClientHandshake(ctx, authority, conn)
}

// token gives the bearer token of a call.
type token func() ([]byte, error)

func tokenIn(path string) token { return func() ([]byte, error) { return secrets.Read(path) } }

func (t token) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	value, err := t()
	if err != nil {
		return nil, fmt.Errorf("read the token: %w", err)
	}
	value = bytes.TrimSpace(value)
	if len(value) == 0 || bytes.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token must be one word of printable ASCII")
	}
	return map[string]string{"authorization": "Bearer " + string(value)}, nil
}

// RequireTransportSecurity is false, as gRPC would refuse loopback too. The rule is in security.
func (token) RequireTransportSecurity() bool { return false }
