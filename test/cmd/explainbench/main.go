// Explainbench times a full explanation with fixes, as the server asks for it,
// beside one decision of kube-scheduler on all nodes for the same pod. The
// scheduler's time leaves out preemption; Berth's includes it. The exit status is
// 1 unless Berth is the faster every time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/test/internal/peer"
	"github.com/berthproject/berth/test/internal/scenario"
)

func main() {
	nodes := flag.Int("nodes", 5000, "nodes in the cluster, each with about 20 pods")
	runs := flag.Int("runs", 21, "runs to take the median of")
	flag.Parse()
	if err := run(context.Background(), *nodes, max(*runs, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "explainbench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, nodes, runs int) error {
	s, err := scenario.New(scenario.Options{Name: "identical", Nodes: nodes, Seed: 1})
	if err != nil {
		return err
	}
	p, err := peer.New(peer.Options{})
	if err != nil {
		return err
	}
	defer p.Close()
	snapshot, err := load(p, append(s.Inventory, obstacles(s.Inventory)...))
	if err != nil {
		return err
	}
	fmt.Printf("%d nodes, %d pods, %d cores; medians of %d\n", nodes, snapshot.Count(manifest.Pod), runtime.GOMAXPROCS(0), runs)
	fmt.Printf("%-22s %9s %6s %10s %15s %7s\n", "failure", "conflicts", "fixes", "Berth", "kube-scheduler", "ratio")
	var slower error
	for _, f := range failures() {
		var answer *engine.Explanation
		berth, err := median(runs, func(int) (took time.Duration, err error) {
			answer, took, err = explain(ctx, snapshot, f.pod)
			return took, err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		scheduler, err := median(runs, func(i int) (time.Duration, error) {
			pod := f.pod.DeepCopy()
			pod.Name = fmt.Sprint(pod.Name, "-", i)
			return p.Time(pod)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		fmt.Printf("%-22s %9d %6d %7.2f ms %12.2f ms %6.1f×\n", f.name, len(answer.Conflicts), len(answer.Fixes),
			berth.Seconds()*1e3, scheduler.Seconds()*1e3, scheduler.Seconds()/berth.Seconds())
		if berth >= scheduler {
			slower = errors.Join(slower, fmt.Errorf("%s: Berth is the slower", f.name))
		}
	}
	return slower
}

// load gives both sides the same objects.
func load(p *peer.Peer, objects []manifest.Object) (*engine.Snapshot, error) {
	records := make([]manifest.Record, len(objects))
	for i, object := range objects {
		if err := p.Put(object); err != nil {
			return nil, err
		}
		records[i] = manifest.Encode(normalized(object))
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	return snapshot, errors.Join(err, p.Refresh())
}

func normalized(object manifest.Object) manifest.Object {
	object = object.DeepCopyObject().(manifest.Object)
	manifest.Normalize(object)
	return object
}

func explain(ctx context.Context, snapshot *engine.Snapshot, pod *corev1.Pod) (*engine.Explanation, time.Duration, error) {
	q := engine.Question{Objects: []manifest.Object{normalized(pod)}, Detail: engine.Detail{MaxNodes: 10, Fixes: true}}
	start := time.Now()
	answer, err := snapshot.Explain(ctx, q)
	took := time.Since(start)
	if err == nil && (answer.Decision.Outcome != engine.Unschedulable || len(answer.Fixes) == 0) {
		err = fmt.Errorf("want a pod that fits nowhere and has a fix, but %s", answer.Summary)
	}
	return answer, took, err
}

func median(runs int, measure func(i int) (time.Duration, error)) (_ time.Duration, err error) {
	runtime.GC() // of what came before; the runs' own garbage is on the clock
	times := make([]time.Duration, runs)
	for i := range times {
		if times[i], err = measure(i); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[runs/2], nil
}
