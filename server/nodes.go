package server

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) Nodes(ctx context.Context, request *berthv1.NodesRequest) (*berthv1.NodesResponse, error) {
	q, err := h.viewQuestion(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	nodes := make([]engine.NodeSummary, 1)
	if request.GetName() == "" {
		nodes = q.snapshot.Nodes()
	} else if nodes[0], err = q.snapshot.Node(request.GetName()); err != nil {
		return nil, invalid(err)
	}
	wanted := map[string]bool{}
	for _, key := range request.GetLabelKeys() {
		wanted[key] = true
	}
	response := &berthv1.NodesResponse{Revision: uint64(q.revision), Report: q.reportMessage()}
	keys := map[string]bool{}
	for i := range nodes {
		message := nodeMessage(&nodes[i])
		for key, value := range nodes[i].Labels {
			if keys[key] = true; len(wanted) == 0 || wanted[key] {
				message.Labels[key] = value
			}
		}
		response.Nodes = append(response.Nodes, message)
	}
	response.LabelKeys = slices.Sorted(maps.Keys(keys))
	return response, nil
}

// nodeMessage leaves the labels to its caller.
func nodeMessage(n *engine.NodeSummary) *berthv1.NodeSummary {
	message := &berthv1.NodeSummary{
		Name: n.Name, Taints: each(n.Taints, (*corev1.Taint).ToString), OutOfService: n.OutOfService, Pods: each(n.Pods, podMessage),
		Labels: map[string]string{}, Allocatable: map[string]int64{}, Requested: map[string]int64{},
	}
	for _, usage := range n.Usage {
		if usage.Allocatable > 0 {
			message.Allocatable[string(usage.Resource)] = usage.Allocatable
		}
		if usage.Requested > 0 {
			message.Requested[string(usage.Resource)] = usage.Requested
		}
	}
	return message
}

func podMessage(p *engine.PodSummary) *berthv1.PodSummary {
	return &berthv1.PodSummary{Pod: p.Pod, Workload: p.Workload.String(), Requests: amountsMessage(p.Requests), Terminating: p.Terminating}
}
