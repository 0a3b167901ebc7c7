package failure

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/store"
)

// Status gives an error its status, for both transports, since each library
// turns the other's errors into Unknown. What it does not recognise is logged,
// and the caller learns only that it happened.
func Status(logger *slog.Logger, method string, err error) (codes.Code, string) {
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
		logger.Error("a write failed", "error", err)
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
		logger.Error("call failed", "method", method, "error", err)
		return codes.Internal, "internal error: the server's log has the cause"
	}
	return code, ValidText(err.Error())
}

// ValidText mends the words of an error from outside, as protobuf refuses a string that is not UTF-8.
func ValidText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
