package server_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// BenchmarkQuickCalls times one-pod questions and writes on 5,000 nodes, beside
// long what-ifs and beside watchers that never read.
func BenchmarkQuickCalls(b *testing.B) {
	for _, load := range []struct{ whatIfs, watchers int }{{0, 0}, {0, 100}, {1, 0}, {16, 0}} {
		b.Run(fmt.Sprintf("whatifs=%d,watchers=%d", load.whatIfs, load.watchers), func(b *testing.B) {
			s := start(b, b.TempDir())
			conn, other := dialGRPC(b, s), dialGRPC(b, s)
			inventory, placement := berthv1.NewInventoryServiceClient(conn), berthv1.NewPlacementServiceClient(conn)
			ctx, cancel := context.WithCancel(b.Context())
			var busy sync.WaitGroup
			defer busy.Wait()
			defer cancel()
			apply := func(object string) error {
				return errorOf(inventory.Apply(ctx, &berthv1.ApplyRequest{Changes: changes(put(object))}))
			}
			must(b, apply("["+repeated(5000, node("n#", 32))+"]"))

			for range load.watchers {
				stream, err := berthv1.NewInventoryServiceClient(other).Watch(ctx, &berthv1.WatchRequest{})
				must(b, err)
				must(b, errorOf(stream.Recv()))
			}
			long := &berthv1.WhatIfRequest{Changes: changes(&berthv1.Change{Change: &berthv1.Change_Apply{Apply: text(controller("Deployment", "replicas: 50000", app))}})}
			for range load.whatIfs {
				busy.Go(func() {
					for ctx.Err() == nil {
						_, _ = berthv1.NewWhatIfServiceClient(other).WhatIf(ctx, long) // only its work matters
					}
				})
			}
			times := map[string][]time.Duration{}
			timed := func(name string, call func() error) {
				begun := time.Now()
				must(b, call())
				times[name] = append(times[name], time.Since(begun))
			}
			for i := 0; b.Loop(); i++ {
				timed("schedule", func() error {
					return errorOf(placement.Schedule(ctx, &berthv1.ScheduleRequest{Workload: workload(pod("p", 1))}))
				})
				timed("assess", func() error {
					return errorOf(placement.Assess(ctx, &berthv1.AssessRequest{Pod: text(pod("p", 1)), CandidateNodes: []string{"n1", "n2"}}))
				})
				timed("write", func() error { return apply(node("n0", 1+i)) })
			}
			for name, all := range times {
				slices.Sort(all)
				b.ReportMetric(all[len(all)/2].Seconds()*1e3, name+"-p50-ms")
				b.ReportMetric(all[len(all)*99/100].Seconds()*1e3, name+"-p99-ms")
			}
		})
	}
}
