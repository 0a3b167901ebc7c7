package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/scenario"
)

const workloadPods = 2000

// The synthetic scenarios all have the same cluster.
const anySynthetic = "identical"

func (b *bench) scenario(name string, nodes int) (*scenario.Scenario, error) {
	return scenario.New(scenario.Options{Name: name, Nodes: nodes, Pods: workloadPods, Seed: 1, Traces: b.traces})
}

// runnable yields the chosen scenarios, and gives a row to one that cannot be run.
func (b *bench) runnable(yield func(string) bool) {
	for _, name := range b.scenarios {
		if name == "openb" && b.traces == "" {
			b.note(name, "not run", "it needs the folder of its traces")
		} else if !yield(name) {
			return
		}
	}
}

func snapshotOf(objects []manifest.Object) (*engine.Snapshot, error) {
	records := make([]manifest.Record, len(objects))
	for i, object := range objects {
		records[i] = recordOf(object)
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	return snapshot, err
}

func recordOf(object manifest.Object) manifest.Record {
	object = object.DeepCopyObject().(manifest.Object)
	manifest.Normalize(object)
	return manifest.Encode(object)
}

// encoded returns a pod in Kubernetes' protobuf encoding.
func encoded(pod *corev1.Pod) *berthv1.Manifest {
	return &berthv1.Manifest{Content: &berthv1.Manifest_Protobuf{
		Protobuf: &berthv1.EncodedObject{Kind: string(manifest.Pod), Data: manifest.Encode(pod).Data},
	}}
}

// exported yields objects with their pods at the size that a real cluster lists.
func exported(objects []manifest.Object) iter.Seq[manifest.Object] {
	return func(yield func(manifest.Object) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, object := range objects {
			if pod, ok := object.(*corev1.Pod); ok {
				object = scenario.Exported(random, pod)
			}
			if !yield(object) {
				return
			}
		}
	}
}

// writeList saves objects as one JSON List, and returns the file's path.
func writeList[T manifest.Object](folder, name string, objects iter.Seq[T]) (path string, err error) {
	path = filepath.Join(folder, name+".json")
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out, separator := bufio.NewWriterSize(file, 1<<20), ""
	encoder := json.NewEncoder(out)
	fmt.Fprintln(out, `{"apiVersion":"v1","kind":"List","items":[`)
	for object := range objects {
		kind := manifest.KindOf(object)
		object.GetObjectKind().SetGroupVersionKind(kind.Resource().GroupVersion().WithKind(kind.Name()))
		fmt.Fprint(out, separator)
		if err := encoder.Encode(object); err != nil {
			return "", err
		}
		separator = ","
	}
	fmt.Fprintln(out, "]}")
	// Synced now, so that writing it back does not fall in a measurement.
	return path, errors.Join(out.Flush(), file.Sync())
}
