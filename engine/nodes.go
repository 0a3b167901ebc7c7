package engine

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// NodeSummary is a node as the scheduler sees it. Its labels and taints are the
// snapshot's own: do not change them.
type NodeSummary struct {
	Name         string
	Labels       map[string]string
	Taints       []corev1.Taint
	OutOfService bool         // cordoned, failed or leaving
	Usage        []Usage      // each resource that it has, or that its pods request
	Pods         []PodSummary // by name; only Node sets it
}

// PodSummary is a pod on a node.
type PodSummary struct {
	Pod         string       // "namespace/name"
	Workload    manifest.Key // the topmost controller in the inventory, or the pod
	Requests    map[corev1.ResourceName]int64
	Terminating bool
}

// Nodes summarises every node, by name. It reads no pod.
func (s *Snapshot) Nodes() []NodeSummary {
	inService := whatif.InService(&s.state)
	nodes := make([]NodeSummary, 0, s.Count(manifest.Node))
	for n := range s.state.AllNodes().All() {
		nodes = append(nodes, s.summarise(n, inService))
	}
	slices.SortFunc(nodes, func(a, b NodeSummary) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// Node summarises one node, with its pods.
func (s *Snapshot) Node(name string) (NodeSummary, error) {
	n, ok := s.state.NodeNamed(name)
	if !ok {
		return NodeSummary{}, words.Errorf("node %q is %w", words.Node(name), cluster.ErrNotFound)
	}
	node := s.summarise(n, whatif.InService(&s.state))
	for _, pod := range s.state.Node(n).Pods {
		requests := map[corev1.ResourceName]int64{}
		for _, request := range pod.Requests {
			requests[request.Name] = request.Value
		}
		owner := manifest.KeyOf(workload.Owner(&s.state, s.state.Object(pod.Key())))
		node.Pods = append(node.Pods, PodSummary{pod.Path, owner, requests, pod.Terminating})
	}
	slices.SortFunc(node.Pods, func(a, b PodSummary) int { return cmp.Compare(a.Pod, b.Pod) })
	return node, nil
}

// NodeOf returns the node of a pod, given as "namespace/name". It is empty if there is none.
func (s *Snapshot) NodeOf(pod string) string {
	if p := s.state.Pod(pod); p != nil {
		return p.Node
	}
	return ""
}

func (s *Snapshot) summarise(n cluster.NodeID, inService cluster.NodeSet) NodeSummary {
	node := s.state.Node(n)
	summary := NodeSummary{Name: node.Name, Labels: node.Labels, Taints: node.Taints, OutOfService: !inService.Has(n)}
	for name, r := range s.state.Resources() {
		usage := Usage{Resource: name, Allocatable: r.Allocatable.Get(int(n)), Requested: r.Requested.Get(int(n))}
		if usage.Allocatable > 0 || usage.Requested > 0 {
			summary.Usage = append(summary.Usage, usage)
		}
	}
	return summary
}
