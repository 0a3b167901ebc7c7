// Command karpenter judges cases with Karpenter's own scheduler. It reads one from its
// standard input as JSON, writes the ruling, and waits for the next. ../nodes drives it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	kwokoptions "sigs.k8s.io/karpenter/kwok/options"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// trial is a cluster, the pods that wait in it, and a plan for them to be checked.
type trial struct {
	Catalog string // the path of a file in kwok's format
	Pools   []*v1.NodePool
	Nodes   []*corev1.Node
	Daemons []*corev1.Pod
	Pods    []*corev1.Pod // those that have no node wait for one
	Plan    []launch

	types []*cloudprovider.InstanceType
}

// launch is a new node.
type launch struct {
	Pool, InstanceType, Zone, CapacityType string
	Price                                  float64
	Pods                                   []string
}

// ruling is what Karpenter does about a trial.
type ruling struct {
	Launches []launch
	Pending  map[string]string // why, by pod
	// Limited says that a pool's limit turned a pod away, if only for a round.
	Limited bool
	// Seconds is how long the first round took.
	Seconds float64
	// Breaches are the rules that the trial's plan breaks.
	Breaches []string
}

func main() {
	runtimelog.SetLogger(logr.Discard())
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var t trial
		err := in.Decode(&t)
		if errors.Is(err, io.EOF) {
			return
		}
		var r *ruling
		if err == nil {
			r, err = t.judge()
		}
		if err == nil {
			err = out.Encode(r)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (t *trial) judge() (r *ruling, err error) {
	ctx := options.ToContext(context.Background(), &options.Options{IgnoreDRARequests: true})
	t.types, err = kwok.ConstructInstanceTypes(kwokoptions.ToContext(ctx, &kwokoptions.Options{InstanceTypesFilePath: t.Catalog}))
	if err != nil {
		return nil, err
	}
	r = &ruling{Breaches: t.breaches()}
	// Karpenter picks among equal zones at random, and tries again for as long as a pod waits.
	const patience = 4
	for fruitless, before := 0, len(t.Pods); fruitless < patience && before > 0 && err == nil; before = len(r.Pending) {
		if err = t.round(ctx, r); len(r.Pending) == before {
			fruitless++
		}
		if !slices.ContainsFunc(t.Pods, func(pod *corev1.Pod) bool {
			return r.Pending[pod.Name] != "" && pod.Spec.TopologySpreadConstraints != nil
		}) && len(r.Pending) == before {
			break
		}
	}
	return r, err
}
