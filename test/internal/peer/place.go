package peer

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// Assume puts a pending pod on a node of the caller's choice, and reserves the
// volumes and devices that it takes there.
func (p *Peer) Assume(pod *corev1.Pod, nodeName string) error {
	pod, _, err := p.enqueue(pod)
	if err != nil {
		return err
	}
	if err := p.allocate(pod, nodeName); err != nil {
		return fmt.Errorf("allocate devices for %s on %s: %w", pod.Name, nodeName, err)
	}
	for ; len(p.evicted) > 0; p.evicted = p.evicted[1:] {
		if err := p.release(p.evicted[0]); err != nil {
			return err
		}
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
	// Filter is where VolumeBinding picks the volumes that Reserve takes.
	state, err := p.filterBy(names.VolumeBinding, profile, pod, nodeName)
	if err != nil {
		return err
	}
	p.onUndo(func() error {
		profile.RunReservePluginsUnreserve(p.ctx, state, pod, nodeName)
		return nil
	})
	return profile.RunReservePluginsReserve(p.ctx, state, pod, nodeName).AsError()
}

// filterBy runs one plugin's Filter on a node. Whether the others like it is the caller's business.
func (p *Peer) filterBy(name string, profile framework.Framework, pod *corev1.Pod, nodeName string) (fwk.CycleState, error) {
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	node, err := p.snapshot.Get(nodeName)
	if err != nil {
		return nil, err
	}
	state := framework.NewCycleState()
	if _, status, _ := profile.RunPreFilterPlugins(p.ctx, state, pod); !status.IsSuccess() {
		return nil, status.AsError()
	}
	skipped := state.GetSkipFilterPlugins()
	for _, plugin := range profile.ListPlugins().Filter.Enabled {
		if plugin.Name != name {
			skipped.Insert(plugin.Name)
		}
	}
	return state, profile.RunFilterPlugins(p.ctx, state, pod, node).AsError()
}
