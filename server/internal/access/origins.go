package access

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Origins are the sites, besides the server's own, whose pages may call it.
type Origins []*url.URL

// ParseOrigins reads origins such as "https://portal.example".
func ParseOrigins(texts []string) (origins Origins, err error) {
	for _, text := range texts {
		plain := strings.ToLower(strings.TrimSuffix(text, "/"))
		u, err := url.Parse(plain)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || plain != u.Scheme+"://"+u.Host || strings.Contains(plain, "*") {
			return nil, fmt.Errorf("%q is not an origin, such as https://portal.example", text)
		}
		u.Host = strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]) // as browsers write it
		origins = append(origins, u)
	}
	return origins, nil
}

// What Connect-Web sends and reads, over Connect and gRPC-Web, with our own and tracing's.
const (
	allowedHeaders = "Authorization, Berth-Min-Revision, Connect-Protocol-Version, Connect-Timeout-Ms, Content-Type, " +
		"Grpc-Timeout, Traceparent, Tracestate, X-Grpc-Web, X-User-Agent"
	exposedHeaders = "Grpc-Message, Grpc-Status, Grpc-Status-Details-Bin"
)

// Protect keeps other sites' pages from a handler. CORS alone would only keep them from
// reading its answers. unguarded says that it asks callers for no proof of who they are.
func (o Origins) Protect(next http.Handler, unguarded bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		listed := slices.ContainsFunc(o, func(u *url.URL) bool { return u.String() == origin })
		w.Header().Add("Vary", "Origin")
		if listed {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Expose-Headers", exposedHeaders)
		}
		switch {
		case listed && r.Method == http.MethodOptions:
			w.Header().Set("Access-Control-Allow-Methods", http.MethodPost)
			w.Header().Set("Access-Control-Allow-Headers", allowedHeaders)
			w.Header().Set("Access-Control-Max-Age", "7200")
			w.WriteHeader(http.StatusNoContent)
		case r.Method != http.MethodPost && strings.HasPrefix(r.URL.Path, "/berth."):
			// Over plaintext, a GET that an image's address causes looks like anyone's.
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "methods take POST", http.StatusMethodNotAllowed)
		case listed, r.URL.Path == "/readyz", r.URL.Path == "/healthz":
			next.ServeHTTP(w, r)
		case isForeign(r):
			http.Error(w, "a page of another origin cannot call this server, unless --allow-origin names it", http.StatusForbidden)
		case unguarded && o.mayBeRebound(r):
			http.Error(w, "this server has no access control, and answers to this host name only if --allow-origin has it", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isForeign(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "": // browsers send it only to loopback, or over TLS
		origin := r.Header.Get("Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && host != r.Host
	}
	linkToConsole := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Mode") == "navigate"
	return !linkToConsole
}

// mayBeRebound reports whether a browser may have come by a name that someone else
// has pointed here. TLS rules that out, and a browser's POST always has an Origin.
func (o Origins) mayBeRebound(r *http.Request) bool {
	if r.TLS != nil || r.Method == http.MethodPost && r.Header.Get("Origin") == "" {
		return false
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	_, err := netip.ParseAddr(host)
	return err != nil && host != "localhost" && !slices.ContainsFunc(o, func(u *url.URL) bool { return u.Hostname() == host })
}
