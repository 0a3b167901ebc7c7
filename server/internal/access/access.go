// Package access says who a caller is, and whether they have a right. It never
// sees the inventory, which callers can write.
package access

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berthproject/berth/engine"
)

// Config says how callers are known, and what gives them rights.
type Config struct {
	TokenFile, PolicyFile     string // may be empty
	TokenReview, AccessReview bool
	// Audience is what a reviewed token must be meant for. Empty means the API server.
	Audience string
	// Cluster does the reviews.
	Cluster *rest.Config
	Logger  *slog.Logger
}

// Guard is safe for concurrent use.
type Guard struct {
	config  Config
	tokens  *watched[tokens] // nil if there is no such file
	policy  *watched[policy] // likewise
	reviews *reviews
}

// User is a known caller.
type User struct {
	Name   string
	UID    string
	Groups []string
	Extra  map[string][]string
}

var (
	// ErrUnknown is the error for a caller who has not shown who they are.
	ErrUnknown = errors.New("the caller is not known")
	// ErrNoReview is the error for a review that the cluster did not answer. Its cause is logged.
	ErrNoReview = errors.New("the server could not ask its cluster about the caller")
)

// New reads the files. Follow keeps them fresh.
func New(config Config) (g *Guard, err error) {
	g = &Guard{config: config}
	g.tokens, err = watch(config.TokenFile, readTokens)
	if err != nil {
		return nil, err
	}
	g.policy, err = watch(config.PolicyFile, readPolicy)
	if err != nil {
		return nil, err
	}
	if config.TokenReview || config.AccessReview {
		g.reviews, err = newReviews(config)
	}
	return g, err
}

// Follow reads the files again as they change, until ctx ends. It polls, as a mounted
// Secret changes by a link above the file, of which a watch on the file hears nothing.
func (g *Guard) Follow(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			g.reload()
		case <-ctx.Done():
			return
		}
	}
}

func (g *Guard) reload() {
	g.tokens.reload(g.config.Logger)
	g.policy.reload(g.config.Logger)
}

// Identify goes by an Authorization header or, if that is empty, by the certificate of
// a connection, which is nil for plaintext.
func (g *Guard) Identify(ctx context.Context, authorization string, connection *tls.ConnectionState) (*User, error) {
	if authorization == "" {
		return certified(connection)
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, fmt.Errorf("%w: the Authorization header is not a bearer token", ErrUnknown)
	}
	var (
		user *User
		err  error
	)
	if g.tokens != nil {
		user = g.tokens.get().find(token)
	}
	if user == nil && g.config.TokenReview {
		user, err = g.reviews.identify(ctx, token)
	}
	if user == nil && err == nil {
		err = fmt.Errorf("%w: the token is not accepted", ErrUnknown)
	}
	return user, err
}

func certified(connection *tls.ConnectionState) (*User, error) {
	if connection == nil || len(connection.VerifiedChains) == 0 {
		return nil, fmt.Errorf("%w: give a token or a client certificate", ErrUnknown)
	}
	leaf := connection.VerifiedChains[0][0]
	switch {
	case time.Now().After(leaf.NotAfter): // a connection can outlive it
		return nil, fmt.Errorf("%w: the certificate has expired", ErrUnknown)
	case leaf.Subject.CommonName == "":
		return nil, fmt.Errorf("%w: the certificate has no common name", ErrUnknown)
	default:
		return &User{Name: leaf.Subject.CommonName, Groups: authenticated(leaf.Subject.Organization)}, nil
	}
}

func authenticated(groups []string) []string {
	const everyone = "system:authenticated"
	if slices.Contains(groups, everyone) {
		return groups
	}
	return append(slices.Clip(groups), everyone)
}

// Allows reports whether a user has a right in a namespace or, if that is empty, in all.
func (g *Guard) Allows(ctx context.Context, user *User, right Right, namespace string) (bool, error) {
	op := engine.Operation{Verb: right.verb, URL: right.url}
	if right.url == "" {
		op.APIGroup, op.Resource, op.Subresource, op.Namespace = apiGroup, right.resource, right.subresource, namespace
	}
	switch {
	case g.policy != nil && g.policy.get().allows(user, op):
		return true, nil
	case g.config.AccessReview:
		return g.reviews.allows(ctx, user, op)
	}
	return false, nil
}
