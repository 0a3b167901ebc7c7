package peer

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
)

// Object is any of Kubernetes' typed objects.
type Object interface {
	metav1.Object
	runtime.Object
}

func keyOf(object Object) string {
	return reflect.TypeOf(object).Elem().Name() + "/" + cache.MetaObjectToName(object).String()
}

// defaults are the API server's, and not Berth's, which are on trial too.
var defaults = func() *runtime.Scheme {
	s := runtime.NewScheme()
	if err := coredefaults.RegisterDefaults(s); err != nil {
		panic(err)
	}
	return s
}()

// applyDefaults leaves a pod's own resources as they are. Theirs are part of admission,
// though older versions add them here.
func applyDefaults(object Object) {
	if pod, ok := object.(*corev1.Pod); ok {
		admitted := pod.Spec.Resources.DeepCopy()
		defer func() { pod.Spec.Resources = admitted }()
	}
	defaults.Default(object)
}

// Put creates or replaces an object, with a copy that has the API server's defaults.
func (p *Peer) Put(object Object) error {
	// Through protobuf, as from a real watch: an empty map arrives as nil, and
	// the scheduler tells the two apart.
	object, err := throughProtobuf(object)
	if err != nil {
		return err
	}
	applyDefaults(object)
	key := keyOf(object)
	if err := p.ensureNamespace(object.GetNamespace()); err != nil {
		return err
	}
	if object.GetUID() == "" {
		object.SetUID(types.UID(key))
	}
	p.version++
	object.SetResourceVersion(strconv.Itoa(p.version))
	if pod, ok := object.(*corev1.Pod); ok && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed) {
		return p.Delete(key) // the scheduler's watch leaves these out
	}
	return p.replace(key, object)
}

// Watches reports whether the scheduler reads objects of this one's kind.
func (p *Peer) Watches(object Object) bool {
	kind, _, _ := strings.Cut(keyOf(object), "/")
	return p.informerOf(kind) != nil
}

// ensureNamespace stands in for an API server, which holds nothing outside one.
func (p *Peer) ensureNamespace(name string) error {
	if name == "" || p.objects["Namespace/"+name] != nil {
		return nil
	}
	return p.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// Delete removes the object with a key, such as "Pod/default/web", if it is there.
func (p *Peer) Delete(key string) error { return p.replace(key, nil) }

// Clear removes every object. It is far cheaper than a new Peer.
func (p *Peer) Clear() error {
	for key := range p.objects {
		if err := p.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// Trial calls try, and then takes back whatever it changed. Trials do not nest.
func (p *Peer) Trial(try func() error) error {
	p.undo = []func() error{}
	err := try()
	steps := p.undo
	p.undo = nil
	for _, step := range slices.Backward(steps) {
		err = errors.Join(err, step())
	}
	return err
}

func (p *Peer) onUndo(step func() error) {
	if p.undo != nil {
		p.undo = append(p.undo, step)
	}
}

// replace does what an informer and the scheduler's event handlers would. A nil
// object stands for absence.
func (p *Peer) replace(key string, after Object) error {
	before := p.objects[key]
	if before == nil && after == nil {
		return nil
	}
	kind, _, _ := strings.Cut(key, "/")
	informer := p.informerOf(kind)
	if informer == nil {
		return fmt.Errorf("the scheduler does not watch %s", key)
	}
	p.onUndo(func() error { return p.replace(key, before) })

	var err error
	if after == nil {
		delete(p.objects, key)
		err = informer.GetStore().Delete(before)
	} else {
		p.objects[key] = after
		err = informer.GetStore().Update(after)
	}
	switch {
	case err != nil:
	case kind == "Node":
		err = p.replaceNode(as[*corev1.Node](before), as[*corev1.Node](after))
	case kind == "Pod":
		err = p.replacePod(as[*corev1.Pod](before), as[*corev1.Pod](after))
	}
	if err != nil {
		return fmt.Errorf("change %s: %w", key, err)
	}
	return nil
}

// as is a type assertion that lets nil through.
func as[T Object](object Object) T {
	typed, _ := object.(T)
	return typed
}

func (p *Peer) replaceNode(before, after *corev1.Node) error {
	p.drifting = true
	switch {
	case before == nil:
		p.scheduler.Cache.AddNode(p.log, after)
	case after == nil:
		return p.scheduler.Cache.RemoveNode(p.log, before)
	default:
		p.scheduler.Cache.UpdateNode(p.log, before, after)
	}
	return nil
}

func (p *Peer) replacePod(before, after *corev1.Pod) error {
	for _, pod := range []*corev1.Pod{before, after} {
		if pod != nil && pod.Spec.NodeName != "" && p.objects["Node/"+pod.Spec.NodeName] == nil {
			p.drifting = true
		}
	}
	switch {
	case before == nil:
	case before.Spec.NodeName == "":
		p.dequeue(before)
	default:
		if err := p.scheduler.Cache.RemovePod(p.log, before); err != nil {
			return err
		}
	}
	switch {
	case after == nil:
	case after.Spec.NodeName != "":
		return p.scheduler.Cache.AddPod(p.log, after)
	case p.scheduler.Profiles.HandlesSchedulerName(after.Spec.SchedulerName):
		p.queue(after) // which tells the nominator
	}
	return nil
}

// Refresh brings the snapshot up to date with the cache, as each cycle does first.
//
// Two of the snapshot's counts depend on its history: the nodes that have an image
// lag after a node changes, and the users of a claim drift when a pod's node is
// missing. Copying the cache afresh gives the answer of a scheduler that has just
// started, which is Berth's.
func (p *Peer) Refresh() error {
	if p.drifting {
		*p.snapshot, p.drifting = *schedulercache.NewEmptySnapshot(), false
	}
	return p.scheduler.Cache.UpdateSnapshot(p.log, p.snapshot)
}

func (p *Peer) informerOf(kind string) cache.SharedIndexInformer {
	core, apps, storage := p.informers.Core().V1(), p.informers.Apps().V1(), p.informers.Storage().V1()
	switch kind {
	case "Pod":
		return core.Pods().Informer()
	case "Node":
		return core.Nodes().Informer()
	case "Namespace":
		return core.Namespaces().Informer()
	case "Service":
		return core.Services().Informer()
	case "ReplicationController":
		return core.ReplicationControllers().Informer()
	case "PersistentVolume":
		return core.PersistentVolumes().Informer()
	case "PersistentVolumeClaim":
		return core.PersistentVolumeClaims().Informer()
	case "ReplicaSet":
		return apps.ReplicaSets().Informer()
	case "StatefulSet":
		return apps.StatefulSets().Informer()
	case "PodDisruptionBudget":
		return p.informers.Policy().V1().PodDisruptionBudgets().Informer()
	case "StorageClass":
		return storage.StorageClasses().Informer()
	case "CSIDriver":
		return storage.CSIDrivers().Informer()
	case "CSINode":
		return storage.CSINodes().Informer()
	case "CSIStorageCapacity":
		return storage.CSIStorageCapacities().Informer()
	case "VolumeAttachment":
		return storage.VolumeAttachments().Informer()
	}
	return p.deviceInformerOf(kind)
}
