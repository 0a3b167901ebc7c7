// Package cluster holds an inventory in the form that rules read: immutable
// snapshots with nodes in columns and pods counted by shape, and forks, which
// are the only way to make one snapshot from another.
//
// Objects and slices that a snapshot hands out are shared. Do not change them.
package cluster

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// ErrNotFound is the error for an object that a snapshot lacks.
var ErrNotFound = words.Errorf("not in the inventory")

// NotFound returns it for one object.
func NotFound(key manifest.Key) error { return words.Errorf("%s is %w", key, ErrNotFound) }

// Snapshot is an inventory at one moment. Any number of goroutines may read and
// fork it. The zero value is empty.
type Snapshot struct {
	objects  cow.Map[manifest.Kind, cow.Map[string, *Entry]] // by path; all but pods
	services selecting[*Service]

	volumes cow.Map[string, *corev1.PersistentVolume] // by volumePrefix and name
	customs int                                       // how many objects are custom resources
	nodeIndex
	podIndex
	budgetIndex
	deviceIndex

	// Unread are the kinds of which the cluster may have objects that are not here.
	Unread []manifest.Kind
	stated versions.Minor // the control plane's, or zero if nobody has said

	// Pace, if not nil, is what Afford asks.
	Pace func(bytes int) error

	observed *Snapshot
	journal  journal // empty but in a fork's view
}

// Afford comes before work on the snapshot grows, with about how many bytes that stage will
// then hold in all. It may block, and returns an error if the work must stop.
func (s *Snapshot) Afford(bytes int) error {
	if s == nil || s.Pace == nil {
		return nil
	}
	return s.Pace(bytes)
}

// Remembering returns the snapshot for a question to fork. All that is made from it can
// still tell what was Observed.
func (s *Snapshot) Remembering() *Snapshot {
	remembering := *s
	remembering.observed = s.Observed()
	return &remembering
}

// Observed returns the cluster before any question changed it. Its pods are evidence of
// what the cluster does, though a simulation may since have taken them away.
func (s *Snapshot) Observed() *Snapshot { return cmp.Or(s.observed, s) }

// UnreadOf lists those of some kinds that are Unread, as in "roles and rolebindings".
// It is empty if none is.
func (s *Snapshot) UnreadOf(kinds ...manifest.Kind) string {
	var resources []words.Plain
	for _, kind := range s.Unread {
		if slices.Contains(kinds, kind) {
			resources = append(resources, words.Plain(kind.Resource().Resource))
		}
	}
	return words.List(resources).String()
}

// Entry is an object made ready to put in a fork. Making one is most of the
// work of a put, and needs no fork, so entries can be made in parallel.
type Entry struct {
	manifest.Record
	value    manifest.Object // dropped by Put for the kinds that are large and seldom read
	selector *Selector       // of a controller
	pod      *Pod
}

// Prepare makes an entry for an object and its record. It keeps the object.
func (s *Snapshot) Prepare(object manifest.Object, record manifest.Record) Entry {
	if pod, ok := object.(*corev1.Pod); ok {
		compact := NewPod(pod, s.ShapeOf(pod))
		compact.data, compact.Origin = record.Data, record.Origin
		return Entry{Record: record, pod: &compact}
	}
	e := Entry{Record: record, value: object}
	if template, _ := manifest.Template(object); template != nil {
		e.selector = new(SelectorOf(manifest.Selector(object)))
	}
	return e
}

func (e *Entry) object() manifest.Object {
	if e.value != nil {
		return e.value
	}
	return mustDecode(e.Record)
}

func mustDecode(record manifest.Record) manifest.Object {
	object, err := record.Decode()
	if err != nil {
		panic(fmt.Sprintf("a record that was decoded once no longer decodes: %v", err))
	}
	return object
}

// Record returns an object's record, whose Data is nil if there is no such object.
func (s *Snapshot) Record(key manifest.Key) manifest.Record {
	if key.Kind == manifest.Pod {
		if pod := s.pods.Get(key.Path()); pod != nil {
			return pod.record()
		}
	} else if entry := s.objects.Get(key.Kind).Get(key.Path()); entry != nil {
		return entry.Record
	}
	return manifest.Record{Key: key}
}

// Object returns an object of any kind, or nil.
func (s *Snapshot) Object(key manifest.Key) manifest.Object {
	if entry := s.objects.Get(key.Kind).Get(key.Path()); entry != nil {
		return entry.object()
	}
	if record := s.Record(key); record.Data != nil {
		return mustDecode(record)
	}
	return nil
}

// Records yields, in order, the records of a kind whose paths are not below from.
func (s *Snapshot) Records(kind manifest.Kind, from string) iter.Seq[manifest.Record] {
	return func(yield func(manifest.Record) bool) {
		if kind == manifest.Pod {
			for _, pod := range s.pods.From(from) {
				if !yield(pod.record()) {
					return
				}
			}
		}
		for _, entry := range s.objects.Get(kind).From(from) {
			if !yield(entry.Record) {
				return
			}
		}
	}
}

// NamespacesWith yields, in order, the namespaces that have an object of a kind.
func (s *Snapshot) NamespacesWith(kind manifest.Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for from, found := "", true; found; {
			found = false
			for record := range s.Records(kind, from) {
				from, found = record.Key.Namespace+"0", yield(record.Key.Namespace) // '0' follows '/'
				break
			}
		}
	}
}

// Count returns the number of objects of a kind.
func (s *Snapshot) Count(kind manifest.Kind) int {
	if kind == manifest.Pod {
		return s.pods.Len()
	}
	return s.objects.Get(kind).Len()
}

// Get returns the object of type T with this name, or nil.
func Get[T manifest.Object](s *Snapshot, namespace, name string) (object T) {
	object, _ = s.Object(manifest.Key{Kind: manifest.KindOf(object), Namespace: namespace, Name: name}).(T)
	return object
}

// List yields by name the objects of type T, which is not a pod, in a namespace.
// The empty namespace stands for all.
func List[T manifest.Object](s *Snapshot, namespace string) iter.Seq[T] {
	return func(yield func(T) bool) {
		var none T
		all := s.objects.Get(manifest.KindOf(none))
		if all.Len() == 0 {
			return
		}
		for _, entry := range cow.WithPrefix(all, strings.TrimPrefix(namespace+"/", "/")) {
			if !yield(entry.object().(T)) {
				return
			}
		}
	}
}

// HasCustoms reports whether there is any custom resource.
func (s *Snapshot) HasCustoms() bool { return s.customs > 0 }

// CustomKinds yields in order the custom kinds of which there are objects.
func (s *Snapshot) CustomKinds() iter.Seq[manifest.Kind] {
	return func(yield func(manifest.Kind) bool) {
		for kind, objects := range s.objects.All() {
			if kind.IsCustom() && objects.Len() > 0 && !yield(kind) {
				return
			}
		}
	}
}

// Customs is List for a custom kind.
func (s *Snapshot) Customs(kind manifest.Kind, namespace string) iter.Seq[*manifest.Custom] {
	return func(yield func(*manifest.Custom) bool) {
		for _, entry := range cow.WithPrefix(s.objects.Get(kind), strings.TrimPrefix(namespace+"/", "/")) {
			if !yield(entry.object().(*manifest.Custom)) {
				return
			}
		}
	}
}

// NamespaceLabels returns a namespace's labels. One that the inventory does not
// list is taken to exist, with the one label that every namespace has.
func (s *Snapshot) NamespaceLabels(name string) map[string]string {
	if namespace := Get[*corev1.Namespace](s, "", name); namespace != nil {
		return namespace.Labels
	}
	return map[string]string{corev1.LabelMetadataName: name}
}

// SelectorOf returns a controller's selector, without decoding it.
func (s *Snapshot) SelectorOf(controller manifest.Key) (_ Selector, exists bool) {
	if entry := s.objects.Get(controller.Kind).Get(controller.Path()); entry != nil && entry.selector != nil {
		return *entry.selector, true
	}
	return Selector{}, false
}
