package mirror

import (
	"bytes"
	"hash/maphash"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// actors finds who made a change, by comparing an object's managedFields with marks left
// by its last version. A watch event is one write, and a write that sets any field stamps its
// manager's entry and no other. The newest entry alone would often be wrong: bindings,
// deletions and writes that only remove a field touch no entry.
type actors map[uint64][]mark // by a hash of the UID

// mark is one entry of managedFields, in eight bytes.
type mark struct {
	stamp uint32 // a hash of who wrote, and in which second
	size  uint32 // of its fields, which tells a second write in that second
}

var seed = maphash.MakeSeed()

func idOf(object metav1.Object) uint64 { return maphash.Comparable(seed, object.GetUID()) }

func markOf(entry metav1.ManagedFieldsEntry) mark {
	type stamp struct {
		manager, subresource string
		operation            metav1.ManagedFieldsOperationType
		second               int64
	}
	hash := maphash.Comparable(seed, stamp{entry.Manager, entry.Subresource, entry.Operation, secondOf(entry)})
	return mark{uint32(hash), uint32(len(fieldsOf(entry)))}
}

func secondOf(entry metav1.ManagedFieldsEntry) int64 {
	if entry.Time == nil {
		return 0
	}
	return entry.Time.Unix()
}

func fieldsOf(entry metav1.ManagedFieldsEntry) []byte {
	if entry.FieldsV1 == nil {
		return nil
	}
	return entry.FieldsV1.GetRawBytes()
}

// changed returns the manager behind an object's new version, or "".
func (a actors) changed(object metav1.Object) string {
	entries, before := object.GetManagedFields(), a[idOf(object)]
	marks := make([]mark, len(entries))
	for i, entry := range entries {
		marks[i] = markOf(entry)
	}
	a[idOf(object)] = marks
	return soleManager(entries, func(i int) bool {
		return !slices.ContainsFunc(before, func(m mark) bool { return m.stamp == marks[i].stamp && m.size >= marks[i].size })
	})
}

// soleManager returns the manager of the entries that pass a test, or "" unless there is just one.
func soleManager(entries []metav1.ManagedFieldsEntry, test func(i int) bool) (manager string) {
	for i, entry := range entries {
		if !test(i) {
			continue
		}
		if manager != "" && manager != entry.Manager {
			return ""
		}
		manager = entry.Manager
	}
	return manager
}

// deleted returns the manager behind a deletion, or "".
func (a actors) deleted(object metav1.Object) string {
	delete(a, idOf(object))
	return disruptor(object.GetManagedFields())
}

// disruptor returns who marked a pod as about to go, as preemption, the taint
// manager and the pod collector do. No other deletion leaves a name. A kubelet
// marks the pods that it evicts too, but leaves their deletion to anyone.
func disruptor(entries []metav1.ManagedFieldsEntry) string {
	return soleManager(entries, func(i int) bool {
		return entries[i].Manager != "kubelet" && bytes.Contains(fieldsOf(entries[i]), []byte(`\"`+corev1.DisruptionTarget+`\"`))
	})
}
