package scenario

import (
	"slices"

	"github.com/berthproject/berth/internal/recorded"
)

// avoidChance takes out of a scenario what the real cluster would leave to chance, or
// would never be done with, and what Berth deliberately answers otherwise.
func (d *draft) avoidChance() {
	action, target := d.Action, d.Workload(d.Action.Workload)

	// Berth plays such a rollout as if it were resumed, or its pods deleted by hand.
	if action.Verb == recorded.Roll {
		target.OnDelete = false
		d.SetUp = slices.DeleteFunc(d.SetUp, func(s *Step) bool { return s.Verb == Pause && s.Workload == target.Name })
	}

	// To apply a stalled rollout's own template again starts none.
	if action.Verb == recorded.Roll && slices.ContainsFunc(d.SetUp, func(s *Step) bool {
		return s.Verb == recorded.Roll && s.Workload == target.Name && s.Template == action.Template
	}) {
		action.Version += 10
	}

	// A pod that tolerates a taint briefly would come back and be evicted for ever.
	brief := slices.ContainsFunc(d.Workloads, func(w *Workload) bool { return w.Tolerates == RepairBriefly })
	if brief && slices.Contains(action.Edits, RepairTaint+":NoExecute") {
		action.Edits = append(action.Edits, RepairTaint+":NoSchedule")
	}

	// Of equal pods, a ReplicaSet deletes one by its UID. That shows in the counts if some
	// nodes are closed to new pods, if a volume ties pods to one, or if pods differ in size.
	if target != nil && (target.Kind == Deployment || target.Kind == ReplicaSet) && (action.Verb == recorded.Roll || action.Verb == recorded.Scale) {
		uneven := target.Volume != "" || slices.ContainsFunc(d.Steps(), func(s *Step) bool { return s.Nodes != nil || s.Extra == 1 })
		if uneven || d.percent(30) {
			d.SetUp = slices.DeleteFunc(d.SetUp, func(s *Step) bool { return s.Verb == Price })
			d.SetUp = append(d.SetUp, &Step{Verb: Price, Workload: target.Name, Pod: d.IntN(4)})
		}
	}

	// Workloads would race for what a quota on pods has left.
	for _, step := range d.SetUp {
		if step.Verb == Cap && len(d.Workloads) > 1 {
			step.Verb = Limit
		}
	}

	// So would the ReplicaSets of a half-rolled Deployment, and for room if it is scaled.
	for _, w := range d.Workloads {
		if w.Kind == Deployment && d.setUpHas(recorded.Roll, w) {
			if w == target && action.Verb == recorded.Scale {
				d.each(w, tooLarge)
			}
			d.SetUp = slices.DeleteFunc(d.SetUp, func(s *Step) bool { return (s.Verb == Limit || s.Verb == Cap) && s.Workload == w.Name })
		}
	}

	for _, w := range d.Workloads {
		// The API server allows a failure policy only with this.
		w.AwaitsFailure = w.AwaitsFailure || w.FailurePolicy != ""
	}
}

func (d *draft) setUpHas(verb recorded.Verb, w *Workload) bool {
	return slices.ContainsFunc(d.SetUp, func(s *Step) bool { return s.Verb == verb && s.Workload == w.Name })
}
