package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"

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

func (s *Server) openAccess(config Config) (err error) {
	s.tls = config.TLS
	if s.origins, err = access.ParseOrigins(config.Origins); err != nil || config.Access == nil {
		return err
	}
	a := config.Access
	guard := access.Config{
		TokenFile: a.TokenFile, TokenReview: a.TokenReview, Audience: a.Audience, PolicyFile: a.PolicyFile, AccessReview: a.AccessReview,
		Logger: s.logger,
	}
	if a.TokenReview || a.AccessReview {
		if config.Cluster == nil {
			return errors.New("reviews need a cluster to ask")
		}
		if guard.Cluster, err = config.Cluster.target().RESTConfig(); err != nil {
			return err
		}
	}
	s.access, err = access.New(guard)
	return err
}

// caller is who makes a call. Without access control it is nil, and has every right.
type caller struct {
	*access.User
	guard *access.Guard
	// cleared says that the method's right was checked at the door.
	cleared bool
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller {
	c, _ := ctx.Value(callerKey{}).(*caller)
	return c
}

// admit returns a context with the caller in it.
func (h *handlers) admit(ctx context.Context, c call) (context.Context, error) {
	if h.guard == nil || callerOf(ctx) != nil {
		return ctx, nil
	}
	need, declared := needs[c.method]
	switch {
	case !declared:
		return nil, refuse(codes.PermissionDenied, "no right allows %s", c.method)
	case need.open:
		return ctx, nil
	}
	who, err := h.identify(ctx, c.header("authorization"), connectionOf(ctx))
	if err == nil && need.oneOf != nil {
		who.cleared, err = true, who.need(ctx, "", need.oneOf...)
	}
	if err != nil {
		return nil, err
	}
	return context.WithValue(ctx, callerKey{}, who), nil
}

func (h *handlers) identify(ctx context.Context, authorization string, connection *tls.ConnectionState) (*caller, error) {
	user, err := h.guard.Identify(ctx, authorization, connection)
	if err != nil {
		return nil, accessError(err)
	}
	return &caller{User: user, guard: h.guard}, nil
}

func accessError(err error) error {
	switch {
	case errors.Is(err, access.ErrUnknown):
		return refusal{codes.Unauthenticated, err}
	case errors.Is(err, access.ErrNoReview):
		return refusal{codes.Unavailable, err}
	}
	return err
}

// has reports whether the caller has one of some rights in a namespace or, if that is
// empty, in all. It may ask the cluster, so the writer must not call it.
func (c *caller) has(ctx context.Context, namespace string, oneOf ...access.Right) (bool, error) {
	if c == nil {
		return true, nil
	}
	var failure error // a later right may need no review
	for _, right := range oneOf {
		allowed, err := c.guard.Allows(ctx, c.User, right, namespace)
		if allowed {
			return true, nil
		}
		if err != nil {
			failure = accessError(err)
		}
	}
	return false, failure
}

// need is has as an error, which names the first right.
func (c *caller) need(ctx context.Context, namespace string, oneOf ...access.Right) error {
	if allowed, err := c.has(ctx, namespace, oneOf...); allowed || err != nil {
		return err
	}
	if namespace != "" {
		return refuse(codes.PermissionDenied, "%s lacks the right %q in namespace %.63s", c.Name, oneOf[0], namespace)
	}
	return c.lacks(oneOf[0], "this")
}

func (c *caller) lacks(right access.Right, what string) error {
	return refuse(codes.PermissionDenied, "%s lacks the cluster-wide right %q, which %s needs", c.Name, right, what)
}

// actor returns the name for the history, which is the request's word only without access control.
func (c *caller) actor(claimed string) string {
	if c == nil {
		return claimed
	}
	return c.Name
}

// guarded makes an HTTP path that is no RPC need the right to get it, as a non-resource URL.
func (h *handlers) guarded(next http.Handler) http.Handler {
	if h.guard == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := h.identify(r.Context(), r.Header.Get("Authorization"), r.TLS)
		if err == nil {
			err = who.need(r.Context(), "", access.Fetch(r.URL.Path))
		}
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		switch code, message := h.classify(r.URL.Path, err); code {
		case codes.Unauthenticated:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, message, http.StatusUnauthorized)
		case codes.PermissionDenied:
			http.Error(w, message, http.StatusForbidden)
		default:
			http.Error(w, message, http.StatusServiceUnavailable)
		}
	})
}
