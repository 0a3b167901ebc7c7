// Package connection gives every program the same flags for reaching a server.
package connection

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/berthproject/berth/clients/berth"
)

// Flags say where a server is, and how to reach it.
type Flags struct {
	// Server is the value of --server, which is empty if it was not given.
	Server string

	tls, insecure            bool
	ca, cert, key, tokenFile string
}

// Register adds the flags to a set. There is none for a token's value, which other
// users could read in the list of processes.
func (f *Flags) Register(set *pflag.FlagSet) {
	set.StringVar(&f.Server, "server", "", "ask the Berth server at `HOST:PORT` (default $BERTH_SERVER, else "+berth.DefaultAddress+")")
	set.BoolVar(&f.tls, "server-tls", false, "reach the server over TLS; --server-ca and --client-cert imply it")
	set.StringVar(&f.ca, "server-ca", "", "trust the authorities in `FILE`, and not the system's")
	set.StringVar(&f.cert, "client-cert", "", "show the server the certificate in `FILE`")
	set.StringVar(&f.key, "client-key", "", "the `FILE` with that certificate's key")
	set.StringVar(&f.tokenFile, "token-file", "", "send the server the bearer token in `FILE` (default: the token in $BERTH_TOKEN)")
	set.BoolVar(&f.insecure, "insecure", false, "let the token go beyond loopback without TLS")
}

// Address returns the server that Dial reaches.
func (f *Flags) Address() string {
	return cmp.Or(f.Server, os.Getenv("BERTH_SERVER"), berth.DefaultAddress)
}

// Dial returns a client as the flags say, with any further options.
func (f *Flags) Dial(options ...berth.Option) (*berth.Client, error) {
	if (f.cert == "") != (f.key == "") {
		return nil, errors.New("--client-cert and --client-key go together")
	}
	if f.tls || f.ca != "" {
		options = append(options, berth.WithTLS(f.ca))
	}
	if f.cert != "" {
		options = append(options, berth.WithClientCertificate(f.cert, f.key))
	}
	if f.insecure {
		options = append(options, berth.WithInsecureToken())
	}
	if f.tokenFile != "" {
		options = append(options, berth.WithTokenFile(f.tokenFile))
	} else if token := os.Getenv("BERTH_TOKEN"); token != "" {
		options = append(options, berth.WithToken(token))
	}
	return berth.Dial(f.Address(), options...)
}
