package berth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// maxRequestBytes is the most that a server takes in one message. gRPC repeats only
// what it has kept, which by default is 256 KiB.
const maxRequestBytes = 64 << 20

// retryPolicy is a gRPC service config for the methods that declare an idempotency
// level, and for Schedule, which sendOnce looks after.
var retryPolicy = sync.OnceValue(func() string {
	names := []string{`{"service": "berth.v1.PlacementService", "method": "Schedule"}`}
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				if method.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN {
					names = append(names, fmt.Sprintf(`{"service": %q, "method": %q}`, service.FullName(), method.Name()))
				}
			}
		}
		return true
	})
	return `{"methodConfig": [{"name": [` + strings.Join(names, ", ") + `], "retryPolicy": {
		"maxAttempts": 5, "initialBackoff": "0.1s", "backoffMultiplier": 2, "maxBackoff": "1s",
		"retryableStatusCodes": ["UNAVAILABLE"]}}]}`
})

// sendOnce has gRPC keep no copy of a request that would hold more room if it came twice.
func sendOnce(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if r, ok := request.(*berthv1.ScheduleRequest); ok && r.GetReserve() != nil && r.GetReserve().GetId() == "" {
		options = append(slices.Clip(options), grpc.MaxRetryRPCBufferSize(0))
	}
	return invoke(ctx, method, request, response, conn, options...)
}
