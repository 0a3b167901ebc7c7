// Package toproto turns the answers of the engine, the store and the mirror into the
// API's messages. Where it returns a whole response, its caller adds the revision and
// the report.
package toproto

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Each converts a list.
func Each[From, To any](from []From, convert func(*From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(&from[i])
	}
	return to
}

func ref(key manifest.Key) *berthv1.ObjectRef {
	return &berthv1.ObjectRef{Kind: string(key.Kind), Namespace: key.Namespace, Name: key.Name}
}

// optionalRef returns nil for the zero key.
func optionalRef(key *manifest.Key) *berthv1.ObjectRef {
	if key.Kind == "" {
		return nil
	}
	return ref(*key)
}

var origins = map[manifest.Origin]berthv1.Origin{
	manifest.Given:    berthv1.Origin_ORIGIN_GIVEN,
	manifest.Mirrored: berthv1.Origin_ORIGIN_MIRRORED,
	manifest.Held:     berthv1.Origin_ORIGIN_HELD,
}

// Object has only a reference for a record that is a deletion.
func Object(record manifest.Record) (*berthv1.Object, error) {
	object := &berthv1.Object{Ref: ref(record.Key)}
	if record.Data == nil {
		return object, nil
	}
	data, err := record.JSON()
	object.Json, object.Origin = string(data), origins[record.Origin]
	return object, err
}

// Counts converts what a write did.
func Counts(a *engine.Applied) *berthv1.ChangeCounts {
	return &berthv1.ChangeCounts{Created: int32(a.Created), Updated: int32(a.Updated), Deleted: int32(a.Deleted), Unchanged: int32(a.Unchanged)}
}

// Report converts what was noticed in reading a request's manifests.
func Report(r *manifest.Report) *berthv1.ReadReport {
	return &berthv1.ReadReport{Warnings: r.Warnings(), Skipped: r.Skipped}
}

// Node leaves the labels to its caller.
func Node(n *engine.NodeSummary) *berthv1.NodeSummary {
	message := &berthv1.NodeSummary{
		Name: n.Name, Taints: Each(n.Taints, (*corev1.Taint).ToString), OutOfService: n.OutOfService, Pods: Each(n.Pods, pod),
		Labels: map[string]string{}, Allocatable: map[string]int64{}, Requested: map[string]int64{},
	}
	for _, usage := range n.Usage {
		if usage.Allocatable > 0 {
			message.Allocatable[string(usage.Resource)] = usage.Allocatable
		}
		if usage.Requested > 0 {
			message.Requested[string(usage.Resource)] = usage.Requested
		}
	}
	return message
}

func pod(p *engine.PodSummary) *berthv1.PodSummary {
	return &berthv1.PodSummary{Pod: p.Pod, Workload: p.Workload.Brief(), Requests: amounts(p.Requests), Terminating: p.Terminating}
}

func amounts(byResource map[corev1.ResourceName]int64) map[string]int64 {
	m := make(map[string]int64, len(byResource))
	for name, amount := range byResource {
		m[string(name)] = amount
	}
	return m
}
