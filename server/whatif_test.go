package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
)

// whatIfClient gives WhatIfService's generated clients one shape.
type whatIfClient struct {
	*client
	WhatIf      call[berthv1.WhatIfRequest, berthv1.WhatIfResponse]
	Capacity    call[berthv1.CapacityRequest, berthv1.CapacityResponse]
	Rollout     call[berthv1.RolloutRequest, berthv1.RolloutResponse]
	Provision   call[berthv1.ProvisionRequest, berthv1.ProvisionResponse]
	Consolidate call[berthv1.ConsolidateRequest, berthv1.ConsolidateResponse]
	Resilience  func(context.Context, *berthv1.ResilienceRequest) ([]*berthv1.ResilienceResponse, error)
}

func whatIfOverGRPC(t *testing.T, s *service) *whatIfClient {
	c := berthv1.NewWhatIfServiceClient(dialGRPC(t, s))
	return &whatIfClient{
		overGRPC(t, s), plain(c.WhatIf), plain(c.Capacity), plain(c.Rollout), plain(c.Provision), plain(c.Consolidate),
		func(ctx context.Context, request *berthv1.ResilienceRequest) (parts []*berthv1.ResilienceResponse, err error) {
			stream, err := c.Resilience(ctx, request)
			for err == nil {
				var part *berthv1.ResilienceResponse
				if part, err = stream.Recv(); err == nil {
					parts = append(parts, part)
				}
			}
			if errors.Is(err, io.EOF) {
				return parts, nil
			}
			return nil, err
		},
	}
}

func whatIfOverConnect(t *testing.T, s *service) *whatIfClient {
	c := berthv1connect.NewWhatIfServiceClient(httpClient(t), s.url)
	return &whatIfClient{
		overHTTP()(t, s), c.WhatIf, c.Capacity, c.Rollout, c.Provision, c.Consolidate,
		func(ctx context.Context, request *berthv1.ResilienceRequest) (parts []*berthv1.ResilienceResponse, err error) {
			stream, err := c.Resilience(ctx, request)
			if err != nil {
				return nil, err
			}
			for stream.Receive() {
				parts = append(parts, stream.Msg())
			}
			return parts, errors.Join(stream.Err(), stream.Close())
		},
	}
}

// webOf is a StatefulSet, which has web-0 on node a in onTwoNodes.
func webOf(replicas, cpus int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %d}}}]}}}}`, replicas, cpus)
}

// onTwoNodes runs a test over each transport. Nodes a and b have 4 cpu each; web-0
// takes 2 of a's, and a pod without a controller 1 of b's. No test may change that.
func onTwoNodes(t *testing.T, test func(*testing.T, *whatIfClient)) {
	const replica = `{apiVersion: v1, kind: Pod, metadata: {name: web-0, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, controller: true}]},
  spec: {nodeName: a, containers: [{name: app, image: app, resources: {requests: {cpu: 2}}}]}}`
	for name, dial := range map[string]func(*testing.T, *service) *whatIfClient{"gRPC": whatIfOverGRPC, "Connect": whatIfOverConnect} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, start(t, t.TempDir()))
			c.apply(put(node("a", 4), node("b", 4), webOf(1, 2), replica, pod("bare", 1, `"nodeName": "b"`)))
			before := c.list(&berthv1.ListRequest{})
			test(t, c)
			equal(t, "the inventory", c.list(&berthv1.ListRequest{}), before)
		})
	}
}

func draining(names ...string) *berthv1.Change {
	return &berthv1.Change{Change: &berthv1.Change_DrainNodes{DrainNodes: &berthv1.NodeSelection{Names: names}}}
}

func editsOfA(edits ...string) *berthv1.NodeEdits {
	return &berthv1.NodeEdits{Nodes: &berthv1.NodeSelection{Selector: "name=a"}, Edits: edits}
}

func scalingWeb(replicas int32) *berthv1.Change {
	return &berthv1.Change{Change: &berthv1.Change_Scale{Scale: &berthv1.Scale{Workload: ref("StatefulSet", "web"), Replicas: replicas}}}
}

func addingNodes(nodes *berthv1.NewNodes) *berthv1.Change {
	return &berthv1.Change{Change: &berthv1.Change_AddNodes{AddNodes: nodes}}
}

func storedWeb() *berthv1.Workload {
	return &berthv1.Workload{Objects: []*berthv1.ObjectRef{ref("StatefulSet", "web")}}
}

func TestWhatIf(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		got, err := c.WhatIf(t.Context(), &berthv1.WhatIfRequest{Changes: changes(draining("a")), MemoryPressure: &berthv1.MemoryPressure{Node: "b"}})
		must(t, err)
		equal(t, "revision", got.Revision, 1)
		equal(t, "displaced", got.Displaced[0].Pod+" "+got.Displaced[0].Node, "default/web-0 b")
		equal(t, "pods under pressure, after the drain", len(got.EvictionOrder), 2)

		got, err = c.WhatIf(t.Context(), &berthv1.WhatIfRequest{Changes: changes(draining("a", "b"))})
		must(t, err)
		equal(t, "lost", got.Lost, []string{"default/bare"})
		equal(t, "stranded", got.Stranded[0].Explanation.Decision.Pod, "default/web-0")
	})
}

func TestCapacity(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		got, err := c.Capacity(t.Context(), &berthv1.CapacityRequest{Workload: workload(pod("p", 1))})
		must(t, err)
		equal(t, "replicas", got.Replicas, 5)
		equal(t, "limit", got.Limit.Decision.Message, "0/2 nodes are available: 2 Insufficient cpu.")
		got, err = c.Capacity(t.Context(), &berthv1.CapacityRequest{Workload: storedWeb(), CandidateNodes: []string{"b"}})
		must(t, err)
		equal(t, "replicas on b", got.Replicas, 1)
	})
}

func TestResilienceStreams(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		more := addingNodes(&berthv1.NewNodes{Template: &berthv1.NewNodes_Like{Like: "b"}, Count: 248})
		parts, err := c.Resilience(t.Context(), &berthv1.ResilienceRequest{By: "node", View: &berthv1.View{Changes: changes(more)}})
		must(t, err)
		losses := 0
		for _, part := range parts {
			losses += len(part.Losses)
			equal(t, "total", part.Total, 250)
		}
		equal(t, "losses", losses, 250)
		equal(t, "it comes in parts", len(parts) > 1, true)
		loss := parts[0].Losses[0]
		equal(t, "the first", []any{loss.Domain, loss.Nodes, loss.Verdict}, []any{"a", int32(1), berthv1.Verdict_VERDICT_NO})
		equal(t, "why", strings.Contains(loss.Workloads[0].Why, "a is unreachable"), true)
		loss.Workloads[0].Why = ""
		equal(t, "its workloads", loss.Workloads, []*berthv1.Impact{{Workload: "StatefulSet/default/web", Replicas: 1, Lost: 1, Stranded: 1, Harmed: true}})
	})
}

func TestRollout(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		for cpus, completes := range map[int]bool{4: true, 5: false} {
			got, err := c.Rollout(t.Context(), &berthv1.RolloutRequest{Workload: workload(webOf(1, cpus))})
			must(t, err)
			equal(t, "completes", got.Rollout.Completes, completes)
			equal(t, "explains a stall", got.Stall != nil, !completes)
			equal(t, "deleted", got.Rollout.Steps[0].Deleted, []string{"default/web-0"})
		}
	})
}

func TestProvision(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		priced := strings.Replace(node("large", 8), `"labels"`, `"annotations": {"berth/price": "1.5"}, "labels"`, 1)
		got, err := c.Provision(t.Context(), &berthv1.ProvisionRequest{
			Workload: workload(pod("p", 6), pod("q", 6), pod("huge", 9)), Templates: []*berthv1.Manifest{text(priced)},
		})
		must(t, err)
		equal(t, "add", got.Add, []*berthv1.Addition{{Template: "large", Count: 2, Price: 1.5, HourlyPrice: 1.5}})
		equal(t, "cost", got.Cost, 3)
		equal(t, "unhelped", got.Unhelped[0].Pods, []string{"default/huge"})
	})
}

func TestConsolidate(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		got, err := c.Consolidate(t.Context(), &berthv1.ConsolidateRequest{})
		must(t, err)
		equal(t, "remove", got.Remove, []string{"a"})
		equal(t, "kept", got.Kept[0].Node, "b")
	})
}

func TestEveryChangeWorksInAViewAndIsNotStored(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		b, large := &berthv1.NodeSelection{Selector: "b"}, &berthv1.NewNodes_Manifest{Manifest: text(node("c", 8))}
		const onA, nowhere = `"nodeSelector": {"name": "a"}`, "UNSCHEDULABLE"
		for name, test := range map[string]struct {
			change    *berthv1.Change
			pod, want string
		}{
			"drain":    {draining("a"), pod("p", 2), nowhere},
			"scale":    {scalingWeb(0), pod("p", 4), "a"},
			"add":      {addingNodes(&berthv1.NewNodes{Template: large, Count: 1}), pod("p", 8), "c"},
			"remove":   {&berthv1.Change{Change: &berthv1.Change_RemoveNodes{RemoveNodes: b}}, pod("p", 3), nowhere},
			"fail":     {&berthv1.Change{Change: &berthv1.Change_FailNodes{FailNodes: b}}, pod("p", 3), nowhere},
			"cordon":   {&berthv1.Change{Change: &berthv1.Change_CordonNodes{CordonNodes: b}}, pod("p", 3), nowhere},
			"uncordon": {&berthv1.Change{Change: &berthv1.Change_UncordonNodes{UncordonNodes: b}}, pod("p", 3), "b"},
			"label":    {&berthv1.Change{Change: &berthv1.Change_LabelNodes{LabelNodes: editsOfA("name-")}}, pod("p", 1, onA), nowhere},
			"taint":    {&berthv1.Change{Change: &berthv1.Change_TaintNodes{TaintNodes: editsOfA("x:NoSchedule")}}, pod("p", 1, onA), nowhere},
			"resize":   {&berthv1.Change{Change: &berthv1.Change_ResizeNodes{ResizeNodes: editsOfA("cpu=8")}}, pod("p", 6), "a"},
			"apply":    {&berthv1.Change{Change: &berthv1.Change_Apply{Apply: text(pod("q", 3))}}, pod("p", 3), nowhere},
			"delete":   {&berthv1.Change{Change: &berthv1.Change_Remove{Remove: ref("StatefulSet", "web")}}, pod("p", 4), "a"},
		} {
			got := c.schedule(&berthv1.ScheduleRequest{Workload: workload(test.pod), View: &berthv1.View{Changes: changes(test.change)}})
			outcome, _, _ := strings.Cut(outcomes(got), "-") // a new node's name has a suffix
			equal(t, name, outcome, test.want)

			_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(node("z", 1)), test.change)})
			refused(t, err, codes.InvalidArgument, "change 2")
		}
	})
}

func TestBadWhatIfs(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		ctx := t.Context()
		whatIf := func(change *berthv1.Change) error {
			return errorOf(c.WhatIf(ctx, &berthv1.WhatIfRequest{Changes: changes(change)}))
		}
		provision := func(template string) error {
			return errorOf(c.Provision(ctx, &berthv1.ProvisionRequest{Templates: []*berthv1.Manifest{text(template)}}))
		}
		counted := storedWeb()
		counted.Replicas = new(int32(-1))
		for want, failures := range map[codes.Code]map[string]error{
			codes.InvalidArgument: {
				"an empty change":      whatIf(&berthv1.Change{}),
				"no nodes":             whatIf(draining()),
				"negative replicas":    whatIf(scalingWeb(-1)),
				"no template":          whatIf(addingNodes(&berthv1.NewNodes{Count: 1})),
				"a bad taint":          whatIf(&berthv1.Change{Change: &berthv1.Change_TaintNodes{TaintNodes: editsOfA("x:Never")}}),
				"a bad quantity":       whatIf(&berthv1.Change{Change: &berthv1.Change_ResizeNodes{ResizeNodes: editsOfA("cpu=lots")}}),
				"capacity of nothing":  errorOf(c.Capacity(ctx, &berthv1.CapacityRequest{})),
				"capacity of a number": errorOf(c.Capacity(ctx, &berthv1.CapacityRequest{Workload: counted})),
				"no zones":             errorOf(c.Resilience(ctx, &berthv1.ResilienceRequest{})),
				"rollout of nothing":   errorOf(c.Rollout(ctx, &berthv1.RolloutRequest{})),
				"rollout of a pod":     errorOf(c.Rollout(ctx, &berthv1.RolloutRequest{Workload: workload(pod("p", 1))})),
				"rollout to -1":        errorOf(c.Rollout(ctx, &berthv1.RolloutRequest{Workload: counted})),
				"a pod as a template":  provision(pod("p", 1)),
				"a bad selector":       errorOf(c.Consolidate(ctx, &berthv1.ConsolidateRequest{Nodes: &berthv1.NodeSelection{Selector: "a in"}})),
			},
			codes.NotFound: {
				"a node to drain":       whatIf(draining("z")),
				"a node under pressure": errorOf(c.WhatIf(ctx, &berthv1.WhatIfRequest{MemoryPressure: &berthv1.MemoryPressure{Node: "z"}})),
				"a workload to roll":    errorOf(c.Rollout(ctx, &berthv1.RolloutRequest{Workload: &berthv1.Workload{Objects: []*berthv1.ObjectRef{ref("Deployment", "z")}}})),
			},
			codes.ResourceExhausted: {"too many replicas": whatIf(scalingWeb(150_001))},
			codes.OutOfRange:        {"a future revision": errorOf(c.Resilience(ctx, &berthv1.ResilienceRequest{View: &berthv1.View{Revision: 9}}))},
		} {
			for name, err := range failures {
				t.Run(name, func(t *testing.T) { refused(t, err, want) })
			}
		}
	})
}

// The rollout is seconds of work, so the deadline always comes first.
func TestAWhatIfStopsAtTheDeadline(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, c *whatIfClient) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		roomy := &berthv1.Change{Change: &berthv1.Change_ResizeNodes{ResizeNodes: editsOfA("pods=150000")}}
		_, err := c.Rollout(ctx, &berthv1.RolloutRequest{View: &berthv1.View{Changes: changes(roomy)}, Workload: workload(webOf(20_000, 0))})
		refused(t, err, codes.DeadlineExceeded)
	})
}
