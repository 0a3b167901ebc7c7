package transport

import (
	"bytes"
	"context"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/traffic"
)

// received is a request that has yet to be decoded. A codec has no context, and so could
// not charge for it: two bytes on the wire can make a message of a hundred.
type received struct {
	data []byte
	json bool
}

// valueBytes is what one field of a request can take once decoded, beyond its own bytes.
const valueBytes = 200

// decode refuses unknown fields in JSON. Connect's own codec drops them, so that a misspelt
// option would silently change the question.
func decode[Request any](ctx context.Context, r *received) (*Request, error) {
	request := new(Request)
	message, data, unmarshal := any(request).(proto.Message), r.data, proto.Unmarshal
	r.data = nil // the libraries keep r until the call ends
	if r.json {
		unmarshal = protojson.Unmarshal
	}
	if traffic.Budgeted(ctx) {
		var values int
		if r.json {
			values = countJSON(data)
		} else {
			values = countFields(data, message.ProtoReflect().Descriptor())
		}
		if err := traffic.Charge(ctx, len(data)+values*valueBytes); err != nil {
			return nil, err
		}
	}
	if err := unmarshal(data, message); err != nil {
		return nil, failure.Invalid(err)
	}
	return request, nil
}

// countJSON counts the commas and braces outside strings.
func countJSON(data []byte) (count int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '{'):
			count++
		}
	}
	return count
}

// countFields stops where decoding would. No request is recursive, which bounds its depth.
func countFields(data []byte, of protoreflect.MessageDescriptor) (count int) {
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		count++
		if field := of.Fields().ByNumber(number); kind == protowire.BytesType && field != nil && field.Message() != nil {
			_, _, tag := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tag:])
			count += countFields(inner, field.Message())
		}
		data = data[size:]
	}
	return count
}

// unary runs a method with one request and one response, and charges for encoding that.
func unary[Request, Response any](ctx context.Context, r *received, handle func(context.Context, *Request) (*Response, error)) (*Response, error) {
	request, err := decode[Request](ctx, r)
	if err != nil {
		return nil, err
	}
	response, err := handle(ctx, request)
	if err != nil || !traffic.Budgeted(ctx) {
		return response, err
	}
	// Parts of an answer can be shared, so nothing before this knows its size. A small one is
	// not refused, since it may tell of a write that has been made.
	size, growth := proto.Size(any(response).(proto.Message)), 3
	if r.json {
		growth = 8
	}
	if size < largeAnswerBytes {
		return response, nil
	}
	return response, traffic.Need(ctx, size*growth)
}

const largeAnswerBytes = 1 << 20

// connectCodec is one of Connect's, by name.
type connectCodec string

func (c connectCodec) Name() string { return string(c) }

func (c connectCodec) Marshal(message any) ([]byte, error) {
	if c == "proto" {
		return proto.Marshal(message.(proto.Message))
	}
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message.(proto.Message))
}

func (c connectCodec) Unmarshal(data []byte, into any) error {
	*into.(*received) = received{bytes.Clone(data), c != "proto"}
	return nil
}
