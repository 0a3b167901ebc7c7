package server_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

// smallBudget leaves 40 MiB for large calls.
const smallBudget = 64 << 20

func TestWhatWouldPassTheMemoryBudgetIsRefused(t *testing.T) {
	s := startWith(t, server.Config{MemoryBudget: smallBudget})
	replicas := func(kind string, n int) *berthv1.ScheduleRequest {
		return &berthv1.ScheduleRequest{Workload: workload(controller(kind, fmt.Sprint("replicas: ", n), app))}
	}
	holds := reserving("r", controller("Deployment", "replicas: 1000", app+", hostname: "+strings.Repeat("x", 100_000)))
	equal(t, "decisions within it", len(overGRPC(t, s).schedule(replicas("Deployment", 2000)).GetDecisions()), 2000)
	for name, dial := range transports {
		t.Run(name, func(t *testing.T) {
			c := dial(t, s)
			c.apply(put(node("a", 4)))
			for what, request := range map[string]*berthv1.ScheduleRequest{
				"replicas":     replicas("Deployment", 150_000),
				"copies":       replicas("StatefulSet", 20_000),
				"holds":        holds,
				"empty fields": {CandidateNodes: make([]string, 300_000)},
				"empty values": {Workload: workload(pod("p", 1, `"initContainers": [`+strings.Repeat("{},", 200_000)+`{}]`))},
				"documents":    {Workload: workload("[" + repeated(20_000, `{"kind": "ConfigMap"}`) + "]")},
			} {
				t.Run(what, func(t *testing.T) {
					refusedFor(t, errorOf(c.Schedule(t.Context(), request)), codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT, "budget of 64 MiB")
				})
			}
			for range 2 { // each takes over half of it, and gives it back
				c.apply(put("[" + repeated(7000, `{"kind": "ConfigMap"}`) + "]"))
			}
		})
	}
}

func TestAnAnswerIsChargedUntilItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := startPiped(t, server.Config{MemoryBudget: smallBudget}).dial(t)
		must(t, errorOf(berthv1.NewInventoryServiceClient(conn).Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(bulkyNode("a")))})))
		get := &berthv1.GetRequest{Ref: ref("Node", "a")}
		var unread []grpc.ClientStream
		for range 40 {
			stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{}, berthv1.InventoryService_Get_FullMethodName)
			must(t, err)
			must(t, stream.SendMsg(get))
			synctest.Wait()
			unread = append(unread, stream)
		}
		ask := func() error { return errorOf(berthv1.NewInventoryServiceClient(conn).Get(t.Context(), get)) }
		refusedFor(t, ask(), codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_BUSY, "other calls have")
		for _, stream := range unread[:10] {
			must(t, stream.RecvMsg(new(berthv1.GetResponse)))
		}
		must(t, ask())
	})
}
