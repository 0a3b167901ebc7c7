package evidence

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// witness speaks for one pod of a workload.
type witness struct {
	*Book
	source manifest.Key
	// like is the workload's own lesson, if the pod has the same posture.
	like *lesson
}

// For returns a witness for one new pod of a workload, or nil.
func (b *Book) For(source manifest.Key) admit.Witness {
	if b == nil {
		return nil
	}
	return &witness{Book: b, source: source}
}

func (w *witness) Mutate(pod *corev1.Pod, hooks []admit.Hook) (injected []admit.Injection, settles func(admit.Hook) bool) {
	l, sure := w.lessonFor(pod, hooks)
	if l != nil {
		var unsuited bool
		injected, unsuited = l.apply(pod)
		sure = sure && l.agreed && !unsuited
	}
	for c := range manifest.Containers(&pod.Spec) {
		for _, name := range extendedRequests(c) {
			if general := w.following(name); general != nil {
				more, _ := general.apply(pod)
				injected = append(injected, more...)
			}
		}
	}
	for _, ceiling := range w.ceiling {
		if c := containerOf(pod, ceiling.Container); c != nil && cluster.AmountsOf(c.Resources.Requests).Of(ceiling.Most.Name) > ceiling.Most.Value {
			setAmount(c, false, ceiling.Most.Name, *ceiling.Most.Quantity())
		}
	}
	return injected, func(hook admit.Hook) bool { return sure && l.saw(hook) && !passedOver(hook, l.live) }
}

func extendedRequests(c *corev1.Container) (names []corev1.ResourceName) {
	for name := range c.Resources.Requests {
		if cluster.IsExtended(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// lessonFor returns the best that there is, or nil, and whether it is of pods that are
// treated like this one.
func (w *witness) lessonFor(pod *corev1.Pod, hooks []admit.Hook) (l *lesson, alike bool) {
	var own *lesson
	if w.source.Kind != manifest.Pod {
		own = w.of(w.source)
	}
	if own == nil && len(hooks) == 0 {
		return nil, false
	}
	if own != nil && w.s.Count("ValidatingWebhookConfiguration") > 0 && posture(own.sent) == posture(pod) {
		w.like = own
	}
	asked := signature(pod, hooks)
	if own != nil && signature(own.sent, own.hooks) == asked && !slices.ContainsFunc(hooks, func(hook admit.Hook) bool { return passedOver(hook, own.live) }) {
		return own, true
	}
	if borrowed := w.borrowed(neighbourhood{pod.Namespace, asked}); borrowed != nil && len(hooks) > 0 {
		return borrowed, true
	}
	if own != nil && hookNames(own.hooks) == hookNames(hooks) {
		return own, false
	}
	return nil, false
}

func (l *lesson) saw(hook admit.Hook) bool {
	return l.live.CreationTimestamp.IsZero() || !l.live.CreationTimestamp.Before(&hook.Since)
}

func (w *witness) Passes(hook admit.Hook) bool { return w.like != nil && w.like.saw(hook) }
