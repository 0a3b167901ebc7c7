package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/berthproject/berth/engine/manifest"
)

func (b *bench) publish(context.Context) error {
	b.heading("Publishing a one-pod change: from its record to the next snapshot")
	usual, err := b.publishTime(usualNodes)
	if err != nil {
		return err
	}
	large, err := b.publishTime(largeNodes)
	if err != nil {
		return err
	}
	b.atMost("50,000 nodes against 5,000", large/usual, 2, "×", fmt.Sprintf("%s µs against %s µs", short(large*1e6), short(usual*1e6)))
	return nil
}

func (b *bench) publishTime(nodes int) (seconds float64, err error) {
	sc, err := b.scenario(anySynthetic, nodes)
	if err != nil {
		return 0, err
	}
	moves := newMoves(sc.Inventory)
	snapshot, err := snapshotOf(sc.Inventory)
	if err != nil {
		return 0, err
	}
	runtime.GC()
	return median(9, func() (_ float64, err error) {
		records := make([]manifest.Record, 10_000)
		for i := range records {
			pod, err := moves.next()
			if err != nil {
				return 0, err
			}
			records[i] = recordOf(pod)
		}
		start := time.Now()
		for i := range records {
			if snapshot, _, err = snapshot.Apply(records[i : i+1]); err != nil {
				return 0, err
			}
		}
		return time.Since(start).Seconds() / float64(len(records)), nil
	})
}
