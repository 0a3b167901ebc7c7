package engine

import (
	"context"

	"github.com/berthproject/berth/engine/internal/pace"
)

// WithYield returns a context under which a question calls yield between any two
// steps of its work, from any of its goroutines. yield may block, to let other work
// run. An error from it ends the question, as the context's own does.
func WithYield(ctx context.Context, yield func() error) context.Context { return pace.With(ctx, yield) }
