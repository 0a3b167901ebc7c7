package live

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// The pulse tells a cluster at rest from a control plane that is behind. In one beat, a
// pod is deleted, its ReplicaSet makes another, the scheduler finds no node for it, and the
// cache shows that. The pod has the lowest priority, so all that was queued before it has
// been tried too. On a busy machine the pulse slows, and every wait with it.
const pulseSite scenario.Site = "pulse"

func pulseObjects() []runtime.Object {
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "lowest"}, Value: -1, PreemptionPolicy: new(corev1.PreemptNever)}
	return []runtime.Object{
		class, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(pulseSite)}},
		pulseSite.Idle(class.Name),
	}
}

func (s *Stage) keepPulse(ctx context.Context) {
	var last types.UID
	for pause(ctx, 3*pollInterval) == nil {
		for _, pod := range s.look(pulseSite).Pods {
			if pod.UID == last || condition(pod, corev1.PodScheduled) == nil {
				continue
			}
			// If this fails, the next turn tries again.
			if s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}) == nil {
				last = pod.UID
				s.beats.Add(1)
			}
		}
	}
}

// wholeBeat is how far the count must rise for a beat to have begun and ended.
const wholeBeat = 2

// awaitBeats returns when the control plane has caught up with all that was done before.
func (s *Stage) awaitBeats(ctx context.Context) error {
	deadline := time.Now().Add(patience)
	for goal := s.beats.Load() + wholeBeat; s.beats.Load() < goal; {
		if time.Now().After(deadline) {
			return errors.Join(errors.New("the control plane has no pulse"), s.plane.Check())
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
