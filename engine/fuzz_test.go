package engine

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/berthproject/berth/engine/manifest"
)

const fuzzNodes = `
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {zone: a, disk: ssd}}, status: {allocatable: {cpu: 2, memory: 4Gi, pods: 4}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {zone: b}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 4}}}`

var manifestSeeds = []string{
	`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"nodeName": "a",
"containers": [{"name": "c", "image": "i", "ports": [{"containerPort": 80, "hostPort": 80}], "resources": {"limits": {"cpu": 1e3, "memory": "9Ei"}}}]}}]}`,
	"\ufeffapiVersion: v1\r\nkind: PodList\r\nitems:\r\n- metadata: {name: p}\r\n  spec:\r\n    containers: [{name: c, image: i, resources: {requests: {cpu: 1e-99}}}]\r\n",
	`apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: &labels {app: web}}
spec:
  replicas: 3
  selector: &selector {matchLabels: *labels}
  template:
    metadata: {labels: {<<: *labels, commit: "12e4567"}}
    spec:
      nodeSelector: {disk: ssd}
      tolerations: [{key: gpu, operator: Exists}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *selector}]
      affinity:
        nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
        podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: *selector}}]}
      containers: [{name: c, image: i, resources: {limits: {cpu: 500m, hugepages-2Mi: 4Mi}}}]`,
	`{kind: StatefulSet, apiVersion: apps/v1, metadata: {name: db}, spec: {replicas: 2, ordinals: {start: 1}, selector: {matchLabels: {a: b}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}
---
{kind: StorageClass, apiVersion: storage.k8s.io/v1, metadata: {name: fast}, provisioner: disk, volumeBindingMode: WaitForFirstConsumer}
---
{kind: PersistentVolume, apiVersion: v1, metadata: {name: v}, spec: {storageClassName: fast, capacity: {storage: 2Gi}}}`,
	`{kind: Job, apiVersion: batch/v1, metadata: {name: j}, status: {completedIndexes: "0,2-3"},
  spec: {parallelism: 2, completions: 5, completionMode: Indexed, template: {spec: {priorityClassName: high, containers: [{name: c, image: i}]}}}}
---
{kind: PriorityClass, apiVersion: scheduling.k8s.io/v1, metadata: {name: high}, value: 10}
---
{kind: LimitRange, apiVersion: v1, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 2}}]}}
---
{kind: ResourceQuota, apiVersion: v1, metadata: {name: q}, spec: {hard: {cpu: 3}}}`,
	`{kind: DaemonSet, apiVersion: apps/v1, metadata: {name: d, creationTimestamp: "2025-01-01T00:00:00Z"},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {hostNetwork: true, containers: [{name: c, image: i}]}}}}
---
{kind: PodDisruptionBudget, apiVersion: policy/v1, metadata: {name: b}, spec: {minAvailable: 50%, selector: {}}}`,
	`{kind: ReplicationController, apiVersion: v1, metadata: {name: r}, spec: {replicas: 2000000000, template: {metadata: {labels: {a: b}}}}}`,
	`{kind: Node, apiVersion: v1, metadata: {name: c}, status: {capacity: {cpu: "1e-1000000000"}}}`,
}

// FuzzManifest asks that any bytes be stored and scheduled, or refused, with no
// panic or hang, and that what was stored be the same when stored again.
func FuzzManifest(f *testing.F) {
	for _, seed := range manifestSeeds {
		f.Add([]byte(seed))
	}
	nodes, err := Read(manifest.Source{Data: []byte(fuzzNodes)}, new(manifest.Report))
	if err != nil {
		f.Fatal(err)
	}
	base, _, err := new(Snapshot).Apply(nodes)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, source := base, manifest.Source{Data: data}
		if records, err := Read(source, new(manifest.Report)); err == nil {
			var applied Applied
			if s, applied, err = base.Apply(records); err != nil {
				t.Fatalf("what was read cannot be applied: %v", err)
			}
			restored, err := base.Restore(applied.Changed)
			if err != nil {
				t.Fatalf("what was applied cannot be restored: %v", err)
			}
			for _, record := range records {
				if !bytes.Equal(restored.Get(record.Key).Data, s.Get(record.Key).Data) {
					t.Errorf("%s differs after a restart", record.Key)
				}
			}
		}
		objects, err := ReadWorkload(source, new(manifest.Report))
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond) // 150,000 replicas are allowed, and teach nothing
		defer cancel()
		answer, err := s.Schedule(ctx, Question{Objects: objects})
		if err != nil {
			return
		}
		for _, d := range answer.Decisions {
			if (d.Outcome == Placed) != (d.Node != "") {
				t.Errorf("%s has the outcome %v and the node %q", d.Pod, d.Outcome, d.Node)
			}
		}
	})
}
