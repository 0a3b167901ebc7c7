package secrets

import (
	"crypto/tls"
	"log/slog"
	"sync"
)

// ServerTLS serves a key pair and, unless clientCAFile is empty, verifies the
// certificates that clients choose to show. The files are read now and at each
// handshake. While they are broken, as between the two writes of a rotation, the last
// good ones serve.
func ServerTLS(certFile, keyFile, clientCAFile string, logger *slog.Logger) (*tls.Config, error) {
	read := func() (*tls.Config, error) {
		pair, err := KeyPair(certFile, keyFile)
		if err != nil {
			return nil, err
		}
		// This stands in for the whole of a server's configuration, protocols included.
		config := &tls.Config{Certificates: []tls.Certificate{*pair}, NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true}
		if clientCAFile != "" {
			config.ClientAuth = tls.VerifyClientCertIfGiven
			config.ClientCAs, err = Authorities(clientCAFile)
		}
		return config, err
	}
	good, err := read()
	if err != nil {
		return nil, err
	}
	var (
		mu     sync.Mutex
		logged string
	)
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		fresh, err := read()
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			good, logged = fresh, ""
		} else if err.Error() != logged {
			logged = err.Error()
			logger.Error("a certificate is broken, so the last good one stays in force", "error", err)
		}
		return good, nil
	}}, nil
}
