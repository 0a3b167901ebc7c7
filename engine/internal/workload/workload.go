// Package workload turns pods and controllers into the pods to place: for a
// controller, those that it would create, given the ones that it has.
package workload

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// MaxPods is the most pods in one question.
const MaxPods = limit.Pods

// ErrTooMany is the error for a workload of more than MaxPods.
var ErrTooMany = limit.Errorf("the workload has more than 150,000 pods, which is the limit for one request")

// Pod is one pod to place.
type Pod struct {
	Name string
	// Template is the pod but for its name. Replicas may share one.
	Template *corev1.Pod
	// Common is nil, or shared by replicas whose templates differ only in their own labels and their claims.
	Common *corev1.Pod
	// Source is the object that the pod comes from.
	Source manifest.Key
	// Claims are the claims that its StatefulSet would create, if they are missing.
	Claims []*corev1.PersistentVolumeClaim
	// Copy says that it is a new pod, even if its template was admitted.
	Copy bool
	// Exists says that it has been created, and waits for a node.
	Exists bool
	// Obstacle is nil unless its controller does not make it.
	Obstacle *Obstacle
	// Gang is nil unless it starts only together with others.
	Gang *Gang

	remembered *corev1.Pod // the template that a Memo has, and that this pod began as
}

// Remembered returns its Common or else its Template if a Memo has that, so that other simulations
// will meet it too. Otherwise it returns nil.
func (p *Pod) Remembered() *corev1.Pod {
	if p.remembered != cmp.Or(p.Common, p.Template) {
		return nil
	}
	return p.remembered
}

// Path returns "namespace/name".
func (p *Pod) Path() string { return p.Template.Namespace + "/" + p.Name }

// Object returns the pod with its name. It shares the template's parts.
func (p *Pod) Object() *corev1.Pod {
	object := *p.Template
	object.Name = p.Name
	return &object
}

// Subject is an object to expand.
type Subject struct {
	Object manifest.Object
	// Stored says that it comes from the inventory, not from a manifest.
	Stored bool
	// Edited says that a fix has changed it, so that its pending pods are replaced.
	Edited bool
	// Copy says that it is a new pod, even if it looks admitted.
	Copy bool
}

// SpecOf returns the spec of a pod or of the template of one of Kubernetes' own controllers, and its path.
func SpecOf(object manifest.Object) (spec *corev1.PodSpec, path string) {
	if template, path := manifest.Template(object); template != nil {
		return &template.Spec, path + ".spec"
	}
	return &object.(*corev1.Pod).Spec, "spec"
}

// Brings prepares an object that comes with a workload, and reports whether to put
// it in the inventory: applying a claim again does not unbind it.
func Brings(s *cluster.Snapshot, object manifest.Object) bool {
	if claim, ok := object.(*resourcev1.ResourceClaim); ok && claim.Status.Allocation == nil {
		return s.Record(manifest.KeyOf(claim)).Data == nil
	}
	claim, ok := object.(*corev1.PersistentVolumeClaim)
	if !ok || claim.Status.Phase != corev1.ClaimPending {
		return true
	}
	cluster.MarkNew(claim)
	return s.Record(manifest.KeyOf(claim)).Data == nil
}

// Applied returns a submitted workload as it would be in the cluster.
func Applied(s *cluster.Snapshot, object manifest.Object) manifest.Object {
	if manifest.KindOf(object) == manifest.Pod {
		return object
	}
	live := s.Object(manifest.KeyOf(object))
	if live, isCustom := live.(*manifest.Custom); isCustom && Is(object) {
		object = object.DeepCopyObject().(manifest.Object)
		Of(object).(custom).over(live)
	}
	return asAdmitted(Autoscaled(s, manifest.Over(object, live)))
}

// Changed reports whether a controller's template differs from the inventory's.
func Changed(s *cluster.Snapshot, object manifest.Object) bool {
	before := s.Object(manifest.KeyOf(object))
	return before != nil && manifest.KindOf(object) != manifest.Pod && Is(object) && In(s, object).Differs(before)
}

// PendingPods returns the pods that wait for a node, in one namespace or if that is
// empty in all.
func PendingPods(s *cluster.Snapshot, namespace string) (pods []Pod) {
	for _, pod := range s.Pending(namespace) {
		if !pod.Terminating {
			object := s.Object(pod.Key()).(*corev1.Pod)
			pods = append(pods, Pod{Name: pod.Name(), Template: object, Source: SourceOf(s, object)})
		}
	}
	return pods
}

type expander struct {
	fork     *cluster.Fork
	s        *cluster.Snapshot
	replicas *int32
	names    map[string]bool // paths of the pods so far
	notes    []words.Text
	limit    int // zero means MaxPods
	copied   int // bytes of the pods so far that have a template of their own
	// replaced, if set, asks a controller for one new pod in its place, however many it has.
	replaced *corev1.Pod
}

// Expand returns the pods to place, in order, and notes on how it took the
// subjects. It puts in the fork the controllers that the pods will belong to,
// and takes out the pods that they stand for, so that none counts against itself.
func Expand(fork *cluster.Fork, subjects []Subject, replicas *int32) (pods []Pod, notes []words.Text, err error) {
	return ExpandUpTo(fork, subjects, replicas, MaxPods)
}

// ExpandUpTo is Expand with a lower limit.
func ExpandUpTo(fork *cluster.Fork, subjects []Subject, replicas *int32, limit int) (pods []Pod, notes []words.Text, err error) {
	e := &expander{fork: fork, s: fork.View(), replicas: replicas, limit: limit, names: make(map[string]bool, len(subjects))}
	made := make([][]Pod, len(subjects))
	// Pods whose names are given go first, and others give way.
	for _, named := range []bool{true, false} {
		for i, subject := range subjects {
			if named != TraitsOf(manifest.KindOf(subject.Object)).Named {
				continue
			}
			if made[i], err = e.expand(subject); err != nil {
				return nil, nil, words.Errorf("%s: %w", manifest.KeyOf(subject.Object), err)
			}
			for j := range made[i] {
				made[i][j].Source = manifest.KeyOf(subject.Object)
			}
		}
	}
	return slices.Concat(made...), e.notes, nil
}

func (e *expander) expand(subject Subject) ([]Pod, error) {
	return Of(subject.Object).lacking(e.begin(subject))
}

func (e *expander) checkCount(count int) error {
	if len(e.names)+count > cmp.Or(e.limit, MaxPods) {
		return ErrTooMany
	}
	return e.s.Afford((len(e.names) + count) * pace.ReplicaBytes)
}

func (e *expander) named(name string, template *corev1.Pod) Pod {
	pod := Pod{Name: name, Template: template}
	e.names[pod.Path()] = true
	return pod
}

// invent makes replicas called NAME-0, NAME-1 and so on, skipping names in use.
func (e *expander) invent(name string, template *corev1.Pod, count int) ([]Pod, error) {
	if err := e.checkCount(count); err != nil {
		return nil, err
	}
	pods := make([]Pod, 0, max(count, 0))
	for i := 0; len(pods) < count; i++ {
		pod := Pod{Name: name + "-" + strconv.Itoa(i), Template: template}
		if path := pod.Path(); !e.names[path] && e.s.Pod(path) == nil {
			e.names[path] = true
			pods = append(pods, pod)
		}
	}
	return pods, nil
}
