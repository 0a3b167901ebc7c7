package schedule

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
)

// elder is the first pod with a Common template to go through admission. Its siblings need not.
type elder struct {
	recipe *recipe
	// Nothing is checked until a sibling comes.
	checked, speaks bool
}

// siblingOf returns the recipe of a pod that differs from the elder only in its own labels and
// its claims, or nil if it needs admitting.
func (b *Batch) siblingOf(e *elder, pod *workload.Pod) *recipe {
	model := e.recipe
	if !e.checked {
		e.checked, e.speaks = true, model.Refusal == nil && admit.TreatsSiblingsAlike(b.s, model.Pod)
	}
	if !e.speaks || len(pod.Name) > content.LabelValueMaxLength {
		return nil
	}
	admitted := *model.Pod
	admitted.Labels, admitted.Spec.Volumes = maps.Clone(admitted.Labels), slices.Clone(admitted.Spec.Volumes)
	for key, value := range pod.Template.Labels {
		if cluster.IsOwnLabel(key) {
			admitted.Labels[key] = value
		}
	}
	for i := range admitted.Spec.Volumes {
		for j := range pod.Template.Spec.Volumes {
			if own := &pod.Template.Spec.Volumes[j]; own.PersistentVolumeClaim != nil && own.Name == admitted.Spec.Volumes[i].Name {
				admitted.Spec.Volumes[i] = *own
			}
		}
	}
	r := *model
	r.Pod, r.shape, r.plan, r.uses = &admitted, model.shape.Sibling(admitted.Labels, cluster.ClaimsOf(&admitted.Spec)), nil, 0
	return &r
}
