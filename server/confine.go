package server

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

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
	schedule, _ := request.(*berthv1.ScheduleRequest)
	explain, _ := request.(*berthv1.ExplainRequest)
	right := access.Ask
	if schedule.GetReserve() != nil {
		right = access.Reserve
	}
	everywhere, unsure := who.has(ctx, "", right)
	if everywhere {
		return nil
	}

	var wide string // what reaches beyond namespaces
	keys := append(each(q.Objects, func(o *manifest.Object) manifest.Key { return manifest.KeyOf(*o) }), q.Stored...)
	if pending := explain.GetPending(); pending != nil {
		keys = append(keys, manifest.Key{Namespace: pending.GetNamespace()})
	}
	for _, key := range keys {
		if key.Namespace == "" {
			wide = key.String()
		}
		q.confinedTo = append(q.confinedTo, key.Namespace)
	}
	switch {
	case len(keys) == 0, explain.GetPending() != nil && explain.GetPending().GetNamespace() == "":
		wide = "a question about no one namespace"
	case len(request.GetView().GetChanges()) > 0:
		wide = "a view with changes"
	case explain.GetRedact(): // a word's stand-in tells what has that name
		wide = "redaction"
	case right == access.Reserve && schedule.GetAdmitted():
		wide = "reserving without admission"
	}
	switch {
	case wide != "" && unsure != nil:
		return unsure
	case wide != "":
		return who.lacks(right, wide)
	}
	slices.Sort(q.confinedTo)
	q.confinedTo = slices.Compact(q.confinedTo)
	for _, namespace := range q.confinedTo {
		if err := who.need(ctx, namespace, right); err != nil {
			return err
		}
	}
	return nil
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
