// Package scenario makes the inventories and workloads of the benchmarks.
package scenario

import (
	"flag"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Scenario is a cluster and the pods to place on it, in order. The objects have
// no defaults yet, and may share their parts.
type Scenario struct {
	Inventory []manifest.Object
	Workload  []*corev1.Pod
}

// Options choose a scenario.
type Options struct {
	// Name is identical, mixed, spread, affinity, unschedulable, realistic or openb.
	Name string
	// Nodes, Pods and Seed shape all but openb. devices always has 2,000 nodes.
	Nodes, Pods int
	Seed        uint64
	// OneNamespace puts all the workloads of the realistic cluster in one.
	OneNamespace bool
	// Traces is the folder that has openb's files.
	Traces string
}

// AddFlags binds the options to flags, with a default scenario and the usual sizes.
func (o *Options) AddFlags(flags *flag.FlagSet, name string) {
	flags.StringVar(&o.Name, "scenario", name, "identical, mixed, spread, affinity, unschedulable, realistic or openb")
	flags.IntVar(&o.Nodes, "nodes", 5000, "nodes in a synthetic cluster")
	flags.IntVar(&o.Pods, "pods", 2000, "pods to place on a synthetic cluster")
	flags.Uint64Var(&o.Seed, "seed", 1, "seed of a synthetic scenario")
	flags.StringVar(&o.Traces, "traces", "", "folder with openb's two CSV files")
}

// New makes a scenario. Equal options give equal objects.
func New(o Options) (*Scenario, error) {
	if o.Name == "openb" {
		return openb(o.Traces)
	}
	random := rand.New(rand.NewPCG(o.Seed, 0))
	if o.Name == Realistic {
		return newRealistic(random, o)
	}
	if o.Name == "devices" {
		return devices(rand.New(rand.NewPCG(o.Seed, 0)), o.Pods), nil
	}
	makePod := workloads[o.Name]
	if makePod == nil {
		return nil, fmt.Errorf("there is no scenario %q", o.Name)
	}
	s := &Scenario{Inventory: cluster(random, o.Nodes)}
	for i := range o.Pods {
		s.Workload = append(s.Workload, makePod(random, i))
	}
	return s, nil
}
