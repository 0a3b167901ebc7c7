package server_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestAFixsChangesAreAView(t *testing.T) {
	const (
		cordoned = `{apiVersion: v1, kind: Node, metadata: {name: shut, labels: {disk: nvme}}, spec: {unschedulable: true}, status: {allocatable: {cpu: 4, pods: 9}}}`
		agent    = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: app, image: app}]}}}}`
		quota = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {cpu: 7}}}`
	)
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 4), node("b", 4), cordoned, agent, quota, pod("busy", 4, `"nodeName": "b"`)))
		seen := map[berthv1.EditKind]bool{}
		for _, asked := range []string{
			pod("picky", 2, `"nodeSelector": {"disk": "nvme"}`),
			pod("stubborn", 2, `"nodeSelector": {"name": "b"}`, `"preemptionPolicy": "PreemptLowerPriority"`),
			pod("greedy", 4),
			pod("second", 1, `"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "name", "labelSelector": {}}]}}`,
				`"nodeSelector": {"name": "b"}`),
		} {
			response, err := c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: workload(asked)})
			must(t, err)
			for _, fix := range response.Fixes {
				if fix.Patch != nil {
					equal(t, "the manifest to patch", fix.Patch.Manifest, "test.yaml")
					continue
				}
				seen[fix.Edits[0].Kind] = true
				after := c.schedule(&berthv1.ScheduleRequest{View: &berthv1.View{Changes: fix.Changes}, Workload: workload(asked)})
				equal(t, fix.Edits[0].Description, outcomes(after), fix.Node)
			}
		}
		equal(t, "kinds of edit", seen, map[berthv1.EditKind]bool{
			berthv1.EditKind_EDIT_KIND_UNCORDON: true, berthv1.EditKind_EDIT_KIND_LABEL: true, berthv1.EditKind_EDIT_KIND_EVICT: true,
			berthv1.EditKind_EDIT_KIND_RAISE_QUOTA: true, berthv1.EditKind_EDIT_KIND_ADD_NODE: true,
		})
	})
}

func TestExplainRefusals(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		_, err := c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: workload(pod("p", 1)), Pending: &berthv1.PendingPods{}})
		refused(t, err, codes.InvalidArgument, "not both")
		_, err = c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: workload(pod("p", 1)), Node: "gone"})
		refused(t, err, codes.NotFound, "gone")
	})
}
