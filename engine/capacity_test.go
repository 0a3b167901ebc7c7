package engine

import (
	"fmt"
	"strings"
	"testing"
)

func headroomOf(t *testing.T, s *Snapshot, q Question) *Headroom {
	t.Helper()
	answer, err := s.Capacity(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func zoneRooms(h *Headroom) (texts []string) {
	for _, zone := range h.Zones {
		texts = append(texts, fmt.Sprintf("%s: %d of %d", zone.Name, zone.Placed, zone.Room))
	}
	return texts
}

func TestWhatLimitsCapacity(t *testing.T) {
	three := asking("cpu: 3") // two to a node
	deployment := func(spec string) string { return controllerYAML("Deployment", "", spec) }
	job := "restartPolicy: Never, " + three
	quota := "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.cpu: 13}}}"
	for name, c := range map[string]struct {
		objects  []string
		workload string
		want     int
		limit    string
	}{
		"cpu":                    {nil, deployment(three), 6, "3 Insufficient cpu"},
		"a pod":                  {nil, podYAML("p", three), 6, "3 Insufficient cpu"},
		"a StatefulSet":          {runningAs("StatefulSet", "web", three, "n1"), controllerYAML("StatefulSet", "", three), 5, "3 Insufficient cpu"},
		"a suspended Job":        {nil, controllerYAML("Job", "suspend: true,", job), 6, "3 Insufficient cpu"},
		"a Job of no pods":       {nil, controllerYAML("Job", "parallelism: 0, completions: 0,", job), 6, "3 Insufficient cpu"},
		"a CronJob":              {nil, controllerYAML("CronJob", "", job), 6, "3 Insufficient cpu"},
		"no replicas now":        {nil, controllerYAML("Deployment", "replicas: 0,", three), 6, "3 Insufficient cpu"},
		"pod slots":              {nil, deployment(anyContainer), 330, "3 Too many pods"},
		"anti-affinity":          {nil, deployment(apartBy("zone") + three), 2, "anti-affinity"},
		"spread":                 {nil, deployment(hardSpread("zone", "") + three), 5, "topology spread"},
		"no node":                {nil, deployment("nodeSelector: {a: b}, " + three), 0, "node affinity/selector"},
		"a quota":                {[]string{quota, podYAML("p", "nodeName: n1, "+three)}, deployment(three), 3, "exceeded quota: team"},
		"its pending pods count": {append(runningSet("web", three, "n1", ""), quota), controllerYAML("ReplicaSet", "", three), 3, "exceeded quota: team"},
		"none preempts": {
			[]string{urgentClass, podYAML("p", "nodeName: n1, "+asking("cpu: 8"))}, deployment("priorityClassName: urgent, " + three), 4, "3 Insufficient cpu",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := headroomOf(t, lab(t, c.objects...), questionOf(t, c.workload))
			expect(t, "replicas", got.Replicas, c.want)
			expectIn(t, got.Limiting.Decision.Message, c.limit)
		})
	}
}

func TestCapacityForAMixIsInWholeSets(t *testing.T) {
	const zone = "topology.kubernetes.io/zone: "
	s := inventoryOf(t, nodeYAML("n1", zone+"a", ""), nodeYAML("n2", zone+"a", ""), nodeYAML("n3", "", ""))
	got := headroomOf(t, s, questionOf(t, controllerYAML("Deployment", "replicas: 6,", asking("cpu: 1")),
		strings.ReplaceAll(controllerYAML("StatefulSet", "replicas: 4,", asking("cpu: 1")), "web", "db")))
	expect(t, "sets and replicas", [2]int{got.Sets, got.Replicas}, [2]int{4, 20})
	expect(t, "shares", [4]int{got.Shares[0].PerSet, got.Shares[0].Replicas, got.Shares[1].PerSet, got.Shares[1].Replicas}, [4]int{3, 12, 2, 8})
	expect(t, "placed", got.Zones[0].Placed+got.Zones[1].Placed, 20)
	expect(t, "room without a zone, and in one", [2]int{got.Zones[0].Room, got.Zones[1].Room}, [2]int{8, 16})
}

func TestAZonesRoomIsNotHeldBackBySpreadOverNodes(t *testing.T) {
	const zone = "topology.kubernetes.io/zone: "
	s := inventoryOf(t, nodeYAML("n1", zone+"a", ""), nodeYAML("n2", zone+"a", ""), nodeYAML("n3", zone+"b", ""))
	got := headroomOf(t, s, questionOf(t, controllerYAML("Deployment", "", hardSpread("kubernetes.io/hostname", "")+asking("cpu: 2"))))
	expect(t, "zones", zoneRooms(got), []string{"b: 4 of 4", "a: 8 of 8"})
}

func TestCapacityAmongCandidates(t *testing.T) {
	q := questionOf(t, podYAML("p", requiring(is("zone", "lab-b"))+asking("cpu: 3, memory: 1Gi")))
	q.Candidates = []string{"n1", "n2", "n9"}
	got := headroomOf(t, lab(t), q)
	expect(t, "replicas, feasible and considered", [3]int{got.Replicas, got.Feasible, got.Considered}, [3]int{2, 1, 2})
	expect(t, "fragments, on n2 alone", [2]int64{got.Fragments["cpu"], got.Fragments["memory"]}, [2]int64{2000, 6 << 30})
	expect(t, "unknown", got.UnknownNodes, []string{"n9"})
	expect(t, "zones", got.Zones, nil)
}

func TestRoomForASurge(t *testing.T) {
	for spec, want := range map[string][2]int{
		"replicas: 5,": {2, 2},
		"replicas: 5, strategy: {rollingUpdate: {maxSurge: 100%}},": {5, 3},
		"replicas: 5, strategy: {type: Recreate},":                  {0, 0},
	} {
		share := headroomOf(t, lab(t), questionOf(t, controllerYAML("Deployment", spec, asking("cpu: 5")))).Shares[0]
		expect(t, spec, [2]int{share.Surge, share.SurgeFits}, want)
	}
}

func TestADaemonSetHasNoCapacity(t *testing.T) {
	_, err := lab(t).Capacity(t.Context(), questionOf(t, controllerYAML("DaemonSet", "", anyContainer)))
	expectIn(t, fmt.Sprint(err), "one pod on each node")
}
