package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

// The expected values in this file are what a real control plane did.

func labExport(t *testing.T) *Snapshot {
	t.Helper()
	return inventoryOf(t, fileText(t, "testdata/exports/all.yaml"))
}

// fatesByWorkload counts, for each workload's name, the decisions with and without a node.
func fatesByWorkload(decisions []Decision) map[string][2]int {
	fates := map[string][2]int{}
	for _, d := range decisions {
		fate := fates[d.Workload.Name]
		if d.Outcome == Placed {
			fate[0]++
		} else {
			fate[1]++
		}
		fates[d.Workload.Name] = fate
	}
	return fates
}

func TestLabHasRoomForSixteenMoreReplicas(t *testing.T) {
	got := headroomOf(t, labExport(t), questionAbout("Deployment/shop/api"))
	expect(t, "replicas", got.Replicas, 16)
	expect(t, "feasible of considered", [2]int{got.Feasible, got.Considered}, [2]int{5, 6})
	expect(t, "zones", zoneRooms(got), []string{"lab-b: 5 of 5", "lab-c: 5 of 5", "lab-a: 6 of 8"})
	expectIn(t, got.Limiting.Decision.Message, "topology spread constraints", "Insufficient cpu")
	expect(t, "the daemons' cpu", got.Daemons["cpu"], 600)
	expect(t, "surge and how much of it fits", [2]int{got.Shares[0].Surge, got.Shares[0].SurgeFits}, [2]int{2, 2})
}

func TestLabLosesAZone(t *testing.T) {
	zone := Selection{Selector: "topology.kubernetes.io/zone=lab-a"}
	failed := consequencesOf(t, labExport(t), Change{Action: Fail, Nodes: zone})
	expect(t, "failed", fatesByWorkload(failed.Displaced), map[string][2]int{"api": {0, 2}, "db": {0, 1}, "worker": {1, 0}})
	expect(t, "nodes still listed", failed.Snapshot().Count(manifest.Node), 6)
	expectIn(t, failed.Stranded[0].Explanation.Decision.Message, "topology spread constraints")
	expectIn(t, failed.Stranded[1].Explanation.Decision.Message, "PersistentVolume's node affinity")
	expect(t, "api keeps the four that its budget wants", failed.Budgets, nil)

	removed := consequencesOf(t, labExport(t), Change{Action: Remove, Nodes: zone})
	fates := fatesByWorkload(removed.Displaced)
	expect(t, "api", fates["api"], [2]int{2, 0})
	expect(t, "db", fates["db"], [2]int{0, 1})
	expect(t, "nodes left", removed.Snapshot().Count(manifest.Node), 4)
}

func TestLabNeedsANodeLargerThanThePod(t *testing.T) {
	for size, want := range map[string][]string{
		"cpu: 3, memory: 6Gi": nil,
		"cpu: 4, memory: 8Gi": {"shop/search-555fc449fc-98xc7 on fast-new-0"},
	} {
		node := "{apiVersion: v1, kind: Node, metadata: {name: fast, labels: {placement.example.com/disk: nvme}}, status: {allocatable: {" + size + "}}}"
		got := consequencesOf(t, labExport(t), Change{Action: AddNodes, Objects: questionOf(t, node).Objects})
		expect(t, size+": created", landings(got.Created), []string{"kube-system/agent-fast-new-0 on fast-new-0"})
		expect(t, size+": unblocked", landings(got.Unblocked), want)
	}
}

func TestMoreNodesDoNotJoinTwoLabels(t *testing.T) {
	after, _, err := lab(t).After(t.Context(), []Change{{Action: AddNodes, Key: manifest.ParseKey("Node/n3"), Count: 2}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for nodes, s := range map[int]*Snapshot{3: lab(t), 5: after} {
		got := placementsOf(t, s, questionOf(t, podYAML("p", "nodeSelector: {zone: lab-b, disk: nvme}, "+anyContainer))).Decisions[0]
		expect(t, "message", got.Message, fmt.Sprintf("0/%d nodes are available: %[1]d node(s) didn't match Pod's node affinity/selector.", nodes))
	}
}

func TestACordonedNodeIsStillASpreadDomain(t *testing.T) {
	for policy, want := range map[string]Outcome{"Ignore": Unschedulable, "Honor": Placed} {
		s := lab(t, runningSet("web", hardSpread("kubernetes.io/hostname", "nodeTaintsPolicy: "+policy)+anyContainer, "n1", "n2", "n3")...)
		for _, changes := range [][]Change{{onNodes(Cordon, "n1"), deletionOf("Pod/default/web-0")}, {onNodes(Drain, "n1")}} {
			got := consequencesOf(t, s, changes...)
			expect(t, policy, len(got.Displaced), 1)
			expect(t, policy, got.Displaced[0].Outcome, want)
		}
	}
}

func TestNoExecuteEvictsWhateverTheBudget(t *testing.T) {
	tolerating := func(more string) string {
		return "tolerations: [{key: repair, effect: NoExecute, operator: Exists, " + more + "}], "
	}
	s := lab(t, slices.Concat(runningSet("web", anyContainer, "n1"), []string{
		budgetOfWeb("minAvailable: 1"),
		podYAML("zero", "nodeName: n1, "+tolerating("tolerationSeconds: 0")+anyContainer),
		podYAML("ten", "nodeName: n1, "+tolerating("tolerationSeconds: 10")+anyContainer),
		podYAML("always", "nodeName: n1, "+tolerating("")+anyContainer),
	})...)
	got := consequencesOf(t, s, onNodes(Taint, "n1", "repair:NoExecute"))
	expect(t, "evictions", evictionTexts(got), []string{"default/ten after 10", "default/web-0 after 0", "default/zero after 0"})
	expect(t, "budgets", budgetTexts(got.Budgets), []string{"broken briefly: wants 1, has 1 0 1"})

	pinned := "nodeSelector: {disk: nvme}, " + tolerating("tolerationSeconds: 3")
	got = consequencesOf(t, lab(t, runningSet("web", pinned+anyContainer, "n1")...), onNodes(Taint, "n1", "repair:NoExecute"))
	expect(t, "a pinned replica", evictionTexts(got), []string{"default/web-0 after 3, for ever"})
	expect(t, "its replacement", landings(got.Displaced), []string{"default/web-0 on n1"})

	got = consequencesOf(t, lab(t, podYAML("p", pinned+anyContainer)), onNodes(Taint, "n1", "repair:NoExecute"))
	expect(t, "a pod that nothing replaces", evictionTexts(got), []string{"default/p after 3"})
}

func evictionTexts(c *Consequences) (texts []string) {
	for _, e := range c.Evictions {
		texts = append(texts, fmt.Sprint(e.Pod, " after ", e.DelaySeconds, map[bool]string{true: ", for ever"}[e.Loops]))
	}
	slices.SortFunc(texts, strings.Compare)
	return texts
}
