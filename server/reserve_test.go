package server_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/durationpb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

func reserving(id string, objects ...string) *berthv1.ScheduleRequest {
	return &berthv1.ScheduleRequest{Workload: workload(objects...), Reserve: &berthv1.Reserve{Id: id}}
}

// reservationsAt gives each reservation as "id: node STATE".
func reservationsAt(t *testing.T, conn *grpc.ClientConn, revision uint64) (lines []string) {
	t.Helper()
	response, err := berthv1.NewReservationServiceClient(conn).ListReservations(t.Context(), &berthv1.ListReservationsRequest{Revision: revision})
	must(t, err)
	for _, r := range response.Reservations {
		line := r.Id + ":"
		for _, hold := range r.Holds {
			line += " " + hold.Node + " " + strings.TrimPrefix(hold.State.String(), "HOLD_STATE_")
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRacingCallersAreServedOneAtATime(t *testing.T) {
	plain := func(i int) string { return pod(fmt.Sprint("p", i%8), 1) } // names repeat, and must not matter
	apart := func(i int) string {
		return strings.Replace(pod(fmt.Sprint("p", i), 1, `"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
			[{"topologyKey": "name", "labelSelector": {"matchLabels": {"app": "db"}}}]}}`), `"metadata": {`, `"metadata": {"labels": {"app": "db"}, `, 1)
	}
	nodes := []string{node("a", 4), node("b", 4), node("c", 5)}
	quota := `{"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"requests.cpu": "7"}}}`
	for name, c := range map[string]struct {
		cluster []string
		pods    func(int) string
		fit     int
	}{
		"capacity":      {nodes, plain, 13},
		"anti-affinity": {nodes, apart, 3},
		"quota":         {append([]string{quota}, nodes...), plain, 7},
		"pairs":         {nodes, func(i int) string { return documents(plain(i), plain(i+1)) }, 6},
	} {
		t.Run(name, func(t *testing.T) {
			racing, serial := overGRPC(t, start(t, t.TempDir())), overGRPC(t, start(t, ""))
			racing.apply(put(c.cluster...))
			serial.apply(put(c.cluster...))
			type exchange struct {
				request  *berthv1.ScheduleRequest
				response *berthv1.ScheduleResponse
				err      error
			}
			calls := make([]exchange, 64)
			var group sync.WaitGroup
			for i := range calls {
				call := &calls[i]
				call.request = reserving(fmt.Sprint("r", i), c.pods(i))
				call.request.AllOrNothing = true
				group.Go(func() { call.response, call.err = racing.Schedule(t.Context(), call.request) })
			}
			group.Wait()

			// A caller who got nothing came after the one who made its revision.
			slices.SortFunc(calls, func(a, b exchange) int {
				return cmp.Or(cmp.Compare(a.response.GetRevision(), b.response.GetRevision()), cmp.Compare(b.response.GetReservation(), a.response.GetReservation()))
			})
			granted := 0
			for _, call := range calls {
				must(t, call.err)
				granted += min(len(call.response.Reservation), 1)
				want := serial.schedule(call.request)
				want.ExpireTime = call.response.ExpireTime
				equal(t, call.request.Reserve.Id, call.response, want)
			}
			equal(t, "reservations", granted, c.fit)
		})
	}
}

// These are too many pods to choose afresh, and all callers first choose the same nodes.
func TestRacingGangsOverCommitNoNode(t *testing.T) {
	c := overGRPC(t, start(t, t.TempDir()))
	c.apply(put("[" + repeated(11, node("n#", 5)) + "]"))
	responses := make([]*berthv1.ScheduleResponse, 32)
	var group sync.WaitGroup
	for i := range responses {
		request := reserving(fmt.Sprint("r", i), pod("p", 1))
		request.Workload.Replicas, request.AllOrNothing = new(int32(10)), true
		group.Go(func() {
			var err error
			if responses[i], err = c.Schedule(t.Context(), request); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	granted, held := 0, map[string]int{}
	for _, response := range responses {
		granted += min(len(response.GetReservation()), 1)
		for _, d := range response.GetDecisions() {
			held[d.GetNode()]++
			if d.GetNode() != "" && held[d.GetNode()] > 5 {
				t.Errorf("%s has more holds than CPUs", d.GetNode())
			}
		}
	}
	equal(t, "gangs of 10 in 55 CPUs", granted, 5)
}

func TestARepeatGetsTheFirstAnswer(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 4)))
		first := c.schedule(reserving("r", pod("p", 3), pod("q", 3)))
		equal(t, "outcomes", outcomes(first), "a UNSCHEDULABLE")
		equal(t, "revision", first.Revision, 2)
		equal(t, "the repeat", c.schedule(reserving("r", pod("p", 3), pod("q", 3))), first)
		_, err := c.Schedule(t.Context(), reserving("r", pod("p", 1)))
		refused(t, err, codes.AlreadyExists, "different request")
		c.holds("2: Node/a")
	})
}

func TestReservationsSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	c := overGRPC(t, start(t, dir))
	c.apply(put(node("a", 4)))
	request := reserving("r", pod("p", 1), pod("q", 3))
	first := c.schedule(request)
	c.apply(put(pod("p", 1, `"nodeName": "a"`)))
	c.service.stop()

	c = overGRPC(t, start(t, dir))
	conn := dialGRPC(t, c.service)
	equal(t, "the repeat", c.schedule(request), first)
	equal(t, "a stranger", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: workload(pod("x", 1))})), "UNSCHEDULABLE")
	equal(t, "the count of a change that loses a hold", c.apply(remove("Node", "a")).Counts, &berthv1.ChangeCounts{Deleted: 1})
	for revision, want := range [][]string{nil, {"r: a HELD a HELD"}, {"r: a USED a HELD"}, {"r: a USED a LOST"}} {
		equal(t, fmt.Sprint("revision ", revision+1), reservationsAt(t, conn, uint64(revision+1)), want)
	}

	next := c.Watch(t.Context(), &berthv1.WatchRequest{AfterRevision: 1})
	for _, events := range []int{0, 1, 1} {
		response, err := next()
		must(t, err)
		equal(t, "events, which leave holds out", len(response.Events), events)
	}
}

func TestReservationsThatAreRefused(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	c.apply(put(node("a", 4)))
	for mention, edit := range map[string]func(*berthv1.ScheduleRequest){
		"no revision":    func(r *berthv1.ScheduleRequest) { r.View = &berthv1.View{Revision: 1} },
		"changes":        func(r *berthv1.ScheduleRequest) { r.View = &berthv1.View{Changes: changes(put(node("b", 4)))} },
		"configuration":  func(r *berthv1.ScheduleRequest) { r.SchedulerConfig = text("{}") },
		"from 1s to 24h": func(r *berthv1.ScheduleRequest) { r.Reserve.Ttl = durationpb.New(-time.Hour) },
		"63 letters":     func(r *berthv1.ScheduleRequest) { r.Reserve.Id = "a/b" },
	} {
		request := reserving("r", pod("p", 1))
		edit(request)
		_, err := c.Schedule(t.Context(), request)
		refused(t, err, codes.InvalidArgument, mention)
	}
	request := reserving("r", pod("p", 1))
	request.Workload.Replicas = new(int32(1001))
	_, err := c.Schedule(t.Context(), request)
	refused(t, err, codes.ResourceExhausted, "1,000 pods")

	c.schedule(reserving("r", pod("p", 1)))
	for _, change := range changes(remove("Pod", "hold:r:p"), put(pod("hold:r:p", 0))) {
		_, err = c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(change)})
		refused(t, err, codes.InvalidArgument, "hold:r:p")
	}
	c.holds("2: Node/a")
}

// inMemory serves without sockets, which would keep synctest's clock from moving.
func inMemory(t *testing.T, dir string) (conn *grpc.ClientConn, stop func()) {
	s, err := server.Open(server.Config{DataDir: dir})
	must(t, err)
	listener, served := bufconn.Listen(1<<20), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { served <- s.Serve(ctx, listener, nil) }()
	conn, err = grpc.NewClient("passthrough:memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	must(t, err)
	return conn, func() {
		must(t, conn.Close())
		cancel()
		must(t, <-served)
		must(t, s.Close())
	}
}

func TestReservationsEndByACommit(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		conn, stop := inMemory(t, dir)
		ctx, reservations := t.Context(), berthv1.NewReservationServiceClient(conn)
		after := func(d time.Duration, want ...string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			equal(t, "reservations", reservationsAt(t, conn, 0), want)
		}
		_, err := berthv1.NewInventoryServiceClient(conn).Apply(ctx, &berthv1.ApplyRequest{Changes: changes(put(node("a", 3)))})
		must(t, err)
		for _, id := range []string{"left", "released", "renewed"} {
			_, err = berthv1.NewPlacementServiceClient(conn).Schedule(ctx, reserving(id, pod(id, 1)))
			must(t, err)
		}
		for _, first := range []bool{true, false} {
			response, err := reservations.Release(ctx, &berthv1.ReleaseRequest{Id: "released"})
			must(t, err)
			equal(t, "release", response, &berthv1.ReleaseResponse{Revision: 5, Released: first})
		}
		after(5*time.Minute-time.Second, "left: a HELD", "renewed: a HELD")
		renewed, err := reservations.Renew(ctx, &berthv1.RenewRequest{Id: "renewed", Ttl: durationpb.New(time.Minute)})
		must(t, err)
		equal(t, "its new end", renewed.Reservation.ExpireTime.AsTime(), time.Now().Add(time.Minute))

		after(time.Second, "renewed: a HELD")
		equal(t, "the revision before", reservationsAt(t, conn, renewed.Revision), []string{"left: a HELD", "renewed: a HELD"})
		_, err = reservations.Renew(ctx, &berthv1.RenewRequest{Id: "left"})
		refused(t, err, codes.NotFound, "left")
		again, err := berthv1.NewPlacementServiceClient(conn).Schedule(ctx, reserving("left", pod("other", 2)))
		must(t, err)
		equal(t, "its id and its room are free", outcomes(again), "a")
		equal(t, "after one commit for the expiry", again.Revision, renewed.Revision+2)

		stop()
		time.Sleep(time.Minute)
		conn, stop = inMemory(t, dir)
		defer stop()
		after(0, "left: a HELD")
	})
}

func TestAssess(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	c.apply(put(node("a", 4), node("b", 1)))
	c.schedule(reserving("r", pod("p", 3)))
	placement := berthv1.NewPlacementServiceClient(dialGRPC(t, c.service))
	response, err := placement.Assess(t.Context(), &berthv1.AssessRequest{Pod: text(pod("x", 2)), CandidateNodes: []string{"b", "z", "a"}})
	must(t, err)
	short := []string{"Insufficient cpu"}
	equal(t, "nodes", response.Nodes, []*berthv1.NodeFit{{Name: "b", Reasons: short}, {Name: "a", Reasons: short, Held: true}})
	equal(t, "unknown", response.UnknownNodes, []string{"z"})

	response, err = placement.Assess(t.Context(), &berthv1.AssessRequest{Pod: text(pod("p", 3)), CandidateNodes: []string{"a"}})
	must(t, err)
	equal(t, "its hold", response.Hold, &berthv1.HoldRef{Reservation: "r", Node: "a"})
	equal(t, "it fits", response.Nodes[0].Fits, true)

	for _, request := range []*berthv1.AssessRequest{{}, {Pod: text(pod("p", 1))}, {Pod: text(node("a", 1)), CandidateNodes: []string{"a"}}} {
		_, err = placement.Assess(t.Context(), request)
		refused(t, err, codes.InvalidArgument)
	}
}
