package whatif

import (
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Remedy is a change to a workload with which its rollout is proven to complete.
type Remedy struct {
	Description string
	Patch       *fixes.Patch
}

// Remedies returns the ideas with which a stalled rollout completes, the least disruptive first.
func (w World) Remedies(ctx context.Context, object manifest.Object, stall Failure) ([]Remedy, error) {
	if stall.misfit && !w.Autoscale { // all that they can do is free the room of old pods
		return nil, nil
	}
	ideas := workload.In(w.Base, object).Remedies()
	remedies := make([]Remedy, len(ideas))
	err := parallel.Each(len(ideas), func(i int) error {
		edited := object.DeepCopyObject().(manifest.Object)
		ideas[i].Edit(edited)
		r, err := w.roll(ctx, edited)
		if err == nil && r.Completes {
			remedies[i] = Remedy{ideas[i].Description.For(w.Options.Namer), fixes.PatchBetween(object, edited)}
		}
		return err
	})
	return slices.DeleteFunc(remedies, func(r Remedy) bool { return r.Patch == nil }), err
}
