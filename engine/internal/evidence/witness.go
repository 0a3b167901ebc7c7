package evidence

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// witness speaks for one pod of a workload.
type witness struct {
	*Book
	source manifest.Key
	// model is the workload's own lesson or else the one that it borrows, or nil.
	model *lesson
	// alike says that it is its own, and that the pod has the same posture.
	alike bool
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
	if len(w.ceiling) > 0 {
		*pod = *pod.DeepCopy()
	}
	for _, ceiling := range w.ceiling {
		if c := containerOf(pod, ceiling.Container); c != nil && cluster.AmountsOf(c.Resources.Requests).Of(ceiling.Most.Name) > ceiling.Most.Value {
			setAmount(c, false, ceiling.Most.Name, *ceiling.Most.Quantity())
		}
	}
	return injected, func(admit.Hook) bool { return sure }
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
	if own == nil && len(hooks) == 0 && !w.hasUnlistedMutator(pod) {
		return nil, false
	}
	if own != nil {
		pod = own.withoutGains(pod)
	}
	if w.model = own; own != nil && w.s.Count("ValidatingWebhookConfiguration") > 0 {
		w.alike = posture(own.sent) == posture(pod)
	}
	asked := signature(pod, hooks)
	if own != nil && signature(own.sent, own.hooks) == asked && own.current() {
		return own, true
	}
	if own == nil || len(hooks) > 0 {
		if borrowed := w.borrowed(neighbourhood{pod.Namespace, asked}); borrowed != nil {
			w.model = cmp.Or(own, borrowed)
			return borrowed, true
		}
	}
	if own != nil && hookNames(own.hooks) == hookNames(hooks) {
		return own, false
	}
	return nil, false
}

// withoutGains returns a pod without the labels that the lesson's has beyond its template's.
// A replacement inherits those from the pod that it replaces, and its controller sends none.
func (l *lesson) withoutGains(pod *corev1.Pod) *corev1.Pod {
	bare := *pod
	bare.Labels = maps.Clone(pod.Labels)
	maps.DeleteFunc(bare.Labels, func(key, _ string) bool {
		_, written := l.written.Labels[key]
		_, live := l.live.Labels[key]
		return live && !written
	})
	return &bare
}

// hasUnlistedMutator reports whether a pod or its namespace asks for a well-known mutator,
// in an inventory that was saved without webhooks.
func (w *witness) hasUnlistedMutator(pod *corev1.Pod) bool {
	if w.s.Count("MutatingWebhookConfiguration") > 0 {
		return false
	}
	namespace := cluster.Get[*corev1.Namespace](w.s, "", pod.Namespace)
	return len(requestsTo(&pod.ObjectMeta)) > 0 ||
		namespace != nil && (namespace.Labels["istio-injection"] == "enabled" || len(requestsTo(&namespace.ObjectMeta)) > 0)
}

// current reports whether each hook that would see the lesson's pod today did see it.
func (l *lesson) current() bool {
	return !slices.ContainsFunc(l.hooks, func(hook admit.Hook) bool { return !l.saw(hook) || passedOver(hook, l.live) })
}

func (l *lesson) saw(hook admit.Hook) bool {
	return l.live.CreationTimestamp.IsZero() || !l.live.CreationTimestamp.Before(&hook.Since)
}

// Passes asks more of a policy than of a webhook, as that is known to read what a posture leaves out.
func (w *witness) Passes(hook admit.Hook, sent *corev1.Pod) bool {
	if w.model == nil || !w.model.saw(hook) {
		return false
	}
	if hook.Doubt.Empty() {
		return w.alike
	}
	was := w.model.written
	sent = w.model.withoutGains(sent)
	return maps.Equal(was.Labels, sent.Labels) && maps.Equal(was.Annotations, sent.Annotations) && equality.Semantic.DeepEqual(was.Spec, sent.Spec)
}

func (w *witness) Model() (unaided, live *corev1.Pod) {
	if w.model == nil {
		return nil, nil
	}
	return w.model.sent, w.model.live
}
