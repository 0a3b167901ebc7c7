package transport

import (
	"context"
	"runtime"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/server/internal/traffic"
)

// grpcCodec leaves requests to decode, and passes on what has been encoded.
type grpcCodec struct{ encoding.CodecV2 }

func (c grpcCodec) Unmarshal(data mem.BufferSlice, into any) error {
	if r, ours := into.(*received); ours {
		r.data = data.Materialize()
		return nil
	}
	return c.CodecV2.Unmarshal(data, into)
}

func (c grpcCodec) Marshal(message any) (mem.BufferSlice, error) {
	if encoded, ok := message.(mem.BufferSlice); ok {
		return encoded, nil
	}
	return c.CodecV2.Marshal(message)
}

// keptCharged encodes a large answer, which stays charged until it has been sent. grpc-go
// queues it and ends the call, however long its caller leaves it unread.
func keptCharged(ctx context.Context, response any) (any, error) {
	message := response.(proto.Message)
	if !traffic.Budgeted(ctx) || proto.Size(message) < largeAnswerBytes {
		return response, nil
	}
	data, err := proto.MarshalOptions{UseCachedSize: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	release := traffic.Keep(ctx, len(data))
	runtime.AddCleanup(&data[0], func(release func()) { release() }, release) // should a broken connection not free it
	return mem.BufferSlice{mem.NewBuffer(&data, whenFreed(release))}, nil
}

// whenFreed is the pool of one buffer.
type whenFreed func()

func (whenFreed) Get(length int) *[]byte { return new(make([]byte, length)) }
func (f whenFreed) Put(*[]byte)          { f() }
