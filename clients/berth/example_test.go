package berth_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

const (
	node = `{apiVersion: v1, kind: Node, metadata: {name: edge-1}, status: {allocatable: {cpu: 4, pods: 110}}}`
	pod  = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: nginx, resources: {requests: {cpu: 3}}}]}}`
)

func text(yaml string) *berthv1.Manifest {
	return &berthv1.Manifest{Content: &berthv1.Manifest_Text{Text: yaml}}
}

// serve stands in for `berth serve`, until ctx ends.
func serve(ctx context.Context) (address string) {
	s, err := server.Open(server.Config{})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() {
		check(s.Serve(ctx, listener, nil))
		check(s.Close())
	}()
	return listener.Addr().String()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Store a node, and ask where two replicas would run.
func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client, err := berth.Dial(serve(ctx))
	check(err)
	defer client.Close()

	_, err = client.Inventory().Apply(ctx, &berthv1.ApplyRequest{
		Changes: []*berthv1.Change{{Change: &berthv1.Change_Put{Put: text(node)}}},
	})
	check(err)
	answer, err := client.Placement().Schedule(ctx, &berthv1.ScheduleRequest{
		Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{text(pod)}, Replicas: new(int32(2))},
	})
	check(err)
	for _, decision := range answer.GetDecisions() {
		fmt.Println(decision.GetPod(), decision.GetOutcome(), decision.GetNode()+decision.GetMessage())
	}
	// Output:
	// default/web-0 OUTCOME_PLACED edge-1
	// default/web-1 OUTCOME_UNSCHEDULABLE 0/1 nodes are available: 1 Insufficient cpu.
}

// Ask how many nodes of a template three replicas need.
func ExampleClient_WhatIf() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client, err := berth.Dial(serve(ctx))
	check(err)
	defer client.Close()

	plan, err := client.WhatIf().Provision(ctx, &berthv1.ProvisionRequest{
		Workload:  &berthv1.Workload{Manifests: []*berthv1.Manifest{text(pod)}, Replicas: new(int32(3))},
		Templates: []*berthv1.Manifest{text(node)},
	})
	check(err)
	for _, add := range plan.GetAdd() {
		fmt.Println(add.GetCount(), "like", add.GetTemplate())
	}
	// Output: 3 like edge-1
}

// From a pod, with a mounted CA and a projected token. Both may be rotated.
func ExampleDial() {
	client, err := berth.Dial("berth.berth-system.svc:7400",
		berth.WithTLS("/etc/berth/ca.crt"),
		berth.WithTokenFile("/var/run/secrets/berth/token"))
	check(err)
	defer client.Close()
}

func ExampleWithToken() {
	_, err := berth.Dial("berth.example:7400", berth.WithToken("secret"))
	fmt.Println(err)
	// Output: a token cannot go to berth.example:7400 without TLS, as it is not a loopback address
}
