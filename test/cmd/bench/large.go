package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/berthproject/berth/test/internal/scenario"
)

func (b *bench) large(ctx context.Context) error {
	names := slices.DeleteFunc(slices.Clone(b.scenarios), func(name string) bool { return name == "openb" || name == "devices" || name == scenario.Realistic }) // they have their own clusters
	usual, err := b.timesAt(ctx, b.nodes, names)
	if err != nil {
		return err
	}
	large, err := b.timesAt(ctx, largeNodes, names)
	if err != nil {
		return err
	}
	b.heading("Time at 50,000 nodes, against that at 5,000")
	compare := func(name string, large, usual, target float64) {
		b.atMost(name, large/usual, target, "×", fmt.Sprintf("%s µs against %s µs", short(large*1e6), short(usual*1e6)))
	}
	for i, name := range names {
		compare(name, large.decide[i], usual.decide[i], 3)
	}
	compare("publishing a one-pod change", large.publish, usual.publish, 2)
	debug.FreeOSMemory()
	return b.footprintOf(ctx, largeNodes, smallPods, largeFactor)
}

// times are in seconds.
type times struct {
	decide  []float64 // by scenario
	publish float64
}

// timesAt gives a cluster of any size the same pods to place.
func (b *bench) timesAt(ctx context.Context, nodes int, names []string) (t times, err error) {
	cluster, err := b.scenario(anySynthetic, nodes)
	if err != nil {
		return t, err
	}
	moves := newMoves(cluster.Inventory)
	snapshot, err := snapshotOf(cluster.Inventory)
	if err != nil {
		return t, err
	}
	for _, name := range names {
		usual, err := b.scenario(name, b.nodes)
		if err != nil {
			return t, err
		}
		rate, err := engineRate(ctx, snapshot, usual.Workload)
		if err != nil {
			return t, err
		}
		t.decide = append(t.decide, 1/rate)
	}
	t.publish, err = publishTime(snapshot, moves)
	return t, err
}

func (b *bench) largeExported(ctx context.Context) error {
	return b.footprintOf(ctx, largeNodes, exportedPods, largeFactor)
}
