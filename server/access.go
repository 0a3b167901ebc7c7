package server

import (
	"errors"

	"github.com/berthproject/berth/server/internal/access"
)

// Access turns access control on. Callers are known by the token file, by reviews, and by
// the certificates that Config.TLS verifies. Either the policy or a review gives a right.
type Access struct {
	// TokenFile is in the API server's format. It is read again as it changes.
	TokenFile string
	// TokenReview asks Config.Cluster about other tokens.
	TokenReview bool
	// Audience is what those must be meant for. Empty means the API server.
	Audience string
	// PolicyFile has roles and bindings. It is read again as it changes.
	PolicyFile string
	// AccessReview asks Config.Cluster about rights.
	AccessReview bool
}

// newGuard returns nil for a server without access control.
func newGuard(config Config) (_ *access.Guard, err error) {
	a := config.Access
	if a == nil {
		return nil, nil
	}
	guard := access.Config{
		TokenFile: a.TokenFile, TokenReview: a.TokenReview, Audience: a.Audience, PolicyFile: a.PolicyFile, AccessReview: a.AccessReview,
		Logger: config.Logger,
	}
	if a.TokenReview || a.AccessReview {
		if config.Cluster == nil {
			return nil, errors.New("reviews need a cluster to ask")
		}
		guard.Cluster, err = config.Cluster.target().RESTConfig()
		if err != nil {
			return nil, err
		}
	}
	return access.New(guard)
}
