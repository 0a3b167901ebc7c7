package whatif

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/workload"
)

// evictByDeviceTaints evicts the pods of each claim on whose devices the changes have put a NoExecute taint.
func (sim *simulation) evictByDeviceTaints() {
	if !sim.wrote {
		return
	}
	now, before := devices.NewJudge(sim.s, nil), devices.NewJudge(sim.Base, nil)
	for _, claim := range slices.Collect(cluster.List[*resourcev1.ResourceClaim](sim.s, "")) {
		eviction := now.Evicting(claim)
		if sim.stopped() || eviction == nil || before.Evicting(claim) != nil {
			continue
		}
		for _, user := range claim.Status.ReservedFor {
			if stored := sim.s.Pod(claim.Namespace + "/" + user.Name); stored != nil && stored.Node != "" && workload.StateOf(sim.s, stored).Live() {
				sim.Evictions = append(sim.Evictions, Eviction{Pod: stored.Path, Node: stored.Node, DelaySeconds: eviction.DelaySeconds})
				sim.end(stored)
			}
		}
	}
}
