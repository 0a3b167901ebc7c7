package transport

import (
	"io"
	"net/http"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/server/internal/failure"
)

// Patience is how long a call may keep its place while its caller does nothing. Zero is for ever.
type Patience struct {
	Send    time.Duration // for the caller to take the next part of an answer
	Receive time.Duration // for the next part of a request, which may come from a slow pipe
}

// UsualPatience is for callers who share a server.
var UsualPatience = Patience{Send: 30 * time.Second, Receive: 5 * time.Minute}

// A connection that is silent for pingAfter is pinged, and closed if there is no answer in pingTimeout.
const (
	pingAfter   = 30 * time.Second
	pingTimeout = 20 * time.Second
)

// within gives up on one of a gRPC stream's operations, which have no deadline of their
// own. It is left to end with the stream, so the handler must return.
func within(limit time.Duration, what string, operation func() error) error {
	if limit == 0 {
		return operation()
	}
	done, timer := make(chan error, 1), time.NewTimer(limit)
	defer timer.Stop()
	go func() { done <- failure.Recover(operation) }()
	select {
	case err := <-done:
		return err
	case <-timer.C:
		return failure.Refuse(codes.DeadlineExceeded, "the caller %s nothing for %v, so the stream has lost its place", what, limit)
	}
}

// patientWriter gives each part of an answer a deadline. None stands between them, when
// it would end a stream that only has nothing to say.
type patientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	limit   time.Duration
}

// writeBytes is how much a caller must take in each Patience.Send.
const writeBytes = 256 << 10

func (w patientWriter) Write(data []byte) (written int, err error) {
	if len(data) == 0 {
		return w.ResponseWriter.Write(data)
	}
	for part := range slices.Chunk(data, writeBytes) {
		n, err := by(w.limit, w.control.SetWriteDeadline, w.ResponseWriter.Write, part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w patientWriter) Flush() {
	_, _ = by(w.limit, w.control.SetWriteDeadline, func([]byte) (int, error) { return 0, w.control.Flush() }, nil) // the next write fails too
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// patientBody does the same for a request.
type patientBody struct {
	io.ReadCloser
	control *http.ResponseController
	limit   time.Duration
}

func (b patientBody) Read(into []byte) (int, error) {
	return by(b.limit, b.control.SetReadDeadline, b.ReadCloser.Read, into)
}

// by leaves a deadline that has passed in place, so that nothing more is waited for.
func by(limit time.Duration, setDeadline func(time.Time) error, move func([]byte) (int, error), data []byte) (int, error) {
	if limit == 0 {
		return move(data)
	}
	deadline := time.Now().Add(limit)
	_ = setDeadline(deadline) // it fails only if move will
	n, err := move(data)
	if err == nil || time.Now().Before(deadline) {
		_ = setDeadline(time.Time{})
	}
	return n, err
}
