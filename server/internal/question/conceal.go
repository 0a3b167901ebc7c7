package question

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/toproto"
)

// Concealing makes a handler conceal its answer, if its question finds the caller confined.
func Concealing[Request, Response any](handle func(context.Context, *Request) (*Response, error)) func(context.Context, *Request) (*Response, error) {
	return func(ctx context.Context, request *Request) (*Response, error) {
		response, err := handle(ctx, request)
		if who := access.CallerOf(ctx); err == nil && who != nil && who.Concealer != nil {
			who.Concealer.Conceal(any(response).(proto.Message))
		}
		return response, err
	}
}

// Conceal takes other namespaces' objects out of a confined caller's answer. It goes
// through every string, so that a field added later is covered too.
func (q *Question) Conceal(answer proto.Message) {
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

func (q *Question) concealed(field protoreflect.FieldDescriptor, value protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(q.Snapshot.Conceal(value.String(), q.confinedTo))
	case protoreflect.MessageKind:
		q.Conceal(value.Message().Interface())
	}
	return value
}

// Redact gives stand-ins for all names in the response that some explanations became.
func (q *Question) Redact(response *berthv1.ExplainResponse, answers []*engine.Explanation) {
	response.Report = nil // it quotes files
	redact(response.ProtoReflect(), q.Snapshot.Redactor(answers...))
	if q.mirror != nil {
		response.Report = &berthv1.ReadReport{Mirror: toproto.MirrorState(q.mirror)}
	}
}

// redact goes through every string of a message, so that a field added later is
// covered too. Patches, changes and commands would be of no use, and are dropped.
func redact(m protoreflect.Message, r *engine.Redactor) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() { // in order, so that stand-ins are numbered alike each time
		switch field := fields.Get(i); {
		case !m.Has(field), field.IsMap(), field.Name() == "rule":
		case field.Name() == "patch", field.Name() == "changes", field.Name() == "command":
			m.Clear(field)
		case field.IsList():
			list := m.Mutable(field).List()
			for j := range list.Len() {
				list.Set(j, redacted(field, list.Get(j), r))
			}
		default:
			m.Set(field, redacted(field, m.Get(field), r))
		}
	}
}

func redacted(field protoreflect.FieldDescriptor, value protoreflect.Value, r *engine.Redactor) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(r.Text(value.String()))
	case protoreflect.MessageKind:
		redact(value.Message(), r)
	}
	return value
}
