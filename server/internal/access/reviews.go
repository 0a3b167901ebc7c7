package access

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"

	"github.com/berthproject/berth/engine"
)

const (
	// reviewLife is how long a revoked token or right may still work.
	reviewLife    = 10 * time.Second
	keptReviews   = 4096
	reviewTimeout = 5 * time.Second
	// reviewsPerSecond keeps a flood of strangers from becoming the API server's.
	reviewsPerSecond = 200
)

// reviews asks a cluster about callers.
type reviews struct {
	audiences []string
	tokens    *review[authenticationv1.TokenReviewStatus]
	rights    *review[authorizationv1.SubjectAccessReviewStatus]
}

func newReviews(c Config) (r *reviews, err error) {
	r = new(reviews)
	if c.Audience != "" {
		r.audiences = []string{c.Audience}
	}
	r.tokens, err = newReview[authenticationv1.TokenReviewStatus](c, "/apis/authentication.k8s.io/v1/tokenreviews")
	if err != nil {
		return nil, err
	}
	r.rights, err = newReview[authorizationv1.SubjectAccessReviewStatus](c, "/apis/authorization.k8s.io/v1/subjectaccessreviews")
	return r, err
}

// identify returns nil for a token that the cluster does not accept.
func (r *reviews) identify(ctx context.Context, token string) (*User, error) {
	status, err := r.tokens.ask(ctx, authenticationv1.TokenReviewSpec{Token: token, Audiences: r.audiences})
	if err != nil {
		return nil, err
	}
	// An authenticator that knows nothing of audiences names none.
	if !status.Authenticated || status.User.Username == "" || r.audiences != nil && !slices.Contains(status.Audiences, r.audiences[0]) {
		return nil, nil
	}
	user := &User{Name: status.User.Username, UID: status.User.UID, Groups: authenticated(status.User.Groups), Extra: map[string][]string{}}
	for key, values := range status.User.Extra {
		user.Extra[key] = values
	}
	return user, nil
}

func (r *reviews) allows(ctx context.Context, user *User, op engine.Operation) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{User: user.Name, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}}
	for key, values := range user.Extra {
		spec.Extra[key] = values
	}
	if op.URL != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: op.Verb, Path: op.URL}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: op.Verb, Group: op.APIGroup, Resource: op.Resource, Subresource: op.Subresource, Namespace: op.Namespace,
		}
	}
	answer, err := r.rights.ask(ctx, spec)
	return err == nil && answer.Allowed, err
}

// review is one sort of question, with its recent answers. Each sort has a rate and a
// cache of its own, so that strangers' tokens crowd out no known caller's rights.
type review[Status any] struct {
	client  *rest.RESTClient
	path    string
	logger  *slog.Logger
	answers *cache.LRUExpireCache // by the digest of the request, which may have a token
	asking  singleflight.Group
}

func newReview[Status any](c Config, path string) (*review[Status], error) {
	config := rest.CopyConfig(c.Cluster)
	config.NegotiatedSerializer = serializer.NewCodecFactory(runtime.NewScheme()).WithoutConversion()
	config.UserAgent, config.WarningHandlerWithContext = "berth", rest.NoWarnings{}
	config.QPS, config.Burst = reviewsPerSecond, reviewsPerSecond
	client, err := rest.UnversionedRESTClientFor(config)
	return &review[Status]{client: client, path: path, logger: c.Logger, answers: cache.NewLRUExpireCache(keptReviews)}, err
}

// ask returns an answer that others share. A failure is not remembered.
func (r *review[Status]) ask(ctx context.Context, spec any) (*Status, error) {
	request, err := json.Marshal(struct {
		Spec any `json:"spec"`
	}{spec})
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(request)
	if answer, known := r.answers.Get(key); known {
		return answer.(*Status), nil
	}
	done := r.asking.DoChan(string(key[:]), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout) // others may wait for it
		defer cancel()
		var answer struct{ Status Status }
		data, err := r.client.Post().AbsPath(r.path).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(request).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(data, &answer)
		}
		if err != nil {
			cause := err.Error()
			if status, ok := errors.AsType[*apierrors.StatusError](err); ok { // whose text may quote the request
				cause = http.StatusText(int(status.Status().Code))
			}
			r.logger.Error("a review failed", "path", r.path, "error", cause)
			return nil, ErrNoReview
		}
		r.answers.Add(key, &answer.Status, reviewLife)
		return &answer.Status, nil
	})
	select {
	case result := <-done:
		answer, _ := result.Val.(*Status)
		return answer, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
