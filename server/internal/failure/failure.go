// Package failure makes the errors that a caller may see, and gives every error its status.
package failure

import (
	"fmt"
	"runtime/debug"

	"google.golang.org/grpc/codes"
)

// refusal is an error that is the caller's to see.
type refusal struct {
	code codes.Code
	error
}

func (r refusal) Unwrap() error { return r.error }

// Refuse returns an error that the caller is shown, with a code.
func Refuse(code codes.Code, format string, args ...any) error {
	return refusal{code, fmt.Errorf(format, args...)}
}

// Invalid blames the request for an error, unless Status knows better.
func Invalid(err error) error { return refusal{codes.InvalidArgument, err} }

// ErrStopping ends the calls that a server does not wait for when it stops.
var ErrStopping = Refuse(codes.Unavailable, "the server is stopping")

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
