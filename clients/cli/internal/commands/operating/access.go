package operating

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/pflag"

	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/internal/secrets"
)

type accessFlags struct {
	host.Access
	cert, key, clientCA string
	origins             []string
	insecure            bool
}

func (f *accessFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.cert, "tls-cert", "", "serve both ports over TLS, with the certificate in `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&f.clientCA, "auth-client-ca", "", "know callers by a certificate from the authorities in `FILE`")
	flags.StringVar(&f.TokenFile, "auth-tokens", "", "know callers by the tokens in `FILE`, a line each: token,user,uid,\"group,group\"")
	flags.BoolVar(&f.TokenReview, "auth-token-review", false, "know callers by a token of the mirrored cluster")
	flags.StringVar(&f.Audience, "auth-audience", "berth", "the `NAME` that such a token must be meant for; \"\" is the API server's")
	flags.StringVar(&f.PolicyFile, "auth-policy", "", "give rights by the roles and bindings in `FILE`")
	flags.BoolVar(&f.AccessReview, "auth-access-review", false, "give rights by the mirrored cluster's own rules")
	flags.StringArrayVar(&f.origins, "allow-origin", nil, "let pages of the origin `URL` call the HTTP port; can repeat")
	flags.BoolVar(&f.insecure, "insecure", false, "listen beyond loopback without access control, or without TLS")
}

func (f *accessFlags) identifies() bool {
	return f.clientCA != "" || f.TokenFile != "" || f.TokenReview
}

// read returns nil for no access control, and for plaintext.
func (f *accessFlags) read(cluster *host.Cluster, logger *slog.Logger) (access *host.Access, config *tls.Config, err error) {
	authorises := f.PolicyFile != "" || f.AccessReview
	switch {
	case (f.cert == "") != (f.key == ""):
		return nil, nil, errors.New("--tls-cert and --tls-key go together")
	case f.clientCA != "" && f.cert == "":
		return nil, nil, errors.New("--auth-client-ca needs --tls-cert")
	case f.identifies() && !authorises:
		return nil, nil, errors.New("nothing gives callers their rights: add --auth-policy or --auth-access-review")
	case authorises && !f.identifies():
		return nil, nil, errors.New("nothing says who callers are: add --auth-tokens, --auth-token-review or --auth-client-ca")
	case (f.TokenReview || f.AccessReview) && cluster == nil:
		return nil, nil, errors.New("reviews need a cluster: add --kubeconfig, --context or --in-cluster")
	case authorises:
		access = &f.Access
	}
	if f.cert != "" {
		config, err = secrets.ServerTLS(f.cert, f.key, f.clientCA, logger)
	}
	return access, config, err
}

// resolve returns where to listen, if that is safe. A name is judged by where it leads.
func (f *accessFlags) resolve(address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	switch {
	case err != nil, f.insecure, resolved.IP.IsLoopback():
		return resolved, err
	case !f.identifies():
		return nil, fmt.Errorf("%s is not a loopback address, and whoever reaches it could do anything: set up access control with the --auth flags, or give --insecure", address)
	case f.cert == "":
		return nil, fmt.Errorf("%s is not a loopback address, and tokens would reach it in the clear: give --tls-cert, or --insecure", address)
	}
	return resolved, nil
}
