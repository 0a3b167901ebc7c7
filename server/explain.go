package server

import (
	"context"
	"errors"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// fewNodes is how many nodes and groups Explain lists unless it is asked for all.
const fewNodes = 10

func (h *handlers) Explain(ctx context.Context, request *berthv1.ExplainRequest) (*berthv1.ExplainResponse, error) {
	q, err := h.workloadQuestion(ctx, request)
	if err != nil {
		return nil, err
	}
	if q.Detail = (engine.Detail{Node: request.GetNode(), Fixes: true}); !request.GetAllNodes() {
		q.Detail.MaxNodes = fewNodes
	}
	var (
		response *berthv1.ExplainResponse
		answers  []*engine.Explanation
	)
	if request.GetPending() != nil {
		response, answers, err = q.explainPending(ctx, request.GetPending().GetNamespace())
	} else {
		response, answers, err = q.explain(ctx)
	}
	if err != nil {
		return nil, err
	}
	response.Report = q.reportMessage()
	for _, fix := range response.GetFixes() {
		q.nameManifest(fix.GetPatch())
	}
	q.conceal(response)
	if request.GetRedact() {
		response.Report = nil // it quotes files
		redact(response.ProtoReflect(), q.snapshot.Redactor(answers...))
		if q.mirror != nil {
			response.Report = &berthv1.ReadReport{Mirror: mirrorMessage(q.mirror)}
		}
	}
	return response, nil
}

func (q *question) explain(ctx context.Context) (*berthv1.ExplainResponse, []*engine.Explanation, error) {
	answer, err := q.snapshot.Explain(ctx, q.Question)
	if err != nil {
		return nil, nil, invalid(err)
	}
	response, err := explanationMessage(q.revision, answer)
	return response, []*engine.Explanation{answer}, err
}

func (q *question) explainPending(ctx context.Context, namespace string) (*berthv1.ExplainResponse, []*engine.Explanation, error) {
	if len(q.Objects)+len(q.Stored) > 0 {
		return nil, nil, invalid(errors.New("ask about a workload or about the pending pods, not both"))
	}
	groups, err := q.snapshot.ExplainPending(ctx, namespace, q.Question)
	if err != nil {
		return nil, nil, invalid(err)
	}
	response := &berthv1.ExplainResponse{Revision: uint64(q.revision)}
	response.Pending, err = groupMessages(q.revision, groups)
	return response, each(groups, func(g *engine.PendingGroup) *engine.Explanation { return g.Explanation }), err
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
