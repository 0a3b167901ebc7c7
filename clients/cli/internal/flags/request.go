package flags

import (
	"context"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/rpc"
)

// Part is a group of flags that has a part in requests.
type Part interface {
	fill(ctx context.Context, c *Common, request proto.Message) error
}

// Fill gives a request what the parts have for it.
func (c *Common) Fill(ctx context.Context, request proto.Message, parts ...Part) error {
	for _, part := range parts {
		if err := part.fill(ctx, c, request); err != nil {
			return err
		}
	}
	return nil
}

// Prepare fills a request, and returns the client to send it with.
func (c *Common) Prepare(ctx context.Context, request proto.Message, parts ...Part) (*rpc.Client, error) {
	if err := c.Fill(ctx, request, parts...); err != nil {
		return nil, err
	}
	return c.Source.Connect(ctx)
}

// set gives a request's field a value, unless that is zero. The API has one name for
// a field in all requests, so a shared flag finds its place in each by that name, and
// no command has to copy it. A request that lacks the field panics, as the test of
// every flag would show.
func set(request proto.Message, field string, value any) {
	if v := reflect.ValueOf(value); !v.IsZero() {
		reflect.ValueOf(request).Elem().FieldByName(field).Set(v)
	}
}
