package main

import (
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// publishTime returns the seconds from a changed pod's record to the next snapshot.
func publishTime(snapshot *engine.Snapshot, moves *moves) (float64, error) {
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
