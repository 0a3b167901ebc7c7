package main

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

func TestPendingPodsGetNodesAndHolds(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := server.Open(server.Config{DataDir: t.TempDir()})
	must(err)
	defer s.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	client, err := berth.Dial(listener.Addr().String())
	must(err)
	defer client.Close()
	templates, err := readTemplates([]string{"large.yaml"})
	must(err)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	running.Go(func() { _ = s.Serve(ctx, listener, nil) }) // calls would fail
	running.Go(func() { provisioner{client, templates}.run(ctx) })

	// pend adds pods, and waits for the reservation that follows.
	pods := 0
	pend := func(cpus ...int) (holdsByNode []int) {
		var request berthv1.ApplyRequest
		for _, cpu := range cpus {
			pods++
			text := fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: pod-%d}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %d}}}]}}`, pods, cpu)
			request.Changes = append(request.Changes, &berthv1.Change{Change: &berthv1.Change_Put{Put: &berthv1.Manifest{Content: &berthv1.Manifest_Text{Text: text}}}})
		}
		applied, err := client.Inventory().Apply(ctx, &request)
		must(err)
		watch, err := client.Inventory().Watch(ctx, &berthv1.WatchRequest{AfterRevision: applied.GetRevision()})
		must(err)
		for range 2 { // the nodes, and then the holds
			_, err = watch.Recv()
			must(err)
		}
		found, err := client.Reservations().ListReservations(ctx, &berthv1.ListReservationsRequest{})
		must(err)
		holds := map[string]int{}
		for _, reservation := range found.GetReservations() {
			for _, hold := range reservation.GetHolds() {
				if hold.GetState() == berthv1.HoldState_HOLD_STATE_CLAIMED {
					holds[hold.GetNode()]++
				}
			}
		}
		return slices.Sorted(maps.Values(holds))
	}

	// A node has eight CPUs, so none helps a pod of nine.
	if got, want := pend(4, 4, 4, 9), []int{1, 2}; !slices.Equal(got, want) {
		t.Errorf("the nodes have %v holds, want %v", got, want)
	}
	// The large pod is first, or the scheduler would give the empty node to the small one.
	if got, want := pend(8, 4), []int{1, 2, 2}; !slices.Equal(got, want) {
		t.Errorf("with two more pods the nodes have %v holds, want %v", got, want)
	}
	status, err := client.Inventory().Status(ctx, &berthv1.StatusRequest{})
	must(err)
	if got := status.GetObjects()["Node"]; got != 3 {
		t.Errorf("there are %d nodes, want 3", got)
	}
}
