package failure

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

// Status gives an error its status, for both transports, since each library
// turns the other's errors into Unknown. What it does not recognise is logged,
// and the caller learns only that it happened.
func Status(logger *slog.Logger, method string, err error) *status.Status {
	var (
		refused     refusal
		fromConnect *connect.Error
		code        codes.Code
		reason      berthv1.ErrorReason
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
		reason = berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT
	case errors.Is(err, engine.ErrUnread):
		code = codes.FailedPrecondition
	case errors.Is(err, engine.ErrInvalid):
		code = codes.InvalidArgument
	case errors.Is(err, store.ErrNoHistory):
		code = codes.OutOfRange
	case errors.Is(err, store.ErrFull):
		reason = berthv1.ErrorReason_ERROR_REASON_STORE_FULL
		logger.Error("a write failed", "error", err)
	case errors.Is(err, store.ErrUncertain):
		reason, err = berthv1.ErrorReason_ERROR_REASON_WRITE_UNCERTAIN, fmt.Errorf("the server is a replica, and %w", err)
	case errors.Is(err, store.ErrUnavailable):
		reason, err = berthv1.ErrorReason_ERROR_REASON_REPLICA_CUT_OFF, fmt.Errorf("the server is a replica, and %w", err)
	case errors.Is(err, store.ErrDamaged):
		code = codes.DataLoss
	case errors.As(err, &refused):
		code, reason = refused.code, refused.reason
	case errors.As(err, &fromConnect): // a stream broke
		return status.New(codes.Code(fromConnect.Code()), fromConnect.Message())
	case isStatus:
		return fromGRPC
	default:
		logger.Error("call failed", "method", method, "error", err)
		return status.New(codes.Internal, "internal error: the server's log has the cause")
	}
	if reason == 0 {
		return status.New(code, ValidText(err.Error()))
	}
	s, _ := status.New(reasonCodes[reason], ValidText(err.Error())).WithDetails(&errdetails.ErrorInfo{Domain: "berth", Reason: reason.String()}) // only OK takes none
	if refused.retry > 0 {
		s, _ = s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(refused.retry)})
	}
	return s
}

// ValidText mends the words of an error from outside, as protobuf refuses a string that is not UTF-8.
func ValidText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
