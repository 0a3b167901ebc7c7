package server_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestNodes(t *testing.T) {
	s := start(t, t.TempDir())
	c, inventory := overGRPC(t, s), berthv1.NewInventoryServiceClient(dialGRPC(t, s))
	nodes := func(request *berthv1.NodesRequest) *berthv1.NodesResponse {
		t.Helper()
		response, err := inventory.Nodes(t.Context(), request)
		must(t, err)
		return response
	}
	c.apply(put(node("b", 8), `
apiVersion: v1
kind: Node
metadata: {name: a, labels: {disk: ssd}}
spec: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]}
status: {allocatable: {cpu: 1500m}}`))
	c.apply(put(
		pod("plain", 1, `"nodeName": "b"`),
		pod("init", 1, `"nodeName": "b"`, `"initContainers": [{"name": "i", "image": "i", "resources": {"requests": {"cpu": "3"}}}]`),
		pod("pending", 1), pod("orphan", 1, `"nodeName": "gone"`),
		`{apiVersion: v1, kind: Pod, metadata: {name: done}, spec: {nodeName: b, containers: [{name: c, image: c}]}, status: {phase: Succeeded}}`,
	))
	a := &berthv1.NodeSummary{Name: "a", Labels: map[string]string{"disk": "ssd"}, Taints: []string{"dedicated=batch:NoSchedule"}, Allocatable: map[string]int64{"cpu": 1500}}
	b := &berthv1.NodeSummary{
		Name: "b", Allocatable: map[string]int64{"cpu": 8000, "memory": 16 << 30, "pods": 110}, Requested: map[string]int64{"cpu": 4000, "pods": 2},
	}

	all := nodes(&berthv1.NodesRequest{LabelKeys: []string{"disk"}})
	equal(t, "nodes", all.Nodes, []*berthv1.NodeSummary{a, b})
	equal(t, "label keys", all.LabelKeys, []string{"disk", "name"})

	b.Labels = map[string]string{"name": "b"}
	b.Pods = []*berthv1.PodSummary{
		{Pod: "default/init", Workload: "Pod/default/init", Requests: map[string]int64{"cpu": 3000}},
		{Pod: "default/plain", Workload: "Pod/default/plain", Requests: map[string]int64{"cpu": 1000}},
	}
	equal(t, "one node", nodes(&berthv1.NodesRequest{Name: "b"}).Nodes, []*berthv1.NodeSummary{b})

	equal(t, "requests in the past", len(nodes(&berthv1.NodesRequest{View: &berthv1.View{Revision: 1}}).Nodes[1].Requested), 0)
	failed := nodes(&berthv1.NodesRequest{View: &berthv1.View{Changes: changes(
		&berthv1.Change{Change: &berthv1.Change_FailNodes{FailNodes: &berthv1.NodeSelection{Names: []string{"b"}}}},
	)}})
	equal(t, "out of service", []bool{failed.Nodes[0].OutOfService, failed.Nodes[1].OutOfService}, []bool{false, true})

	_, err := inventory.Nodes(t.Context(), &berthv1.NodesRequest{Name: "gone"})
	refused(t, err, codes.NotFound, `"gone"`)
}
