package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// targets are multiples of kube-scheduler's rate on all nodes.
var targets = map[string]struct{ engine, command float64 }{
	"identical":     {500, 50},
	"mixed":         {1000, 50},
	"realistic":     {1000, 50},
	"spread":        {1000, 300},
	"affinity":      {1000, 300},
	"unschedulable": {600, 30},
	"devices":       {300, 0},
	"openb":         {400, 30},
}

// rates are one scenario's decisions a second.
type rates struct {
	scenario            string
	berth, all, sampled float64
}

func (b *bench) decisions(ctx context.Context) (err error) {
	b.heading("The engine, against kube-scheduler on all nodes")
	var measured []rates
	for name := range b.runnable {
		r := rates{scenario: name}
		if r.berth, err = b.scenarioRate(ctx, name); err != nil {
			return err
		}
		if r.all, err = b.peerRate(ctx, name, "all"); err != nil {
			return err
		}
		b.atLeast(name, r.berth/r.all, targets[name].engine, "×", fmt.Sprintf("%s/s against %s/s", short(r.berth), short(r.all)))

		others := [][2]string{{"sampled", "its default sampling"}}
		if name == "identical" {
			others = append(others, [2]string{"all-batched", "its batching"}, [2]string{"sampled-batched", "both"})
		}
		for _, other := range others {
			rate, err := b.peerRate(ctx, name, other[0])
			if err != nil {
				return err
			}
			b.note("  against "+other[1], short(r.berth/rate)+"×", short(rate)+"/s")
		}
		r.sampled = b.peerRates[[2]string{name, "sampled"}]
		measured = append(measured, r)
	}
	if b.chart == "" {
		return nil
	}
	return drawChart(b.chart, measured)
}

func (b *bench) scenarioRate(ctx context.Context, name string) (float64, error) {
	s, err := b.scenario(name, b.nodes)
	if err != nil {
		return 0, err
	}
	snapshot, err := snapshotOf(s.Inventory)
	if err != nil {
		return 0, err
	}
	return engineRate(ctx, snapshot, s.Workload)
}

// engineRate times whole workloads from their decoded pods, on one core but for
// the garbage collector. A run keeps nothing from the one before it.
func engineRate(ctx context.Context, snapshot *engine.Snapshot, workload []*corev1.Pod) (float64, error) {
	runtime.GC() // of the inventory; the runs' own garbage is on the clock
	return median(15, func() (float64, error) {
		var q engine.Question
		for _, pod := range workload {
			pod = pod.DeepCopy()
			manifest.Normalize(pod)
			q.Objects = append(q.Objects, pod)
		}
		start := time.Now()
		answer, err := snapshot.Schedule(ctx, q)
		if err != nil {
			return 0, err
		}
		rate := float64(len(answer.Decisions)) / time.Since(start).Seconds()
		for _, d := range answer.Decisions {
			if d.Considered == 0 {
				return 0, fmt.Errorf("%s did not reach the scheduler: %s", d.Pod, d.Message)
			}
		}
		return rate, nil
	})
}
