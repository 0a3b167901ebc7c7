package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/templates"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// expansion is the making of one subject's pods.
type expansion struct {
	*expander
	Subject
	before manifest.Object // its version in the inventory, or nil
	role   *role           // whose pods are being made, if it has roles
}

// begin puts a controller in the fork, where its pods can find it.
func (e *expander) begin(subject Subject) *expansion {
	x := &expansion{expander: e, Subject: subject}
	if key := manifest.KeyOf(subject.Object); key.Kind != manifest.Pod {
		x.before = e.s.Object(key)
		e.fork.PutObject(subject.Object)
	}
	return x
}

func (e *expansion) note(text words.Text) {
	if e.role != nil && e.role.name != "" {
		text = words.Say("(%s) %s", words.Name(e.role.name), text)
	}
	e.notes = append(e.notes, words.Say("%s %s", manifest.KeyOf(e.Object), text))
}

// podName returns what the names of new pods begin with.
func (e *expansion) podName() string {
	if e.role != nil {
		return e.role.podName()
	}
	return e.Object.GetName()
}

func digest(object manifest.Object) string {
	template, _ := manifest.Template(object)
	return templates.Digest(template)
}

// earlierRevision returns the one to which a controller goes back when it is given a
// template that it has had before, or nil.
func earlierRevision(s *cluster.Snapshot, object, live manifest.Object) *appsv1.ControllerRevision {
	template, _ := manifest.Template(object)
	liveTemplate, _ := manifest.Template(live)
	wanted, key := templates.Revision(template, liveTemplate), manifest.KeyOf(object)
	for revision := range cluster.List[*appsv1.ControllerRevision](s, key.Namespace) {
		if revision.Annotations[templates.RevisionAnnotation] == wanted && cluster.ControllerOf(revision).In(key.Namespace) == key {
			return revision
		}
	}
	return nil
}

// changed reports whether the template differs from that of the inventory's pods.
func (e *expansion) changed() bool {
	return e.Edited || e.before != nil && Of(e.Object).Differs(e.before)
}

// wanted returns the number of replicas asked for.
func (e *expansion) wanted(own int32) int {
	if e.replicas != nil {
		return int(*e.replicas)
	}
	return int(own)
}

// checkCopies accounts for pods that each need their own copy of the template.
func (e *expansion) checkCopies(count, size int) error {
	e.copied += count * size
	if err := limit.CheckSize(e.copied, limit.CopyBytes, "the size of the pods of StatefulSets and indexed Jobs"); err != nil {
		return err
	}
	return e.s.Afford((len(e.names)+count)*pace.CopyBytes + e.copied*pace.CopyGrowth)
}

// newPod makes a pod from a controller's template, for an owner and with more labels.
func newPod(object manifest.Object, owner cluster.ControllerRef, labels map[string]string) *corev1.Pod {
	template, _ := manifest.Template(object)
	return podFrom(template, object.GetNamespace(), owner, labels)
}

func podFrom(template *corev1.PodTemplateSpec, namespace string, owner cluster.ControllerRef, labels map[string]string) *corev1.Pod {
	template = template.DeepCopy()
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace:       namespace,
		Labels:          template.Labels,
		Annotations:     template.Annotations,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind.Name(), Name: owner.Name, Controller: new(true)}},
	}}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
	}
	manifest.Normalize(pod)
	return pod
}

// refTo returns how a pod names an object as its controller.
func refTo(object manifest.Object) cluster.ControllerRef {
	kind := manifest.KindOf(object)
	return cluster.ControllerRef{APIVersion: kind.Resource().GroupVersion().String(), Kind: kind, Name: object.GetName()}
}

// members is the live pods that a controller has.
type members struct {
	shapes  []*cluster.Shape
	running int
	pending []*cluster.Pod
}

func (e *expansion) members(owns func(*cluster.Shape) bool) (m members) {
	live := func(shape *cluster.Shape) bool {
		return !shape.Finished && !shape.Terminating && shape.Hold == nil && owns(shape)
	}
	for _, family := range e.s.ShapesIn(e.Object.GetNamespace()) {
		for shape := range e.s.Apart(family) {
			if live(shape) {
				m.shapes = append(m.shapes, shape)
				m.running += int(e.s.Replicas(shape))
			}
		}
	}
	for path, pod := range e.s.Pending(e.Object.GetNamespace()) {
		if live(pod.Shape) && !e.names[path] {
			m.pending = append(m.pending, pod)
		}
	}
	m.running -= len(m.pending)
	return m
}

// resume returns a pending pod, to be decided as it is stored.
func (e *expansion) resume(pending *cluster.Pod) Pod {
	return e.named(pending.Name(), e.s.Object(pending.Key()).(*corev1.Pod))
}

// fill returns the pods that bring a controller up to a number of replicas. Its
// pending pods come first, unless a changed template replaces them.
func (e *expansion) fill(wanted int, m members, changed bool, template *corev1.Pod) ([]Pod, error) {
	if e.replaced != nil {
		return e.invent(e.podName(), template, 1)
	}
	e.noteRunning(m.running, wanted, changed)
	var pods []Pod
	var spare []*cluster.Pod
	for _, pending := range m.pending {
		switch {
		case changed:
			e.fork.DeletePod(pending.Path)
		case m.running+len(pods) < wanted:
			pods = append(pods, e.resume(pending))
		default:
			spare = append(spare, pending)
		}
	}
	if len(spare) > 0 { // as when a rollout has stalled
		e.note(words.Say("also has %d pending beyond the replicas wanted: ask about pod/%s to see why", len(spare), words.Word{Sort: words.PodName, Text: spare[0].Name()}))
	}
	invented, err := e.invent(e.podName(), template, wanted-m.running-len(pods))
	return append(pods, invented...), err
}

func (e *expansion) noteRunning(running, wanted int, changed bool) {
	switch {
	case running == 0 && wanted == 0:
		e.note(words.Say("wants no pods"))
	case running >= wanted:
		e.note(words.Say("has %d on nodes and wants %d: none to place", running, wanted))
	case running > 0:
		e.note(words.Say("has %d on nodes and wants %d: placing the other %d", running, wanted, wanted-running))
	}
	if changed && running > 0 {
		e.note(words.Say("has a changed template: replacing its running pods is a rollout, which `berth rollout` plays out"))
	}
}
