package peer

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// Assume puts a pending pod on a node of the caller's choice, and reserves the
// volumes that it takes there.
func (p *Peer) Assume(pod *corev1.Pod, nodeName string) error {
	pod, _, err := p.enqueue(pod)
	if err != nil {
		return err
	}
	bound := pod.DeepCopy()
	bound.Spec.NodeName, bound.Status.NominatedNodeName = nodeName, ""
	// Each profile keeps its own reservations. In a real cluster the others learn
	// of them from the API server a moment later.
	for _, profile := range p.scheduler.Profiles {
		if err := p.reserve(profile, pod, nodeName); err != nil {
			return fmt.Errorf("reserve volumes for %s on %s: %w", pod.Name, nodeName, err)
		}
	}
	return p.Put(bound)
}

func (p *Peer) reserve(profile framework.Framework, pod *corev1.Pod, nodeName string) error {
	if len(pod.Spec.Volumes) == 0 {
		return nil
	}
	if err := p.Refresh(); err != nil {
		return err
	}
	node, err := p.snapshot.Get(nodeName)
	if err != nil {
		return err
	}
	// Filter is where VolumeBinding picks the volumes that Reserve takes. Whether
	// the other plugins like the node is the caller's business.
	state := framework.NewCycleState()
	if _, status, _ := profile.RunPreFilterPlugins(p.ctx, state, pod); !status.IsSuccess() {
		return status.AsError()
	}
	skipped := state.GetSkipFilterPlugins()
	for _, plugin := range profile.ListPlugins().Filter.Enabled {
		if plugin.Name != names.VolumeBinding {
			skipped.Insert(plugin.Name)
		}
	}
	if status := profile.RunFilterPlugins(p.ctx, state, pod, node); !status.IsSuccess() {
		return status.AsError()
	}
	p.onUndo(func() error {
		profile.RunReservePluginsUnreserve(p.ctx, state, pod, nodeName)
		return nil
	})
	return profile.RunReservePluginsReserve(p.ctx, state, pod, nodeName).AsError()
}
