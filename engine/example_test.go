package engine_test

import (
	"context"
	"fmt"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

func ExampleSnapshot_Schedule() {
	const inventory = `
apiVersion: v1
kind: Node
metadata: {name: edge-1}
status:
  allocatable: {cpu: "4", memory: 8Gi, pods: "110"}
`
	const workload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: nginx, resources: {requests: {cpu: "2"}}}
`
	var report manifest.Report
	records, err := engine.Read(manifest.Source{Data: []byte(inventory)}, &report)
	if err != nil {
		panic(err)
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		panic(err)
	}
	objects, err := engine.ReadWorkload(manifest.Source{Data: []byte(workload)}, &report)
	if err != nil {
		panic(err)
	}
	answer, err := snapshot.Schedule(context.Background(), engine.Question{Objects: objects})
	if err != nil {
		panic(err)
	}
	for _, d := range answer.Decisions {
		if d.Outcome == engine.Placed {
			fmt.Println(d.Pod, "runs on", d.Node)
		} else {
			fmt.Println(d.Pod, "waits:", d.Message)
		}
	}
	// Output:
	// default/web-0 runs on edge-1
	// default/web-1 runs on edge-1
	// default/web-2 waits: 0/1 nodes are available: 1 Insufficient cpu.
}
