package extender

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// evictions is kube-scheduler's ExtenderPreemptionArgs: the nodes on which a pod would
// fit without some others. Those come whole unless we are taken for nodeCacheCapable.
type evictions struct {
	offer
	byNode map[string]*extenderv1.MetaVictims
}

// maxVictims is all the pods of a question's limit.
const maxVictims = 150_000

func readEvictions(body []byte) (*evictions, error) {
	type victims map[nodeName]struct {
		Pods             []excerpt
		NumPDBViolations int64
	}
	var args struct {
		Pod                                      *pod
		NodeNameToVictims, NodeNameToMetaVictims victims
	}
	const victimsDepth = 4
	if err := checkShape(body, victimsDepth, maxVictims, errTooManyVictims); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(body, &args); err != nil {
		return nil, err
	}
	if args.Pod == nil || args.NodeNameToVictims == nil && args.NodeNameToMetaVictims == nil {
		return nil, errors.New("it needs Pod, and NodeNameToVictims or NodeNameToMetaVictims")
	}
	e := &evictions{offer: offer{Pod: args.Pod}, byNode: map[string]*extenderv1.MetaVictims{}}
	for _, either := range []victims{args.NodeNameToVictims, args.NodeNameToMetaVictims} {
		for node, given := range either {
			kept := &extenderv1.MetaVictims{NumPDBViolations: given.NumPDBViolations}
			for _, item := range given.Pods {
				var victim struct {
					UID      nodeName // which is no longer than one
					Metadata struct{ UID nodeName }
				}
				if err := json.Unmarshal(item, &victim); err != nil {
					return nil, err
				}
				uid := string(victim.UID + victim.Metadata.UID)
				kept.Pods, e.victims = append(kept.Pods, &extenderv1.MetaPod{UID: uid}), append(e.victims, uid)
			}
			e.byNode[string(node)] = kept
		}
	}
	e.names = slices.Sorted(maps.Keys(e.byNode))
	return e, nil
}

var errTooManyVictims = errors.New("the nodes and their victims are over the limit of 150,000 values")

// preempt takes out the nodes that filter would reject once their victims had gone. It
// never adds a victim. The reply has UIDs, however the victims came.
func (e *extender) preempt(ctx context.Context, asked *evictions) extenderv1.ExtenderPreemptionResult {
	if e.enforce {
		for _, node := range e.assess(ctx, &asked.offer).GetNodes() {
			if node.GetHeld() {
				delete(asked.byNode, node.GetName())
				e.counts.spared.Add(1)
			}
		}
	}
	return extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: asked.byNode}
}
