package engine

import (
	"context"

	"github.com/berthproject/berth/engine/internal/pace"
)

// WithYield returns a context under which a question calls yield between any two
// steps of its work, from any of its goroutines. yield may block, to let other work
// run. An error from it ends the question, as the context's own does.
func WithYield(ctx context.Context, yield func() error) context.Context { return pace.With(ctx, yield) }

// Paced returns the snapshot with a function that work on it calls, from any goroutine, before
// it grows: with about how many bytes that stage will then hold. step may block, and an error
// from it ends the work. That holds for every snapshot made from this one. Nil means none.
func (s *Snapshot) Paced(step func(bytes int) error) *Snapshot {
	paced := *s
	paced.state.Pace = step
	return &paced
}
