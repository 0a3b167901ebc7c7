package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// test/controllers has a real control plane judge generated upgrades.

func upgradeOf(t *testing.T, s *Snapshot, r UpgradeRequest) *Replacing {
	t.Helper()
	r.Nodes.Selector = "old"
	got, err := s.Upgrade(t.Context(), r, Question{Catalog: catalogOf(t, kwokText)})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func oldNodes(count int, labels string) (texts []string) {
	for i := range count {
		texts = append(texts, nodeYAML(fmt.Sprintf("n%02d", i), fmt.Sprintf("%s: z%d, %s old: ''", benchZoneKey, i%3, labels), ""))
	}
	return texts
}

func TestEachServiceHasItsOwnPace(t *testing.T) {
	for _, c := range []struct {
		label        string
		request      UpgradeRequest
		peak, rounds int
	}{
		{"eks.amazonaws.com/nodegroup: g,", UpgradeRequest{}, 6, 21},
		{"eks.amazonaws.com/nodegroup: g,", UpgradeRequest{MaxUnavailable: "7"}, 7, 3},
		{"cloud.google.com/gke-nodepool: g,", UpgradeRequest{}, 1, 21},
		{"cloud.google.com/gke-nodepool: g,", UpgradeRequest{MaxSurge: "2", MaxUnavailable: "1"}, 2, 7},
		{"kubernetes.azure.com/agentpool: g,", UpgradeRequest{}, 3, 7},
		{"", UpgradeRequest{MaxSurge: "0"}, 0, 21},
		{"", UpgradeRequest{MaxSurge: "100%"}, 21, 1},
	} {
		got := upgradeOf(t, inventoryOf(t, oldNodes(21, c.label)...), c.request)
		expect(t, fmt.Sprint(c), []any{got.Verdict, len(got.Steps), got.PeakNodes, got.Steps[20].Round}, []any{Yes, 21, c.peak, c.rounds})
	}
}

func TestAnUpgradeTellsOfOutagesAndRepeatedMoves(t *testing.T) {
	s := inventoryOf(t, append(oldNodes(2, ""), replicaOn("n00", "web", 0, asking("cpu: 1")), replicaOn("n00", "web", 1, asking("cpu: 1")))...)
	got := upgradeOf(t, s, UpgradeRequest{MaxSurge: "0"})
	expect(t, "verdict", got.Verdict, Yes)
	expect(t, "outages", fmt.Sprint(got.Outages), "[{ReplicaSet/default/web 2 n00}]")
	expect(t, "with no surge, both go to the next node to drain", fmt.Sprint(got.Moves), "[{default/web-0 2} {default/web-1 2}]")
}

func TestABlockGetsAProvenRemedy(t *testing.T) {
	small := asking("cpu: 1")
	deployed := func(replicas int, spec string) []string {
		return []string{controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", replicas), spec)}
	}
	for name, c := range map[string]struct {
		applied, budgets []string
		request          UpgradeRequest
		reason, remedy   string
	}{
		"one replica":     {deployed(1, small), []string{budgetOfWeb("minAvailable: 1")}, UpgradeRequest{}, "wants 1 healthy", "scale Deployment/default/web to 2"},
		"none may go":     {deployed(2, small), []string{budgetOfWeb("maxUnavailable: 0")}, UpgradeRequest{}, "wants 2 healthy", "maxUnavailable: 1"},
		"no room to move": {deployed(4, asking("cpu: 4")), []string{budgetOfWeb("maxUnavailable: 1")}, UpgradeRequest{MaxSurge: "0"}, "Insufficient cpu", "surge by 1 node"},
		"two budgets": {
			deployed(2, small), []string{budgetOfWeb("maxUnavailable: 1"), strings.Replace(budgetOfWeb("minAvailable: 1"), "name: web", "name: web2", 1)},
			UpgradeRequest{}, "more than one budget", "delete budget default/web2",
		},
	} {
		s := inventoryOf(t, slices.Concat(oldNodes(2, ""), c.budgets)...)
		got := upgradeOf(t, consequencesOf(t, s, Change{Action: Apply, Objects: questionOf(t, c.applied...).Objects}).Snapshot(), c.request)
		if got.Verdict != No || len(got.Blocked) == 0 {
			t.Fatalf("%s: %+v", name, got.Upgrade)
		}
		expectIn(t, got.Blocked[0].Reason, c.reason)
		expectIn(t, got.Blocked[0].Remedy, c.remedy)
	}
}

func TestKarpenterLeavesAProtectedPodsNodeAlone(t *testing.T) {
	pod := strings.Replace(replicaOn("n00", "web", 0, anyContainer), "metadata: {", "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}, ", 1)
	for claim, want := range map[string]Verdict{"": No, "terminationGracePeriod: 1h": Yes} {
		s := inventoryOf(t, append(oldNodes(1, "karpenter.sh/nodepool: p,"), pod, poolYAML("p", "", claim))...)
		expect(t, claim, upgradeOf(t, s, UpgradeRequest{}).Verdict, want)
	}
}

func TestAnUpgradeToAnotherKindOfNodeStrandsWhatNeededTheOld(t *testing.T) {
	s := inventoryOf(t, append(oldNodes(1, "disk: ssd,"), replicaOn("n00", "web", 0, "nodeSelector: {disk: ssd}, "+asking("cpu: 6")))...)
	for want, request := range map[string]UpgradeRequest{
		"Insufficient cpu": {InstanceType: "small"}, "node affinity/selector": {Labels: []string{"disk-"}}, "untolerated taint": {Taints: []string{"k:NoSchedule"}},
	} {
		got := upgradeOf(t, s, request)
		expect(t, want, []any{got.Verdict, len(got.Blocked), len(got.Stranded)}, []any{No, 0, 1})
		expectIn(t, got.Stranded[0].Explanation.Decision.Message, want)
	}
	expect(t, "a larger type", upgradeOf(t, s, UpgradeRequest{InstanceType: "large"}).Verdict, Yes)
	for want, request := range map[string]UpgradeRequest{
		"no catalogue lists": {InstanceType: "tiny"}, "not a number": {MaxSurge: "two"}, "both 0": {MaxSurge: "0", MaxUnavailable: "0"}, "not a label edit": {Labels: []string{"x"}},
	} {
		request.Nodes.Selector = "old"
		_, err := s.Upgrade(t.Context(), request, Question{})
		expectIn(t, fmt.Sprint(err), want)
	}
}
