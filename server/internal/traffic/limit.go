package traffic

import (
	"context"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// A limit bounds the calls of one sort that run at once, and so their memory. One
// too many is refused and not queued: its caller can try another replica.
type limit struct {
	calls   string
	running chan struct{} // a value for each call
}

func newLimit(calls string, most int) *limit { return &limit{calls, make(chan struct{}, most)} }

func (l *limit) enter() error {
	select {
	case l.running <- struct{}{}:
		return nil
	default:
		return failure.Because(berthv1.ErrorReason_ERROR_REASON_BUSY, "the server is at its limit of %d %s at once: try again", cap(l.running), l.calls)
	}
}

func (l *limit) leave() { <-l.running }

func (l *limit) run(ctx context.Context, handle func(context.Context) error) error {
	if err := l.enter(); err != nil {
		return err
	}
	defer l.leave()
	return handle(ctx)
}
