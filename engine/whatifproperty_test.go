package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

const randomLabNodes = 7

func randomPodSpec(r *rand.Rand) string {
	rules := []string{
		"", onSSD, hardSpread("topology.kubernetes.io/zone", ""), hardSpread("kubernetes.io/hostname", "nodeTaintsPolicy: Honor"),
		hardSpread("kubernetes.io/hostname", ""), apartBy("kubernetes.io/hostname"), "tolerations: [{key: repair, operator: Exists}], ",
	}
	return rules[r.IntN(len(rules))] + asking(fmt.Sprintf("cpu: %dm, memory: %dMi", 500+r.IntN(3500), 500+r.IntN(2000)))
}

// inRandomLabs runs a test on clusters of ReplicaSets, whose pods are wherever
// chance put them, and checks that the test leaves each as it was.
func inRandomLabs(t *testing.T, test func(*testing.T, *rand.Rand, *Snapshot)) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			var objects []string
			for i := range randomLabNodes {
				labels := fmt.Sprintf("topology.kubernetes.io/zone: z%d, disk: %s", i%3, []string{"ssd", "hdd"}[r.IntN(2)])
				objects = append(objects, nodeYAML(fmt.Sprint("n", i), labels, ""))
			}
			for _, name := range []string{"web", "api", "db", "log"} {
				nodes := make([]string, 2+r.IntN(5))
				for i := range nodes {
					nodes[i] = fmt.Sprint("n", r.IntN(randomLabNodes))
				}
				objects = append(objects, runningSet(name, randomPodSpec(r), nodes...)...)
			}
			s := inventoryOf(t, strings.Join(objects, "\n---\n"))
			state := func() []any {
				probe := questionOf(t, controllerYAML("Deployment", "replicas: 20,", hardSpread("topology.kubernetes.io/zone", "")+asking("cpu: 1")))
				return []any{fmt.Sprintf("%q", slices.Collect(s.List("", "", manifest.Key{}))), landings(placementsOf(t, s, probe).Decisions)}
			}
			before := state()
			test(t, r, s)
			expect(t, "the base", state(), before)
		})
	}
}

// byHand returns a random change to a node, the records that make it for real,
// and the pods that controllers then create.
func byHand(r *rand.Rand, s *Snapshot, name string) (change Change, records []manifest.Record, successors []manifest.Object) {
	node := s.state.Object(manifest.Key{Kind: manifest.Node, Name: name}).(*corev1.Node).DeepCopy()
	taint := func(key string, effect corev1.TaintEffect) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: effect})
	}
	leaves := func(*corev1.Pod) bool { return true }
	stays := func(*corev1.Pod) bool { return false }
	switch change = onNodes([]Action{Remove, Fail, Drain, Cordon, Taint, Label}[r.IntN(6)], name); change.Action {
	case Fail:
		taint("node.kubernetes.io/unreachable", "NoSchedule")
		taint("node.kubernetes.io/unreachable", "NoExecute")
	case Drain, Cordon:
		node.Spec.Unschedulable = true
		if taint("node.kubernetes.io/unschedulable", "NoSchedule"); change.Action == Cordon {
			leaves = stays
		}
	case Taint:
		change.Edits = []string{"repair:NoExecute"}
		taint("repair", "NoExecute")
		leaves = func(pod *corev1.Pod) bool { return pod.Spec.Tolerations[0].Key != "repair" }
	case Label:
		change.Edits, leaves = []string{"disk=ssd", "topology.kubernetes.io/zone=z3"}, stays
		node.Labels["disk"], node.Labels["topology.kubernetes.io/zone"] = "ssd", "z3"
	}
	if records = append(records, manifest.Encode(node)); change.Action == Remove {
		records[0].Data = nil
	}
	for record := range s.List(manifest.Pod, "", manifest.Key{}) {
		if pod := s.state.Object(record.Key).(*corev1.Pod).DeepCopy(); pod.Spec.NodeName == name && leaves(pod) {
			pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{}
			records, successors = append(records, manifest.Record{Key: record.Key}), append(successors, pod)
		}
	}
	return change, records, successors
}

func TestAWhatIfEqualsMakingTheChanges(t *testing.T) {
	outcomes := map[Outcome]int{}
	inRandomLabs(t, func(t *testing.T, r *rand.Rand, s *Snapshot) {
		var changes []Change
		var records []manifest.Record
		var successors []manifest.Object
		for _, n := range r.Perm(randomLabNodes)[:2+r.IntN(3)] {
			change, edits, pods := byHand(r, s, fmt.Sprint("n", n))
			changes, records, successors = append(changes, change), append(records, edits...), append(successors, pods...)
		}
		changed, _, err := s.Apply(records)
		if err != nil {
			t.Fatal(err)
		}
		var want []Decision
		if successors != nil {
			slices.SortFunc(successors, func(a, b manifest.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
			want = placementsOf(t, changed, Question{Objects: successors}).Decisions
		}
		got := consequencesOf(t, s, changes...)
		expect(t, "displaced", landings(got.Displaced), landings(want))

		records = nil
		for i, d := range want {
			outcomes[d.Outcome]++
			successors[i].(*corev1.Pod).Spec.NodeName = d.Node
			records = append(records, manifest.Encode(successors[i]))
		}
		settled, _, err := changed.Apply(records)
		if err != nil {
			t.Fatal(err)
		}
		view, _, err := s.After(t.Context(), changes, nil)
		if err != nil {
			t.Fatal(err)
		}
		probe := controllerYAML("Deployment", "replicas: 10,", randomPodSpec(r))
		next := func(s *Snapshot) []string { return landings(placementsOf(t, s, questionOf(t, probe)).Decisions) }
		expect(t, "the next question", next(got.Snapshot()), next(settled))
		expect(t, "in a view", next(view), next(settled))
	})
	if outcomes[Placed] < 10 || outcomes[Unschedulable] < 10 {
		t.Errorf("the outcomes are %v: the test needs many pods that move and many that cannot", outcomes)
	}
}

func TestCapacityIsTheMostThatFit(t *testing.T) {
	inRandomLabs(t, func(t *testing.T, r *rand.Rand, s *Snapshot) {
		kind := []string{"Deployment", "StatefulSet"}[r.IntN(2)]
		workload := strings.ReplaceAll(controllerYAML(kind, "", randomPodSpec(r)), "web", "new")
		n := headroomOf(t, s, questionOf(t, workload)).Replicas
		q := questionOf(t, workload)
		q.Replicas = new(int32(n + 1))
		decisions := placementsOf(t, s, q).Decisions
		expect(t, "the first that does not fit", slices.IndexFunc(decisions, func(d Decision) bool { return d.Outcome != Placed }), n)
	})
}

func TestResilienceEqualsFailingEachZone(t *testing.T) {
	inRandomLabs(t, func(t *testing.T, _ *rand.Rand, s *Snapshot) {
		for _, loss := range lossesOf(t, s, "topology.kubernetes.io/zone") {
			got := map[string][2]int{}
			for _, impact := range loss.Workloads {
				got[impact.Workload.Name] = [2]int{impact.Replaced, impact.Stranded}
			}
			expect(t, loss.Domain, got, fatesByWorkload(consequencesOf(t, s, onNodes(Fail, "topology.kubernetes.io/zone="+loss.Domain)).Displaced))
		}
	})
}

func TestACancelledContextStopsASimulation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := lab(t, runningSet("web", anyContainer, "n1")...)
	stopped := func(what string, err error) {
		t.Helper()
		expect(t, what, errors.Is(err, context.Canceled), true)
	}
	for _, change := range []Change{
		onNodes(Drain, "n1"), scalingOf("ReplicaSet/default/web", 9), deletionOf("ReplicaSet/default/web"),
		{Action: AddNodes, Key: manifest.ParseKey("Node/n1"), Count: 9},
	} {
		_, err := s.WhatIf(ctx, []Change{change}, Question{})
		stopped(fmt.Sprint("what-if of action ", change.Action), err)
		_, _, err = s.After(ctx, []Change{change}, nil)
		stopped(fmt.Sprint("view of action ", change.Action), err)
	}
	_, err := s.Capacity(ctx, questionAbout("ReplicaSet/default/web"))
	stopped("capacity", err)
	stopped("resilience", s.Resilience(ctx, ByNode, Question{}, func([]Loss, int) error { return nil }))
}
