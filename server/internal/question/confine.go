package question

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
)

// confine checks the right to a question that has been read, if the method left that
// unchecked. If the caller has it only in some namespaces, or asks for that, the answer is to be concealed.
func (q *Question) confine(ctx context.Context, request Request) error {
	if gate, _ := request.(*berthv1.GateRequest); gate.GetConceal() {
		var beyond string
		if q.ConfinedTo, beyond = q.namespaces(request); beyond != "" {
			return failure.Invalid(fmt.Errorf("an answer cannot be concealed for %s", beyond))
		}
	}
	who := access.CallerOf(ctx)
	if who == nil || who.Unchecked == nil {
		return nil
	}
	rights := who.Unchecked
	if reserves(request) {
		rights = []access.Right{access.Reserve}
	}
	everywhere, errReview := who.Has(ctx, "", rights...)
	if everywhere {
		return nil
	}
	namespaces, beyond := q.namespaces(request)
	if beyond != "" {
		return cmp.Or(errReview, who.Lacks(rights[0], beyond))
	}
	for _, namespace := range namespaces {
		if err := who.Require(ctx, namespace, rights...); err != nil {
			return err
		}
	}
	q.ConfinedTo = namespaces
	return nil
}

func reserves(request Request) bool {
	schedule, _ := request.(*berthv1.ScheduleRequest)
	return schedule.GetReserve() != nil
}

// namespaces returns those of a question, or else words for what goes beyond them.
func (q *Question) namespaces(request Request) (namespaces []string, beyond string) {
	keys := make([]manifest.Key, 0, len(q.Objects)+len(q.Stored))
	for _, object := range q.Objects {
		keys = append(keys, manifest.KeyOf(object))
	}
	for _, item := range q.Release.Items {
		keys = append(keys, manifest.KeyOf(item.Object))
	}
	for _, scale := range q.Release.Scales {
		keys = append(keys, scale.Workload)
	}
	for _, stranger := range q.Strangers { // whether it owns pods is not for anybody to know
		keys = append(keys, stranger.Key)
	}
	namespaces = slices.Clone(q.Release.Namespaces)
	for _, key := range append(keys, q.Stored...) {
		if key.Namespace == "" {
			return nil, key.String()
		}
		namespaces = append(namespaces, key.Namespace)
	}
	explain, _ := request.(*berthv1.ExplainRequest)
	if pending := explain.GetPending(); pending != nil {
		namespaces = append(namespaces, pending.GetNamespace())
	}
	schedule, _ := request.(*berthv1.ScheduleRequest)
	switch {
	case len(namespaces) == 0, slices.Contains(namespaces, ""):
		return nil, "a question about no one namespace"
	case len(request.GetView().GetChanges()) > 0:
		return nil, "a view with changes"
	case explain.GetRedact(): // a word's stand-in tells what has that name
		return nil, "redaction"
	case reserves(request) && schedule.GetAdmitted():
		return nil, "reserving without admission"
	case reserves(request) && slices.ContainsFunc(q.Objects, skipsAdmission):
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
