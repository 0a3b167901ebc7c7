package transport

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"time"
)

func (p *Ports) newHTTPServer() *http.Server {
	mux := http.NewServeMux()
	options := connectOptions(p.Dispatcher)
	for _, m := range p.Methods {
		if m.Handler.connect != nil {
			mux.Handle(m.Name, p.patiently(m.Handler.connect(m.Name, options...)))
		}
	}
	mux.HandleFunc("GET /healthz", healthz)
	mux.HandleFunc("GET /readyz", p.Readiness.readyz)
	for pattern, handler := range map[string]http.Handler{"GET /metrics": p.Metrics, "GET /debug/pprof/": p.Profiles} {
		if handler != nil {
			mux.Handle(pattern, p.Dispatcher.Guarded(handler))
		}
	}
	for pattern, handler := range p.Console {
		mux.Handle(pattern, handler)
	}

	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: p.Origins.Protect(withConnection(mux), p.Dispatcher.Guard == nil), Protocols: &protocols, ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout: 5 * time.Minute, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		ErrorLog: slog.NewLogLogger(p.Dispatcher.Logger.Handler(), slog.LevelWarn),
	}
}

func (p *Ports) patiently(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		r.Body = patientBody{r.Body, control, p.Patience.Receive}
		next.ServeHTTP(patientWriter{w, control, p.Patience.Send}, r)
	})
}

// connectionKey has the TLS state of a call to the HTTP port.
type connectionKey struct{}

// withConnection keeps the caller's certificate, which Connect does not pass on.
func withConnection(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), connectionKey{}, r.TLS)))
	})
}

func httpConnection(ctx context.Context) *tls.ConnectionState {
	state, _ := ctx.Value(connectionKey{}).(*tls.ConnectionState)
	return state
}
