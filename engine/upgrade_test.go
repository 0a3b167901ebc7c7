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
	s := inventoryOf(t, nodeYAML("n00", benchZoneKey+": a, disk: ssd, old: ''", ""), replicaOn("n00", "web", 0, "nodeSelector: {disk: ssd}, "+asking("cpu: 6")))
	expectIn(t, upgradeOf(t, inventoryOf(t, oldNodes(1, "")...), UpgradeRequest{InstanceType: "large"}).Blocked[0].Reason, "large is not on sale in z0")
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

func TestNewNodesAreThoseThatThePoolWouldStart(t *testing.T) {
	upgrade := func(pool string, r UpgradeRequest) *Replacing {
		node := strings.Replace(pooledNode("n1", "p", "a", ""), "karpenter.sh/nodepool", "old: '', karpenter.sh/nodepool", 1)
		return upgradeOf(t, inventoryOf(t, pool, node, replicaOn("n1", "web", 0, asking("cpu: 1"))), r)
	}
	expect(t, "the old node does not count against the limit", upgrade(poolYAML("p", "limits: {cpu: 8},", ""), UpgradeRequest{}).Verdict, Yes)
	expect(t, "a new taint", len(upgrade(poolYAML("p", "", "taints: [{key: k, effect: NoSchedule}]"), UpgradeRequest{}).Stranded), 1)
	expect(t, "a type that it no longer allows", upgrade(poolYAML("p", "", allowing(is("node.kubernetes.io/instance-type", "small"))), UpgradeRequest{}).Verdict, Unknown)
	frozen := "disruption: {budgets: [{nodes: '0', schedule: '@daily', duration: 24h}]},"
	for want, got := range map[string]*Replacing{
		"its limit of 8 cpu":      upgrade(poolYAML("p", "limits: {cpu: 8},", ""), UpgradeRequest{InstanceType: "large"}),
		"it is not ready":         upgrade(strings.Replace(poolYAML("p", "", ""), "spec:", "status: {conditions: [{type: Ready, status: 'False'}]}, spec:", 1), UpgradeRequest{}),
		"lets no drifted node go": upgrade(poolYAML("p", frozen, ""), UpgradeRequest{}),
	} {
		if got.Verdict != No || len(got.Blocked) == 0 {
			t.Fatalf("%s: %+v", want, got.Upgrade)
		}
		expectIn(t, got.Blocked[0].Reason, want)
	}
	expect(t, "frozen only by day", upgrade(poolYAML("p", strings.Replace(frozen, "24h", "8h", 1), ""), UpgradeRequest{}).Verdict, Yes)
}

func TestAnUpgradeStartsNoNodeInAZoneThatHasFailed(t *testing.T) {
	s := consequencesOf(t, inventoryOf(t, oldNodes(2, "")...), Change{Action: Fail, Nodes: Selection{Selector: benchZoneKey + "=z0"}}).Snapshot()
	got := upgradeOf(t, s, UpgradeRequest{})
	expect(t, "blocks", []any{got.Verdict, len(got.Blocked), got.Steps[0].Replacement}, []any{No, 1, ""})
	expectIn(t, got.Blocked[0].Reason, "its zone has failed")
}

func TestARemedyDoesNotStrandTheWorkloadThatItIsFor(t *testing.T) {
	s := inventoryOf(t, append(oldNodes(2, "disk: ssd,"), budgetOfWeb("maxUnavailable: 1"))...)
	web := controllerYAML("Deployment", "replicas: 2,", "nodeSelector: {disk: ssd}, "+asking("cpu: 8"))
	got := upgradeOf(t, consequencesOf(t, s, Change{Action: Apply, Objects: questionOf(t, web).Objects}).Snapshot(), UpgradeRequest{Labels: []string{"disk-"}})
	expect(t, "the budget is all that keeps one running", []any{len(got.Blocked), got.Blocked[0].Remedy}, []any{1, ""})
}
