package berth

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/secrets/secretstest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fake answers every method with one note.
func fake(t *testing.T, answer func(context.Context) (string, error), options ...grpc.ServerOption) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxRequestBytes), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if err := stream.RecvMsg(new(berthv1.ScheduleRequest)); err != nil {
			return err
		}
		note, err := answer(stream.Context())
		if err != nil {
			return err
		}
		return stream.SendMsg(&berthv1.ScheduleResponse{Notes: []string{note}})
	}))...)
	go server.Serve(listener) //nolint:errcheck // ends with Stop
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func dial(t *testing.T, address string, options ...Option) *Client {
	t.Helper()
	client, err := Dial(address, options...)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func ask(t *testing.T, client *Client) (note string, err error) {
	response, err := client.Placement().Schedule(t.Context(), new(berthv1.ScheduleRequest))
	return strings.Join(response.GetNotes(), ""), err
}

func TestAtLeastDemandsARevision(t *testing.T) {
	client := dial(t, fake(t, func(ctx context.Context) (string, error) {
		return strings.Join(metadata.ValueFromIncomingContext(ctx, "berth-min-revision"), ","), nil
	}))
	for ctx, want := range map[context.Context]string{t.Context(): "", AtLeast(t.Context(), 7): "7"} {
		response, err := client.Placement().Schedule(ctx, new(berthv1.ScheduleRequest))
		if must(t, err); response.GetNotes()[0] != want {
			t.Errorf("the server was asked for revision %q, want %q", response.GetNotes()[0], want)
		}
	}
}

func TestOnlyIdempotentCallsAreRepeated(t *testing.T) {
	large := strings.Repeat("x", 5<<20)
	for _, c := range []struct {
		method        string
		failure, want codes.Code
		calls         int32
	}{
		{berthv1.PlacementService_Explain_FullMethodName, codes.Unavailable, codes.OK, 2},
		{berthv1.InventoryService_Apply_FullMethodName, codes.Unavailable, codes.OK, 2},
		{berthv1.InventoryService_Apply_FullMethodName, codes.Aborted, codes.Aborted, 1},
		{"/berth.v1.InventoryService/Undeclared", codes.Unavailable, codes.Unavailable, 1},
	} {
		var calls atomic.Int32
		client := dial(t, fake(t, func(context.Context) (string, error) {
			if calls.Add(1) == 1 {
				return "", status.Error(c.failure, "not now")
			}
			return large, nil
		}))
		err := client.conn.Invoke(t.Context(), c.method, &berthv1.ScheduleRequest{Profile: large}, new(berthv1.ScheduleResponse))
		if status.Code(err) != c.want || calls.Load() != c.calls {
			t.Errorf("%s after %v: %v in %d calls, want %v in %d", c.method, c.failure, err, calls.Load(), c.want, c.calls)
		}
	}
}

func TestAScheduleIsRepeatedUnlessItWouldHoldMore(t *testing.T) {
	for reserve, want := range map[*berthv1.Reserve]int32{nil: 2, {Id: "launch"}: 2, {}: 1} {
		var calls atomic.Int32
		client := dial(t, fake(t, func(context.Context) (string, error) {
			if calls.Add(1) == 1 {
				return "", status.Error(codes.Unavailable, "not now")
			}
			return "", nil
		}))
		_, err := client.Placement().Schedule(t.Context(), &berthv1.ScheduleRequest{Reserve: reserve})
		if calls.Load() != want || (err == nil) != (want == 2) {
			t.Errorf("with reserve %v: %v in %d calls, want %d", reserve, err, calls.Load(), want)
		}
	}
}

func TestATokenFileIsReadForEachCall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(path, []byte("first"), 0o600))
	client := dial(t, fake(t, func(ctx context.Context) (string, error) {
		return strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","), nil
	}), WithTokenFile(path))
	for content, want := range map[string]string{"a\n": "Bearer a", "\uFEFFb\r\n": "Bearer b", "\xff\xfec\x00\r\x00\n\x00": "Bearer c"} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if got, err := ask(t, client); got != want {
			t.Errorf("with %q in the file, the server got %q (%v), want %q", content, got, err, want)
		}
	}
	must(t, os.Remove(path))
	if _, err := ask(t, client); status.Code(err) != codes.Unauthenticated {
		t.Errorf("without the file: %v, want Unauthenticated", err)
	}
}

// Dial connects to nothing, so none of these addresses is reached.
func TestAPlaintextTokenIsForLoopbackOnly(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:7400": true, "[::1]:7400": true, "localhost:7400": true, "unix:///berth.sock": true,
		"192.0.2.1:7400": false, "localhost.example:7400": false, "127.0.0.1.example:7400": false, "dns:///berth.example:7400": false,
	} {
		client, err := Dial(address, WithToken("secret"))
		if (err == nil) != want {
			t.Errorf("%s: %v, want allowed = %v", address, err, want)
		}
		if err == nil {
			client.Close()
		}
		dial(t, address, WithToken("secret"), WithTLS(""))
		dial(t, address, WithToken("secret"), WithInsecureToken())
	}
}

func TestBadFilesFailTheDial(t *testing.T) {
	a, b := secretstest.New(t, "a"), secretstest.New(t, "b")
	for want, option := range map[string]Option{
		"has no PEM certificate": WithTLS(a.Key),
		"read the CA":            WithTLS(a.Cert + ".missing"),
		"does not match":         WithClientCertificate(a.Cert, b.Key),
		"read the token":         WithTokenFile(a.Cert + ".missing"),
		"one word":               WithTokenFile(a.Cert),
		"printable":              WithToken(""),
	} {
		if _, err := Dial(DefaultAddress, option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRotatedCertificatesServeTheNextConnection(t *testing.T) {
	ours, theirs := secretstest.New(t, "before"), secretstest.New(t, "server")
	config := &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return secrets.KeyPair(theirs.Cert, theirs.Key) },
		ClientAuth:     tls.RequireAnyClientCert,
	}
	address := fake(t, func(ctx context.Context) (string, error) {
		caller, _ := peer.FromContext(ctx)
		return caller.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0].Subject.CommonName, nil
	}, grpc.Creds(credentials.NewTLS(config)))

	client := dial(t, address, WithTLS(theirs.Cert), WithClientCertificate(ours.Cert, ours.Key))
	ours.Rotate(t, "after")
	theirs.Rotate(t, "server")
	if got, err := ask(t, client); got != "after" {
		t.Errorf("the server saw %q (%v), want the certificate that was written after Dial", got, err)
	}
	if _, err := ask(t, dial(t, address, WithTLS(ours.Cert))); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("trusting another CA: %v, want an unknown authority", err)
	}
}
