package server

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/store"
)

// refusal is an error that is the caller's to see.
type refusal struct {
	code codes.Code
	error
}

func (r refusal) Unwrap() error { return r.error }

func refuse(code codes.Code, format string, args ...any) error {
	return refusal{code, fmt.Errorf(format, args...)}
}

// invalid blames the request for an error, unless classify knows better.
func invalid(err error) error { return refusal{codes.InvalidArgument, err} }

var errStopping = refuse(codes.Unavailable, "the server is stopping")

// recovering turns a panic into an error. Whatever panicked had only a fork of
// its own to spoil, so other calls can go on.
func recovering(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// classify gives an error its status, for both transports, since each library
// turns the other's errors into Unknown. What it does not recognise is logged,
// and the caller learns only that it happened.
func (s *Server) classify(method string, err error) (codes.Code, string) {
	var (
		refused     refusal
		fromConnect *connect.Error
		code        codes.Code
	)
	fromGRPC, isStatus := status.FromError(err)
	switch {
	case errors.Is(err, context.Canceled):
		code = codes.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		code = codes.DeadlineExceeded
	case errors.Is(err, engine.ErrNotFound):
		code = codes.NotFound
	case errors.Is(err, engine.ErrLimit):
		code = codes.ResourceExhausted
	case errors.Is(err, engine.ErrUnread):
		code = codes.FailedPrecondition
	case errors.Is(err, engine.ErrHeld):
		code = codes.InvalidArgument
	case errors.Is(err, store.ErrNoHistory):
		code = codes.OutOfRange
	case errors.Is(err, store.ErrFull):
		code = codes.ResourceExhausted
		s.logger.Error("a write failed", "error", err)
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrUncertain):
		code, err = codes.Unavailable, fmt.Errorf("the server is a replica, and %w", err)
	case errors.Is(err, store.ErrDamaged):
		code = codes.DataLoss
	case errors.As(err, &refused):
		code = refused.code
	case errors.As(err, &fromConnect): // a stream broke
		return codes.Code(fromConnect.Code()), fromConnect.Message()
	case isStatus:
		return fromGRPC.Code(), fromGRPC.Message()
	default:
		s.logger.Error("call failed", "method", method, "error", err)
		return codes.Internal, "internal error: the server's log has the cause"
	}
	return code, validText(err.Error())
}
