package dispatch

import (
	"net/http"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
)

// Guarded makes an HTTP path that is no RPC need the right to get it, as a non-resource URL.
func (d *Dispatcher) Guarded(next http.Handler) http.Handler {
	if d.Guard == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := d.Guard.Caller(r.Context(), r.Header.Get("Authorization"), r.TLS)
		if err == nil {
			err = who.Require(r.Context(), "", access.Fetch(r.URL.Path))
		}
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		failed := failure.Status(d.Logger, r.URL.Path, err)
		switch message := failed.Message(); failed.Code() {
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
