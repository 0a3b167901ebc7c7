package cluster

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// Fork builds a snapshot from another, copying only what it changes. It belongs
// to one goroutine.
type Fork struct {
	state Snapshot
	owner *cow.Owner
}

// Fork returns a builder that starts from s. It does not write to s.
func (s *Snapshot) Fork() *Fork {
	f := &Fork{*s, new(cow.Owner)}
	f.state.journal = journal{}
	return f
}

// View returns the fork's state for reading. It follows later writes, so it
// must not be forked or handed on: Freeze is for that.
func (f *Fork) View() *Snapshot { return &f.state }

// Freeze returns the fork's state as a snapshot, which later writes leave alone.
func (f *Fork) Freeze() *Snapshot {
	f.owner = new(cow.Owner)
	frozen := f.state
	frozen.journal = journal{}
	return &frozen
}

// PutObject creates or replaces an object, which the fork keeps.
func (f *Fork) PutObject(object manifest.Object) {
	f.Put(f.state.Prepare(object, manifest.Encode(object)))
}

// Put creates or replaces an object.
func (f *Fork) Put(e Entry) {
	if e.pod != nil {
		f.PutPod(*e.pod)
		return
	}
	if node, isNode := e.value.(*corev1.Node); isNode {
		defer f.resizeUnless(f.state.Version())
		f.putNode(node)
		e.value = nil
	} else {
		f.unindex(e.Key)
		f.index(e.value, true)
	}
	if _, isService := e.value.(*corev1.Service); isService || e.selector != nil {
		e.value = nil
	}
	f.state.objects.Edit(f.owner, e.Key.Kind).Set(f.owner, e.Key.Path(), new(e))
}

// Delete removes an object, if it is there. A node's pods stay, as they do in
// Kubernetes, and count for nothing until a node of that name is back.
func (f *Fork) Delete(key manifest.Key) {
	switch key.Kind {
	case manifest.Pod:
		f.removePod(key.Path()) // what becomes of its claims is another write
	case manifest.Node:
		defer f.resizeUnless(f.state.Version())
		fallthrough
	default:
		f.remove(key)
	}
}

func (f *Fork) remove(key manifest.Key) {
	if f.unindex(key) {
		f.state.objects.Edit(f.owner, key.Kind).Delete(f.owner, key.Path())
	}
}

// unindex reports whether there is such an object.
func (f *Fork) unindex(key manifest.Key) bool {
	old := f.state.objects.Get(key.Kind).Get(key.Path())
	if old != nil && old.selector == nil { // no index has a controller
		f.index(old.object(), false)
	}
	return old != nil
}

// index adds an object to the indexes or takes it out. One function does both,
// so that the two cannot drift apart.
func (f *Fork) index(object manifest.Object, add bool) {
	switch o := object.(type) {
	case *corev1.Node:
		f.indexNode(o, nil, add)
	case *storagev1.CSINode:
		f.indexCSINode(o, add)
	case *storagev1.VolumeAttachment:
		f.indexAttachment(o, add)
	case *corev1.PersistentVolume:
		setIf(f.owner, &f.state.volumes, volumePrefix(o.Spec.ClaimRef)+o.Name, o, add)
	case *corev1.PersistentVolumeClaim:
		f.touchUsers(o)
	case *policyv1.PodDisruptionBudget:
		f.indexBudget(o, add)
	case *resourcev1.ResourceSlice:
		f.indexSlice(o, add)
	case *resourcev1.ResourceClaim:
		f.indexDeviceClaim(o, add)
	case *manifest.Custom:
		f.state.customs += int(sign(add))
	case *corev1.Service:
		f.indexService(o, add)
	}
}

func setIf[V any](o *cow.Owner, m *cow.Map[string, V], key string, value V, add bool) {
	if add {
		m.Set(o, key, value)
	} else {
		m.Delete(o, key)
	}
}

// sign is 1 for adding and -1 for taking away.
func sign(add bool) int64 {
	if add {
		return 1
	}
	return -1
}
