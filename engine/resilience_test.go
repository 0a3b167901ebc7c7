package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

func budgetOfWeb(spec string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, " + spec + "}}"
}

// budgetTexts gives each budget's healthy pods before, at the lowest and after.
func budgetTexts(budgets []Budget) (texts []string) {
	for _, b := range budgets {
		verdict := []string{1: "blocks", "broken", "broken briefly"}[b.Verdict]
		texts = append(texts, fmt.Sprintf("%s: wants %d, has %d %d %d", verdict, b.Wanted, b.Before, b.Lowest, b.After))
	}
	return texts
}

func TestHowBudgetsFare(t *testing.T) {
	free := runningSet("web", anyContainer, "n1", "n1", "n2")
	pinned := runningSet("web", onNVMe+anyContainer, "n1", "n1", "n2")
	stuck := runningSet("web", "tolerations: [{operator: Exists}], "+anyContainer, "n1", "n1", "n2")
	unready := func(phase string) []string {
		objects := runningSet("web", anyContainer, "n1", "n2", "n2")
		objects[1] = withStatus(objects[1], "phase: "+phase+", conditions: [{type: Ready, status: 'False'}]")
		return objects
	}
	bare := []string{strings.Replace(podYAML("p", "nodeName: n1, "+anyContainer), "name: p", "name: p, labels: {app: web}", 1)}
	second := applying(t, strings.Replace(budgetOfWeb("minAvailable: 0"), "name: web", "name: web2", 1))
	drain, fail := onNodes(Drain, "n1"), onNodes(Fail, "n1")
	for name, c := range map[string]struct {
		pods    []string
		budget  string
		changes []Change
		want    []string
	}{
		"one to spare is enough for a drain": {free, "minAvailable: 2", []Change{drain}, nil},
		"none to spare":                      {free, "minAvailable: 3", []Change{drain}, []string{"blocks: wants 3, has 3 3 3"}},
		"none may be unavailable":            {free, "maxUnavailable: 0", []Change{drain}, []string{"blocks: wants 3, has 3 3 3"}},
		"minAvailable rounds up":             {free, "minAvailable: 67%", []Change{drain}, []string{"blocks: wants 3, has 3 3 3"}},
		"so does maxUnavailable":             {free, "maxUnavailable: 1%", []Change{drain}, nil},
		"another node's drain":               {free, "minAvailable: 3", []Change{onNodes(Drain, "n3")}, nil},
		"replacements that get no node":      {pinned, "minAvailable: 2", []Change{drain}, []string{"blocks: wants 2, has 3 2 2"}},
		"and are not needed":                 {pinned, "minAvailable: 1", []Change{drain}, nil},
		"a failure":                          {free, "minAvailable: 2", []Change{fail}, []string{"broken briefly: wants 2, has 3 1 3"}},
		"a failure that strands":             {pinned, "maxUnavailable: 1", []Change{fail}, []string{"broken: wants 2, has 3 1 1"}},
		"pods that stay on a failed node":    {stuck, "minAvailable: 2", []Change{fail}, []string{"broken: wants 2, has 3 1 1"}},
		"two budgets for one pod":            {free, "minAvailable: 0", []Change{drain, second}, []string{"blocks: wants 0, has 3 3 3", "blocks: wants 0, has 3 3 3"}},
		"scaling up makes room":              {free, "minAvailable: 3", []Change{drain, scalingOf("ReplicaSet/default/web", 4)}, nil},
		"scaling down takes it":              {free, "minAvailable: 2", []Change{drain, scalingOf("ReplicaSet/default/web", 2)}, []string{"blocks: wants 2, has 3 2 2"}},
		"an unready pod of a met budget":     {unready("Running"), "minAvailable: 2", []Change{drain}, nil},
		"of an unmet one":                    {unready("Running"), "minAvailable: 3", []Change{drain}, []string{"blocks: wants 3, has 2 2 2"}},
		"that always allows it": {
			unready("Running"), "minAvailable: 3, unhealthyPodEvictionPolicy: AlwaysAllow", []Change{drain}, nil,
		},
		"one that has not started": {unready("Pending"), "minAvailable: 3", []Change{drain}, nil},
		// The disruption controller allows nothing while it expects no pods.
		"a budget with no number":       {free, "", []Change{drain}, []string{"blocks: wants 0, has 3 3 3"}},
		"a share of pods with no scale": {bare, "maxUnavailable: 1", []Change{drain}, []string{"blocks: wants 0, has 1 1 1"}},
		"a number of them":              {bare, "minAvailable: 0", []Change{drain}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			stored := consequencesOf(t, lab(t, append(slices.Clone(c.pods), budgetOfWeb(c.budget))...), c.changes...)
			expect(t, "in the inventory", budgetTexts(stored.Budgets), c.want)
			applied := consequencesOf(t, lab(t, c.pods...), append(c.changes, applying(t, budgetOfWeb(c.budget)))...)
			expect(t, "among the changes", budgetTexts(applied.Budgets), c.want)
		})
	}
}

func TestMalformedBudgets(t *testing.T) {
	s := lab(t, runningSet("web", anyContainer, "n1")...)
	for spec, field := range map[string]string{
		"minAvailable: half": "minAvailable", "minAvailable: '1'": "minAvailable", "minAvailable: -1": "minAvailable",
		"maxUnavailable: 101%": "maxUnavailable", "maxUnavailable: -5%": "maxUnavailable", "minAvailable: 1, maxUnavailable: 1": "both",
	} {
		objects, err := ReadWorkload(manifest.Source{Data: []byte(budgetOfWeb(spec))}, new(manifest.Report))
		if err == nil {
			_, err = s.WhatIf(t.Context(), []Change{{Action: Apply, Objects: objects}, onNodes(Drain, "n1")}, Question{})
		}
		expectIn(t, fmt.Sprint(err), "web", field)
	}
}

func lossesOf(t *testing.T, s *Snapshot, key string) (all []Loss) {
	t.Helper()
	var announced int
	err := s.Resilience(t.Context(), key, Question{}, func(losses []Loss, total int) error {
		all, announced = append(all, losses...), total
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "total", announced, len(all))
	return all
}

func impactTexts(loss Loss) (texts []string) {
	for _, i := range loss.Workloads {
		texts = append(texts, fmt.Sprintf("%s loses %d of %d: %d replaced, %d stranded", i.Workload.Name, i.Lost, i.Replicas, i.Replaced, i.Stranded))
	}
	return texts
}

func TestSixReplicasInOneZone(t *testing.T) {
	s := lab(t, append(runningSet("web", anyContainer, "n2", "n2", "n2", "n3", "n3", "n3"), budgetOfWeb("minAvailable: 3"))...)
	zones := lossesOf(t, s, "zone")
	expect(t, "lab-a", zones[0], Loss{Judgement: Judgement{Verdict: Yes}, Domain: "lab-a", Nodes: 1})
	expect(t, "lab-b", impactTexts(zones[1]), []string{"web loses 6 of 6: 6 replaced, 0 stranded"})
	expect(t, "budgets", budgetTexts(zones[1].Budgets), []string{"broken briefly: wants 3, has 6 0 6"})

	nodes := lossesOf(t, s, ByNode)
	expect(t, "n2", impactTexts(nodes[1]), []string{"web loses 3 of 6: 3 replaced, 0 stranded"})
	expect(t, "budgets", nodes[1].Budgets, nil)
}

func TestResilienceOfTheLab(t *testing.T) {
	got := lossesOf(t, labExport(t), "topology.kubernetes.io/zone")[0]
	expect(t, "lab-a", impactTexts(got), []string{
		"api loses 2 of 6: 0 replaced, 2 stranded", "db loses 1 of 1: 0 replaced, 1 stranded", "worker loses 1 of 2: 1 replaced, 0 stranded",
	})
}

func TestResilienceSaysWhyPodsDoNotComeBack(t *testing.T) {
	s := lab(t, slices.Concat(runningSet("pinned", onNVMe+anyContainer, "n1"), runningAs("DaemonSet", "agent", anyContainer, "n1"),
		runningSet("stuck", "tolerations: [{operator: Exists}], "+anyContainer, "n1"), []string{podYAML("bare", "nodeName: n1, "+anyContainer)})...)
	got, want := lossesOf(t, s, ByNode)[0].Workloads, map[string]string{"pinned": "nvme", "stuck": "tolerates", "bare": "no controller"}
	expect(t, "workloads", len(got), len(want))
	for _, impact := range got {
		expectIn(t, impact.Why, want[impact.Workload.Name])
	}
}

func TestPodsOfOneShapeKeepTheirOwnSelectors(t *testing.T) {
	s := lab(t, ownedPodYAML("a", "ReplicaSet/absent", "", "nodeName: n1, nodeSelector: {zone: lab-a}, "+anyContainer),
		ownedPodYAML("b", "ReplicaSet/absent", "", "nodeName: n2, nodeSelector: {zone: lab-b}, "+anyContainer))
	got := consequencesOf(t, s, Change{Action: Drain, Nodes: Selection{Names: []string{"n1", "n2"}}})
	nodes := map[string]string{}
	for _, d := range got.Displaced {
		nodes[d.Pod] = d.Node
	}
	expect(t, "n3 is all that is left, in lab-b", nodes, map[string]string{"default/a": "", "default/b": "n3"})
}

func TestResilienceReportsAsItGoes(t *testing.T) {
	var nodes []string
	for i := range 250 {
		nodes = append(nodes, nodeYAML(fmt.Sprint("n", i), "", ""))
	}
	s := inventoryOf(t, nodes...)
	losses := lossesOf(t, s, ByNode)
	expect(t, "losses", len(losses), 250)
	expect(t, "in order", slices.IsSortedFunc(losses, func(a, b Loss) int { return strings.Compare(a.Domain, b.Domain) }), true)

	seen, enough := 0, words.Errorf("enough")
	err := s.Resilience(t.Context(), ByNode, Question{}, func(losses []Loss, _ int) error {
		seen += len(losses)
		return enough
	})
	expect(t, "it stops when told to", errors.Is(err, enough) && seen < 250, true)
	expectIn(t, fmt.Sprint(s.Resilience(t.Context(), "rack", Question{}, nil)), "no node has the label rack")
}
