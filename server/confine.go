package server

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
)

// confine checks the right to a question that has been read. If the caller has it only
// in some namespaces, the answer is to be concealed from the others.
func (q *question) confine(ctx context.Context, request questionRequest) error {
	who := callerOf(ctx)
	if who == nil || who.cleared {
		return nil
	}
	right := access.Ask
	if schedule, _ := request.(*berthv1.ScheduleRequest); schedule.GetReserve() != nil {
		right = access.Reserve
	}
	everywhere, unsure := who.has(ctx, "", right)
	if everywhere {
		return nil
	}
	namespaces, wide := q.reach(request)
	if wide != "" {
		return cmp.Or(unsure, who.lacks(right, wide))
	}
	for _, namespace := range namespaces {
		if err := who.need(ctx, namespace, right); err != nil {
			return err
		}
	}
	q.confinedTo = namespaces
	return nil
}

// reach returns the namespaces of a question, or else words for what goes beyond them.
func (q *question) reach(request questionRequest) (namespaces []string, wide string) {
	for _, key := range append(each(q.Objects, func(o *manifest.Object) manifest.Key { return manifest.KeyOf(*o) }), q.Stored...) {
		if key.Namespace == "" {
			return nil, key.String()
		}
		namespaces = append(namespaces, key.Namespace)
	}
	schedule, _ := request.(*berthv1.ScheduleRequest)
	explain, _ := request.(*berthv1.ExplainRequest)
	if pending := explain.GetPending(); pending != nil {
		namespaces = append(namespaces, pending.GetNamespace())
	}
	switch reserves := schedule.GetReserve() != nil; {
	case len(namespaces) == 0, slices.Contains(namespaces, ""):
		return nil, "a question about no one namespace"
	case len(request.GetView().GetChanges()) > 0:
		return nil, "a view with changes"
	case explain.GetRedact(): // a word's stand-in tells what has that name
		return nil, "redaction"
	case reserves && schedule.GetAdmitted():
		return nil, "reserving without admission"
	case reserves && slices.ContainsFunc(q.Objects, skipsAdmission):
		return nil, "reserving for a manifest with status.qosClass"
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), ""
}

// skipsAdmission finds a pod that the engine takes for one that an API server has admitted.
func skipsAdmission(object manifest.Object) bool {
	pod, ok := object.(*corev1.Pod)
	return ok && pod.Status.QOSClass != ""
}

// conceal takes other namespaces' objects out of a confined caller's answer. It goes
// through every string, so that a field added later is covered too.
func (q *question) conceal(answer proto.Message) {
	if q.confinedTo == nil || !answer.ProtoReflect().IsValid() {
		return
	}
	switch m := answer.(type) {
	case *berthv1.Patch: // of the caller's own object, and its paths are not names
		return
	case *berthv1.ExplainResponse:
		m.Fixes = slices.DeleteFunc(m.Fixes, func(fix *berthv1.Fix) bool { return slices.ContainsFunc(fix.GetEdits(), editsStorage) })
	case *berthv1.Fix: // whole objects, and only for a view, which the caller cannot change
		m.Changes = nil
	case *berthv1.Edit:
		if m.GetKind() == berthv1.EditKind_EDIT_KIND_EVICT {
			m.Command = nil
		}
	}
	m := answer.ProtoReflect()
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap(): // numbers, by rule, resource or kind
		case field.IsList():
			for list, i := value.List(), 0; i < list.Len(); i++ {
				list.Set(i, q.concealed(field, list.Get(i)))
			}
		default:
			m.Set(field, q.concealed(field, value))
		}
		return true
	})
}

// editsStorage finds the fixes that are made from another namespace's claim, or from its volume.
func editsStorage(edit *berthv1.Edit) bool {
	return edit.GetKind() == berthv1.EditKind_EDIT_KIND_EDIT_STORAGE
}

func (q *question) concealed(field protoreflect.FieldDescriptor, value protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(q.snapshot.Conceal(value.String(), q.confinedTo))
	case protoreflect.MessageKind:
		q.conceal(value.Message().Interface())
	}
	return value
}
