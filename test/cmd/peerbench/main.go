// Peerbench times kube-scheduler on a benchmark scenario, and prints one line of
// JSON. It counts the snapshot update, filter, score and assume of each pod; there
// is no API server, binding or preemption.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/test/internal/peer"
	"github.com/berthproject/berth/test/internal/scenario"
)

// withoutDefaultSpreading lets the scheduler batch equal pods, which it will not
// do while any default constraint might apply to them.
const withoutDefaultSpreading = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: PodTopologySpread
        args: {defaultingType: List}
`

var modes = map[string]peer.Options{
	"all":             {},
	"sampled":         {Sample: true},
	"all-batched":     {Config: []byte(withoutDefaultSpreading)},
	"sampled-batched": {Config: []byte(withoutDefaultSpreading), Sample: true},
}

type result struct {
	Scenario  string  `json:"scenario"`
	Mode      string  `json:"mode"`
	Decisions int     `json:"decisions"`
	Seconds   float64 `json:"seconds"`
}

func main() {
	var options scenario.Options
	options.AddFlags(flag.CommandLine, "identical")
	mode := flag.String("mode", "all", "all (nodes) or sampled; all-batched and sampled-batched turn off default spreading")
	budget := flag.Duration("budget", 3*time.Second, "stop after this much scheduling, if pods remain")
	flag.Parse()
	if err := run(options, *mode, *budget); err != nil {
		fmt.Fprintln(os.Stderr, "peerbench:", err)
		os.Exit(1)
	}
}

func run(options scenario.Options, mode string, budget time.Duration) error {
	settings, known := modes[mode]
	if !known {
		return fmt.Errorf("there is no mode %q", mode)
	}
	s, err := scenario.New(options)
	if err != nil {
		return err
	}
	p, err := peer.New(settings)
	if err != nil {
		return err
	}
	defer p.Close()
	for _, object := range s.Inventory {
		// A pending pod would come out of the queue in place of the workload's.
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName == "" || !p.Watches(object) {
			continue
		}
		if err := p.Put(object); err != nil {
			return err
		}
	}
	// Loading is not on the clock: neither the first snapshot nor its garbage.
	if err := p.Refresh(); err != nil {
		return err
	}
	s.Inventory = nil
	runtime.GC()

	r := result{Scenario: options.Name, Mode: mode}
	for ; r.Decisions < len(s.Workload) && r.Seconds < budget.Seconds(); r.Decisions++ {
		took, err := p.Time(s.Workload[r.Decisions])
		if err != nil {
			return err
		}
		r.Seconds += took.Seconds()
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}
