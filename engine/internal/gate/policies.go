package gate

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/policy"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// submit puts a stage's controllers through the admission policies for their own kinds, once
// some objects are deleted. It returns the objects as those leave them, less the refused.
func (g *gate) submit(objects []manifest.Object, doomed []manifest.Key) (admitted []manifest.Object) {
	if g.Arriving || !policy.Exist(g.now) && !slices.ContainsFunc(objects, policy.Binds) {
		return objects
	}
	fork := g.now.Fork() // the stage may bring its own namespace and policies
	for _, key := range doomed {
		fork.Delete(key)
	}
	for _, object := range objects {
		if !workload.Is(object) {
			fork.PutObject(object.DeepCopyObject().(manifest.Object))
		}
	}
	for _, object := range objects {
		key := manifest.KeyOf(object)
		if w := g.entries[key]; w != nil && key.Kind != manifest.Pod {
			sent := workload.Applied(fork.View(), object)
			sub := g.World.Options.DryRun.Settle(admit.Controller(fork.View(), sent), sent)
			for _, text := range sub.Warnings {
				w.inform(warning, text)
			}
			if w.doubt(g.World.Options.Accepted.Unknowns(g.namer, sub.Gaps)); sub.Refusal != nil {
				if w.Change = Updated; g.World.Base.Record(key).Data == nil {
					w.Change = New
				}
				w.fail(denied, verdict.Refused, 1, sub.Refusal.Message(""), nil)
				continue
			}
			object = sub.Object
		}
		admitted = append(admitted, object)
	}
	return admitted
}
