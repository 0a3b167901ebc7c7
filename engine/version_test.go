package engine

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/manifest"
)

// Its containers swap sizes, which takes 3 CPUs in 1.37, and 4 before.
const swapping = `{apiVersion: v1, kind: Pod, metadata: {name: swapping}, spec: {nodeName: a, containers: [
    {name: x, image: x, resources: {requests: {cpu: "1"}}}, {name: z, image: z, resources: {requests: {cpu: "2"}}}]},
  status: {qosClass: Burstable, containerStatuses: [{name: x, resources: {requests: {cpu: "2"}}}, {name: z, resources: {requests: {cpu: "1"}}}]}}`

func TestAPodInMidResizeFollowsTheVersion(t *testing.T) {
	check := func(what string, s *Snapshot, want int64) {
		t.Helper()
		n, _ := s.state.NodeNamed("a")
		if cpu := s.state.Resource("cpu"); cpu.Requested.Get(int(n)) != want || s.state.Pod("default/swapping").Requests.Of("cpu") != want {
			t.Errorf("%s: the node has %dm requested, want %dm", what, cpu.Requested.Get(int(n)), want)
		}
	}
	older := inventoryOf(t, swapping, `{apiVersion: v1, kind: Node, metadata: {name: a}, status: {nodeInfo: {kubeletVersion: v1.36.0}}}`,
		`{apiVersion: v1, kind: Node, metadata: {name: b}}`)
	stated, err := older.As("1.37")
	if err != nil {
		t.Fatal(err)
	}
	upgraded, _, err := older.Apply(slices.Collect(inventoryOf(t, `{apiVersion: v1, kind: Node, metadata: {name: b}, status: {nodeInfo: {kubeletVersion: v1.37.0}}}`).Records()))
	if err != nil {
		t.Fatal(err)
	}
	downgraded, _, err := upgraded.Apply([]manifest.Record{{Key: manifest.Key{Kind: manifest.Node, Name: "b"}}})
	if err != nil {
		t.Fatal(err)
	}
	check("by its kubelet", older, 4000)
	check("as stated", stated, 3000)
	check("once a newer kubelet joins", upgraded, 3000)
	check("once it has left", downgraded, 4000)
}

func TestPodLevelDefaultsFollowTheVersion(t *testing.T) {
	const defaults = `{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}}`
	for _, c := range []struct{ version, own, container, want string }{
		// The limit stands in for a request, unless the LimitRange has given the container one by then.
		{"1.36", "limits: {cpu: 2}", "", "2 2"},
		{"1.37", "limits: {cpu: 2}", "", "100m 2"},
		{"1.36", "requests: {memory: 1Gi}", "limits: {cpu: 1}", "0 0"},
		{"1.37", "requests: {memory: 1Gi}", "limits: {cpu: 1}", "1 1"},
	} {
		s, err := inventoryOf(t, defaults).As(c.version)
		if err != nil {
			t.Fatal(err)
		}
		q := questionOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {resources: {"+c.own+"}, containers: [{name: x, image: x, resources: {"+c.container+"}}]}}")
		own := admit.Pod(&s.state, q.Objects[0].(*corev1.Pod)).Pod.Spec.Resources
		if got := own.Requests.Cpu().String() + " " + own.Limits.Cpu().String(); got != c.want {
			t.Errorf("%+v: the pod's request and limit of CPU are %s", c, got)
		}
	}
}
