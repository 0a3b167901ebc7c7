package parity

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/test/internal/peer"
)

// Recording is a case, and what one version of kube-scheduler made of each pod in it.
type Recording struct {
	Case     *Case
	Verdicts []*peer.Verdict
}

// Replay is Play with no scheduler. In a batch, each verdict follows from the nodes that
// Berth chose when it was recorded.
func (r *Recording) Replay(ctx context.Context, version string) error {
	_, schedulers, err := readProfile(r.Case.Profile)
	if err != nil {
		return err
	}
	g := &game{pair: &pair{&tape{r.Verdicts}, schedulers}, snapshot: &engine.Snapshot{}, tally: &Tally{}}
	return g.play(ctx, r.Case, version)
}

// tape gives its verdicts in order, whatever it is told.
type tape struct{ verdicts []*peer.Verdict }

func (t *tape) Judge(*corev1.Pod) (next *peer.Verdict, err error) {
	if len(t.verdicts) == 0 {
		return nil, errors.New("the recording has no more verdicts")
	}
	next, t.verdicts = t.verdicts[0], t.verdicts[1:]
	return next, nil
}

func (*tape) Trial(try func() error) error              { return try() }
func (*tape) Put(peer.Object) error                     { return nil }
func (*tape) Delete(string) error                       { return nil }
func (*tape) Clear() error                              { return nil }
func (*tape) Assume(*corev1.Pod, string) error          { return nil }
func (*tape) Evict(*corev1.Pod, string, []string) error { return nil }
func (*tape) Close()                                    {}
