package transport

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"time"

	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/traffic"
)

func (p *Ports) newHTTPServer() *http.Server {
	mux := http.NewServeMux()
	options := connectOptions(p.Dispatcher)
	for _, m := range p.Methods {
		if m.Handler.connect != nil {
			mux.Handle(m.Name, p.exchanging(m.Handler.connect(m.Name, options...)))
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
		Handler: p.Origins.Protect(mux, p.Dispatcher.Guard == nil), Protocols: &protocols, ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout: 5 * time.Minute, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		ErrorLog: slog.NewLogLogger(p.Dispatcher.Logger.Handler(), slog.LevelWarn),
	}
}

// An exchange is a call to the HTTP port, with what Connect does not pass on. It stands in
// for the request's body, and charges for that as it is read.
type exchange struct {
	patientBody
	connection *tls.ConnectionState
	logger     *slog.Logger

	admitted   context.Context // nil until it is
	compressed bool
	inflated   int // the most that a message so far can have come to
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func httpConnection(ctx context.Context) *tls.ConnectionState { return exchangeOf(ctx).connection }

func (p *Ports) exchanging(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		e := &exchange{patientBody: patientBody{r.Body, control, p.Patience.Receive}, connection: r.TLS, logger: p.Dispatcher.Logger}
		defer func() {
			if e.admitted != nil {
				traffic.Close(e.admitted)
			}
		}()
		r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, e))
		r.Body = e
		next.ServeHTTP(patientWriter{w, control, p.Patience.Send}, r)
	})
}

// gzipRatio is the most by which gzip can shrink anything.
const gzipRatio = 1032

func (e *exchange) Read(into []byte) (int, error) {
	n, err := e.patientBody.Read(into)
	if e.admitted == nil {
		return n, err
	}
	growth := 1
	if e.compressed {
		growth = gzipRatio
	}
	e.inflated = min(e.inflated+n*growth, maxMessageBytes)
	// Connect's buffer doubles, and is then copied.
	if refusal := traffic.Need(e.admitted, 3*e.inflated); refusal != nil {
		return 0, connectError(failure.Status(e.logger, "", refusal).Err())
	}
	return n, err
}
