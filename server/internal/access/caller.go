package access

import (
	"context"
	"crypto/tls"
	"errors"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// Caller is who makes a call. Without access control it is nil, and has every right.
type Caller struct {
	*User
	guard *Guard

	// Unchecked has the rights of a method that is open to callers who have them only in
	// some namespaces. Its handler must check them, as it alone can tell the namespaces.
	// It is nil if the right was checked before the request was read.
	Unchecked []Right
}

type callerKey struct{}

// WithCaller returns a context in which CallerOf finds a caller.
func WithCaller(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns nil for a call that access control does not apply to.
func CallerOf(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}

// Caller is Identify for a call: its error is one that the caller may be shown.
func (g *Guard) Caller(ctx context.Context, authorization string, connection *tls.ConnectionState) (*Caller, error) {
	user, err := g.Identify(ctx, authorization, connection)
	if err != nil {
		return nil, withCode(err)
	}
	return &Caller{User: user, guard: g}, nil
}

func withCode(err error) error {
	switch {
	case errors.Is(err, ErrUnknown):
		return failure.Refuse(codes.Unauthenticated, "%w", err)
	case errors.Is(err, ErrNoReview):
		return failure.Because(berthv1.ErrorReason_ERROR_REASON_NO_REVIEW, "%w", err)
	}
	return err
}

// Has reports whether the caller has one of some rights in a namespace or, if that is
// empty, in all. It may ask the cluster, so the writer must not call it.
func (c *Caller) Has(ctx context.Context, namespace string, oneOf ...Right) (bool, error) {
	if c == nil {
		return true, nil
	}
	var errReview error // a later right may need no review
	for _, right := range oneOf {
		allowed, err := c.guard.Allows(ctx, c.User, right, namespace)
		if allowed {
			return true, nil
		}
		if err != nil {
			errReview = withCode(err)
		}
	}
	return false, errReview
}

// IsConfined reports whether the caller may use the method only in some namespaces, if
// in any. A review that fails counts as a no, and fails again for each namespace.
func (c *Caller) IsConfined(ctx context.Context) bool {
	if c == nil || c.Unchecked == nil {
		return false
	}
	everywhere, _ := c.Has(ctx, "", c.Unchecked...)
	return !everywhere
}

// Require is Has as an error, which names the first right.
func (c *Caller) Require(ctx context.Context, namespace string, oneOf ...Right) error {
	allowed, err := c.Has(ctx, namespace, oneOf...)
	if allowed || err != nil {
		return err
	}
	if namespace != "" {
		return failure.Refuse(codes.PermissionDenied, "%s lacks the right %q in namespace %.63s", c.Name, oneOf[0], namespace)
	}
	return c.Lacks(oneOf[0], "this")
}

// Lacks returns the error for a caller without the cluster-wide right that something needs.
func (c *Caller) Lacks(right Right, what string) error {
	return failure.Refuse(codes.PermissionDenied, "%s lacks the cluster-wide right %q, which %s needs", c.Name, right, what)
}

// Actor returns the name for the history, which is the request's word only without access control.
func (c *Caller) Actor(claimed string) string {
	if c == nil {
		return claimed
	}
	return c.Name
}
