package berth

import (
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// maxRequestBytes is the most that a server takes in one message. gRPC repeats only
// what it has kept, which by default is 256 KiB.
const maxRequestBytes = 64 << 20

// retryPolicy is a gRPC service config for the methods that declare an idempotency level.
var retryPolicy = sync.OnceValue(func() string {
	var names []string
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
