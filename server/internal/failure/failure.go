// Package failure makes the errors that a caller may see, and gives every error its status.
package failure

import (
	"fmt"
	"runtime/debug"
	"time"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// refusal is an error that is the caller's to see.
type refusal struct {
	code   codes.Code
	reason berthv1.ErrorReason
	retry  time.Duration // zero if there is no telling
	error
}

func (r refusal) Unwrap() error { return r.error }

// Refuse returns an error that the caller is shown, with a code.
func Refuse(code codes.Code, format string, args ...any) error {
	return refusal{code: code, error: fmt.Errorf(format, args...)}
}

// Because returns an error that the caller is shown, with a reason that a program can go by.
func Because(reason berthv1.ErrorReason, format string, args ...any) error {
	return refusal{code: reasonCodes[reason], reason: reason, error: fmt.Errorf(format, args...)}
}

// Busy returns the error for a call that may succeed after a while.
func Busy(retry time.Duration, format string, args ...any) error {
	return refusal{codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_BUSY, retry, fmt.Errorf("%s: try again in %v", fmt.Sprintf(format, args...), retry)}
}

var reasonCodes = map[berthv1.ErrorReason]codes.Code{
	berthv1.ErrorReason_ERROR_REASON_STOPPING:        codes.Unavailable,
	berthv1.ErrorReason_ERROR_REASON_NOT_READY:       codes.Unavailable,
	berthv1.ErrorReason_ERROR_REASON_REPLICA_CUT_OFF: codes.Unavailable,
	berthv1.ErrorReason_ERROR_REASON_WRITE_UNCERTAIN: codes.Unavailable,
	berthv1.ErrorReason_ERROR_REASON_NO_REVIEW:       codes.Unavailable,
	berthv1.ErrorReason_ERROR_REASON_BUSY:            codes.ResourceExhausted,
	berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT:      codes.ResourceExhausted,
	berthv1.ErrorReason_ERROR_REASON_STORE_FULL:      codes.ResourceExhausted,
}

type reworded struct {
	error
	text string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.error }

// Reworded returns an error that has another's status, and its own text.
func Reworded(err error, text string) error { return reworded{err, text} }

// Invalid blames the request for an error in reading it, unless Status knows better.
// The engine says for itself which of a question's errors are the caller's.
func Invalid(err error) error { return refusal{code: codes.InvalidArgument, error: err} }

// ErrStopping ends the calls that a server does not wait for when it stops.
var ErrStopping = Because(berthv1.ErrorReason_ERROR_REASON_STOPPING, "the server is stopping")

// Recover turns a panic into an error. Whatever panicked had only a fork of
// its own to spoil, so other calls can go on.
func Recover(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}
