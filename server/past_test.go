package server_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/sync/errgroup"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// BenchmarkThePast has 5,000 nodes and 100,000 pods at revision 1. Revision 2 takes
// away the only node that one pod fits, and the next 10,000 each move a pod.
func BenchmarkThePast(b *testing.B) {
	const nodes, pods, moves, callers = 5000, 100_000, 10_000, 50
	conn := dialGRPC(b, start(b, b.TempDir()))
	apply := func(list ...*berthv1.Change) error {
		_, err := berthv1.NewInventoryServiceClient(conn).Apply(b.Context(), &berthv1.ApplyRequest{Changes: list})
		return err
	}
	podOn := func(i, n int) string { return pod(fmt.Sprint("p", i), 1, fmt.Sprintf(`"nodeName": "n%d"`, n%nodes)) }
	objects := []string{node("large", 200)}
	for i := range pods {
		if objects = append(objects, podOn(i, i)); i < nodes {
			objects = append(objects, node(fmt.Sprint("n", i), 64))
		}
	}
	must(b, apply(put(objects...)))
	must(b, apply(remove("Node", "large")))
	var moving errgroup.Group
	moving.SetLimit(callers)
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(pods)[:moves] {
		moving.Go(func() error { return apply(put(podOn(i, i+1))) })
	}
	must(b, moving.Wait())

	large := workload(pod("large", 100))
	b.Run("Schedule", func(b *testing.B) {
		for b.Loop() {
			answer, err := berthv1.NewPlacementServiceClient(conn).Schedule(b.Context(), &berthv1.ScheduleRequest{Workload: large, View: &berthv1.View{Revision: 1}})
			must(b, err)
			equal(b, "the node", outcomes(answer), "large")
		}
	})
	b.Run("Blame", func(b *testing.B) {
		for b.Loop() {
			answer, err := berthv1.NewHistoryServiceClient(conn).Blame(b.Context(), &berthv1.BlameRequest{Workload: large})
			must(b, err)
			equal(b, "the revision", answer.GetCulprit().GetRevision(), 2)
		}
	})
}
