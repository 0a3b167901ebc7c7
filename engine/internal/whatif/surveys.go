package whatif

import (
	"context"
	"sync"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Drainer returns what drains one node, for many that are each tried alone. w needs a Memo.
func (w World) Drainer(ctx context.Context) func(node string) (*Effects, error) {
	censuses := new(sync.Map)
	return func(node string) (*Effects, error) {
		sim := w.begin(ctx, false)
		sim.censuses = censuses
		return &sim.Effects, sim.run([]Change{{Action: Drain, Nodes: Selection{Names: []string{node}}}})
	}
}

// EvictFirst begins the drain of a pod's node with that pod, and goes no further. The controllers of
// the node's other pods wake all the same, as what they had left undone may make room.
func (w World) EvictFirst(ctx context.Context, pod *cluster.Pod) (*Result, error) {
	sim := w.begin(ctx, false)
	sim.onlyEvicted = pod.Path
	return &sim.Result, sim.run([]Change{{Action: Drain, Nodes: Selection{Names: []string{pod.Node}}}})
}

// Restart rolls a workload to the template that it has, and returns the pod that it waits for
// if it stalls. It is for many that are each tried alone, so the cluster's pending pods have a
// turn, as in Rollout, only to confirm a stall.
func (w World) Restart(ctx context.Context, object manifest.Object) (*Rollout, *Failure, error) {
	sim := w.begin(ctx, false)
	sim.restarts = true
	if err := sim.run([]Change{{Action: Apply, Objects: []manifest.Object{object.DeepCopyObject().(manifest.Object)}}}); err != nil {
		return nil, nil, err
	}
	if len(sim.records) == 0 { // a controller above it would undo the change
		return new(Rollout), nil, nil
	}
	if first := sim.records[0]; first.Completes {
		return first.Rollout, nil, nil
	}
	r, err := w.roll(ctx, object)
	switch {
	case err != nil:
		return nil, nil, err
	case r.Completes:
		return r.Rollout, nil, nil
	}
	return r.Rollout, &r.stall, nil
}
