// Package pace lets whoever asks a long question stop it, or make it wait.
package pace

import "context"

type key struct{}

// With returns a context under which Yield calls wait.
func With(ctx context.Context, wait func() error) context.Context {
	return context.WithValue(ctx, key{}, wait)
}

// Yield is called between any two steps of long work. It may block, and returns an
// error if the work must stop.
func Yield(ctx context.Context) error {
	if wait, paced := ctx.Value(key{}).(func() error); paced {
		if err := wait(); err != nil {
			return err
		}
	}
	return ctx.Err()
}
