// Package evidence learns from live pods what a cluster does to the pods that it is sent,
// beyond what Berth's own admission explains, and does the same to those that Berth invents.
package evidence

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The bounds on what is read.
const (
	newestPods = 3  // of one workload
	mostModels = 8  // workloads that a new one borrows from
	mostTried  = 64 // workloads that are looked at to find those
)

// Book is the evidence in one snapshot, worked out as it is needed. Any number of
// goroutines may use it. A nil Book knows nothing.
type Book struct {
	s       *cluster.Snapshot
	lessons *sync.Map // a *lesson, which may be nil, for each workload, neighbourhood and resource
	ceiling []Ceiling
}

// Ceiling supposes that whoever sets a container's request asks for no more than some amount.
type Ceiling struct {
	Container string
	Most      cluster.Amount
}

// In returns the evidence in a snapshot.
func In(s *cluster.Snapshot) *Book { return &Book{s: s, lessons: new(sync.Map)} }

// Supposing returns the same evidence, with some requests held down.
func (b *Book) Supposing(ceilings []Ceiling) *Book {
	if b == nil {
		return nil
	}
	return &Book{b.s, b.lessons, ceilings}
}

// lesson is what some live pods show.
type lesson struct {
	live    *corev1.Pod // the newest
	written *corev1.Pod // as its controller sent it
	sent    *corev1.Pod // as Berth admits that unaided
	hooks   []admit.Hook
	changes []change
	// agreed says that all the pods show the same.
	agreed bool
}

func (b *Book) remember(key any, learn func() *lesson) *lesson {
	known, ok := b.lessons.Load(key)
	if !ok {
		known, _ = b.lessons.LoadOrStore(key, learn())
	}
	return known.(*lesson)
}

// from compares one pod with its template. It returns nil if there is no telling.
func (b *Book) from(pod *cluster.Pod) *lesson {
	if pod == nil || pod.Controller.Kind == "" || !pod.Real() {
		return nil
	}
	sent := workload.AsSent(b.s, pod)
	if sent == nil {
		return nil
	}
	unaided, hooks := admit.Unaided(b.s, sent)
	if unaided == nil || len(sent.Spec.Containers) == 0 {
		return nil
	}
	live := pod.Object()
	changes, related := between(sent, unaided, live)
	if !related {
		return nil
	}
	// If the inventory has mutators and none is for this pod, whichever changed it has gone.
	if len(hooks) == 0 && b.s.Count("MutatingWebhookConfiguration") > 0 {
		changes = slices.DeleteFunc(changes, func(c change) bool { return c.sort != steering && c.sort != following })
	}
	return &lesson{live: live, written: sent, sent: unaided, hooks: hooks, changes: changes, agreed: true}
}

// of returns what a workload's newest pods show, or nil.
func (b *Book) of(source manifest.Key) *lesson {
	return b.remember(source, func() (newest *lesson) {
		pods := b.podsOf(source)
		slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Or(cmp.Compare(b.Started, a.Started), cluster.ByPath(a, b)) })
		compared := 0
		for _, pod := range pods[:min(len(pods), mostModels)] {
			l := b.from(pod)
			switch {
			case l == nil:
				continue
			case newest == nil:
				newest = l
			case l.current() && signature(l.sent, l.hooks) == signature(newest.sent, newest.hooks):
				newest.agreed = newest.agreed && sameChanges(newest, l)
				newest.changes = slices.DeleteFunc(newest.changes, func(c change) bool { return c.sort == labelling && !l.has(c) })
			}
			// Other pods could only show that it is no guide to what a hook does, or that a label is its own.
			if compared++; compared == newestPods || len(newest.changes) == 0 && !admit.HasMutators(b.s) {
				break
			}
		}
		return newest
	})
}

// podsOf falls back on finished pods, which are all that a CronJob has between its runs.
func (b *Book) podsOf(source manifest.Key) (pods []*cluster.Pod) {
	owners, anyFinished := workload.Owners(b.s, source), false
	for _, owner := range owners {
		pods = append(pods, b.s.PodsOf(owner)...)
		for _, shape := range b.s.ShapesOf(owner) {
			anyFinished = anyFinished || shape.Finished
		}
	}
	if len(pods) == 0 && anyFinished {
		for _, pod := range b.s.Ending("") {
			if slices.Contains(owners, pod.Owner()) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

func (l *lesson) has(c change) bool {
	return slices.ContainsFunc(l.changes, func(own change) bool { return own.id == c.id })
}

// sameChanges passes over labels, and over an autoscaler's figures, which are meant to move.
func sameChanges(a, b *lesson) bool {
	lacks := func(from, other *lesson) bool {
		return slices.ContainsFunc(from.changes, func(c change) bool {
			return c.sort != labelling && !other.has(c) && (c.sort != override || autoscalerOf(from.live) == "")
		})
	}
	return !lacks(a, b) && !lacks(b, a)
}

type neighbourhood struct{ namespace, signature string }

// borrowed returns what all the workloads of a namespace show that are treated like a pod, or nil.
func (b *Book) borrowed(n neighbourhood) *lesson {
	return b.remember(n, func() (common *lesson) {
		var memo workload.Memo
		seen, models := map[manifest.Key]bool{}, 0
		for _, kind := range workload.Kinds() {
			for shape := range b.s.OwnersLike(manifest.Key{Kind: kind, Namespace: n.namespace}) {
				source := memo.Above(b.s, shape.Owner(), shape.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
				if seen[source] || len(seen) == mostTried || models == mostModels {
					continue
				}
				seen[source] = true
				if l := b.of(source); l != nil && l.current() && signature(l.sent, l.hooks) == n.signature {
					common, models = common.shared(l.portable()), models+1
				}
			}
		}
		return common
	})
}

// portable returns the part of a lesson that is not about its own template.
func (l *lesson) portable() *lesson {
	p := *l
	p.changes = slices.DeleteFunc(slices.Clone(l.changes), func(c change) bool {
		p.agreed = p.agreed && (c.sort != override || autoscalerOf(l.live) != "")
		return c.sort == override || c.sort == following && c.resource != podENI || c.sort == labelling && l.names(c.value)
	})
	return &p
}

// names reports whether a value, such as that of a mesh's label for the service, is the workload's own.
func (l *lesson) names(value string) bool {
	return strings.HasPrefix(l.live.Name, value+"-") || slices.Contains(slices.Collect(maps.Values(l.written.Labels)), value)
}

// shared returns what two lessons have in common. The first may be nil.
func (l *lesson) shared(other *lesson) *lesson {
	if l == nil {
		return other
	}
	l.agreed = l.agreed && other.agreed && sameChanges(l, other)
	l.changes = slices.DeleteFunc(l.changes, func(c change) bool { return !other.has(c) })
	return l
}

// following returns a lesson in which a toleration comes with a resource, or nil.
func (b *Book) following(name corev1.ResourceName) *lesson {
	return b.remember(name, func() *lesson {
		r, users := b.s.Resource(name), map[manifest.Key]*cluster.Pod{}
		for n := range b.s.AllNodes().All() {
			for i := 0; r.Requested.Get(int(n)) > 0 && i < len(b.s.Node(n).Pods); i++ {
				pod := b.s.Node(n).Pods[i]
				if known := users[pod.Owner()]; pod.Requests.Of(name) > 0 && pod.Controller.Kind != "" && (known == nil || pod.Path < known.Path) {
					users[pod.Owner()] = pod
				}
			}
		}
		pods := slices.SortedFunc(maps.Values(users), cluster.ByPath)
		for _, pod := range pods[:min(len(pods), mostModels)] {
			if l := b.from(pod); l != nil {
				l.changes = slices.DeleteFunc(l.changes, func(c change) bool { return c.sort != following || c.resource != name })
				if len(l.changes) > 0 {
					return l
				}
			}
		}
		return nil
	})
}

// About returns what the cluster has done to one of its own pods.
func (b *Book) About(path string) []admit.Injection {
	if b == nil {
		return nil
	}
	l := b.from(b.s.Pod(path))
	if l == nil {
		return nil
	}
	injected, _ := l.apply(new(*l.sent))
	return injected
}

// apply makes the changes that suit a pod, and reports whether one that sets an amount did not. The pod's
// parts may be shared.
func (l *lesson) apply(pod *corev1.Pod) (injected []admit.Injection, unsuited bool) {
	if len(l.changes) > 0 {
		*pod = *pod.DeepCopy()
	}
	for i := range l.changes {
		c := &l.changes[i]
		if path := c.apply(pod); path != "" {
			injected = append(injected, admit.Injection{Path: path, Value: c.what, Source: sourceOf(c, l.live, l.hooks)})
		} else if c.sort == override && containerOf(pod, c.container) != nil {
			unsuited = true
		}
	}
	return injected, unsuited
}
