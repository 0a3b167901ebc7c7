package berth

import "google.golang.org/grpc"

// Option is a setting for [Dial].
type Option func(*settings)

type settings struct {
	tls      bool
	insecure bool
	files    tlsFiles
	token    token
	extra    []grpc.DialOption
}

// WithTLS connects over TLS, and trusts the authorities in a PEM file or, if caFile
// is empty, the system's. The file is read again for each new connection.
func WithTLS(caFile string) Option {
	return func(s *settings) { s.tls, s.files.ca = true, caFile }
}

// WithClientCertificate connects over TLS, and presents the certificate and key in
// two PEM files. They are read again for each new connection.
func WithClientCertificate(certFile, keyFile string) Option {
	return func(s *settings) { s.tls, s.files.cert, s.files.key = true, certFile, keyFile }
}

// WithToken sends a bearer token with each call. Without TLS, Dial refuses any
// address but a loopback one or a Unix socket.
func WithToken(value string) Option {
	return func(s *settings) { s.token = func() ([]byte, error) { return []byte(value), nil } }
}

// WithTokenFile is [WithToken] for a file, which is read again for each call, as
// a projected service account token must be.
func WithTokenFile(path string) Option {
	return func(s *settings) { s.token = tokenIn(path) }
}

// WithInsecureToken lets a token go to any address without TLS, for a network that
// encrypts by itself.
func WithInsecureToken() Option {
	return func(s *settings) { s.insecure = true }
}

// WithGRPCOptions adds gRPC's own options, such as a dialer or tracing. They come
// last, and so override this package's.
func WithGRPCOptions(options ...grpc.DialOption) Option {
	return func(s *settings) { s.extra = append(s.extra, options...) }
}
