package operating

import (
	"crypto/tls"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/internal/secrets"
)

type etcdFlags struct {
	host.Etcd
	ca, cert, key, passwordFile string
}

func (f *etcdFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.Endpoints, "etcd-endpoints", nil, "be one of several replicas, which share their revisions through etcd at `HOST:PORT,...`")
	flags.StringVar(&f.Prefix, "etcd-prefix", "", "keep the group's keys under `PREFIX` (default \"/berth\")")
	flags.StringVar(&f.ca, "etcd-ca", "", "reach etcd over TLS, and trust the authorities in `FILE`")
	flags.StringVar(&f.cert, "etcd-cert", "", "reach etcd over TLS, and show it the certificate in `FILE`")
	flags.StringVar(&f.key, "etcd-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&f.User, "etcd-user", "", "sign in to etcd as `NAME`")
	flags.StringVar(&f.passwordFile, "etcd-password-file", "", "the `FILE` with that user's password")
}

// read returns nil for a single server.
func (f *etcdFlags) read() (_ *host.Etcd, err error) {
	switch {
	case len(f.Endpoints) == 0 && f.Prefix+f.ca+f.cert+f.key+f.User+f.passwordFile != "":
		return nil, errors.New("the other --etcd flags need --etcd-endpoints")
	case len(f.Endpoints) == 0:
		return nil, nil
	case (f.cert == "") != (f.key == ""):
		return nil, errors.New("--etcd-cert and --etcd-key go together")
	case (f.User == "") != (f.passwordFile == ""):
		return nil, errors.New("--etcd-user and --etcd-password-file go together")
	case f.ca+f.cert != "":
		f.TLS = new(tls.Config)
	}
	if f.passwordFile != "" {
		text, err := secrets.Read(f.passwordFile)
		if err != nil {
			return nil, err
		}
		f.Password = strings.TrimRight(string(text), "\r\n")
	}
	if f.ca != "" {
		f.TLS.RootCAs, err = secrets.Authorities(f.ca)
		if err != nil {
			return nil, err
		}
	}
	if f.cert != "" {
		f.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return secrets.KeyPair(f.cert, f.key) }
		_, err = secrets.KeyPair(f.cert, f.key)
	}
	return &f.Etcd, err
}
