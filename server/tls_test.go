package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
	"github.com/berthproject/berth/server"
)

func TestACertificateNamesTheCallerOnBothPorts(t *testing.T) {
	trusted := x509.NewCertPool()
	issue := func(subject pkix.Name) []tls.Certificate {
		public, private, err := ed25519.GenerateKey(nil)
		must(t, err)
		template := &x509.Certificate{Subject: subject, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		must(t, err)
		cert, err := x509.ParseCertificate(der)
		must(t, err)
		trusted.AddCert(cert)
		return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}
	}
	callers := map[codes.Code][]tls.Certificate{
		codes.OK:               issue(pkix.Name{CommonName: "ada", Organization: []string{"platform"}}),
		codes.PermissionDenied: issue(pkix.Name{CommonName: "nobody"}),
		codes.Unauthenticated:  nil,
	}
	s := startWith(t, server.Config{
		TLS:    &tls.Config{Certificates: issue(pkix.Name{CommonName: "berth"}), ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: trusted},
		Access: &server.Access{PolicyFile: "../examples/access/policy.yaml"},
	})
	for want, certificates := range callers {
		config := &tls.Config{RootCAs: trusted, Certificates: certificates}
		conn, err := grpc.NewClient(s.grpcAddress, grpc.WithTransportCredentials(credentials.NewTLS(config)))
		must(t, err)
		_, err = berthv1.NewInventoryServiceClient(conn).Status(t.Context(), &berthv1.StatusRequest{})
		refused(t, err, want)
		must(t, conn.Close())

		client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		_, err = berthv1connect.NewInventoryServiceClient(client, strings.Replace(s.url, "http", "https", 1)).Status(t.Context(), &berthv1.StatusRequest{})
		refused(t, err, want)
	}
}
