package whatif

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Usage is one resource over some nodes: millicores for CPU, else whole units.
type Usage struct {
	Resource               corev1.ResourceName
	Allocatable, Requested int64
}

// UsageOf adds up each resource that some nodes have.
func UsageOf(s *cluster.Snapshot, nodes cluster.NodeSet) (all []Usage) {
	for name, r := range s.Resources() {
		u := Usage{Resource: name}
		for n := range nodes.All() {
			u.Allocatable = min(u.Allocatable+r.Allocatable.Get(int(n)), mostUsage)
			u.Requested = min(u.Requested+r.Requested.Get(int(n)), mostUsage)
		}
		if u.Allocatable > 0 {
			all = append(all, u)
		}
	}
	return all
}

const mostUsage = 1 << 62

// InService returns the nodes that are not cordoned, failed or leaving.
func InService(s *cluster.Snapshot) cluster.NodeSet {
	nodes := s.AllNodes()
	s.Cordoned().RemoveFrom(nodes)
	for _, tainted := range s.Taints() {
		if cluster.IsTransient(tainted.Taint) {
			tainted.Nodes.RemoveFrom(nodes)
		}
	}
	return nodes
}

// amounts adds up requests by resource.
type amounts map[corev1.ResourceName]int64

func (a amounts) add(requests cluster.Amounts, times int64) {
	for _, request := range requests {
		a[request.Name] = min(a[request.Name]+min(request.Value, mostUsage/max(times, 1))*times, mostUsage)
	}
}
