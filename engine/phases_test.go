package engine

import (
	"cmp"
	"strings"
	"testing"
)

func TestThePhasesThatATraceHearsOf(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""))
	for name, c := range map[string]struct{ workload, want string }{
		"a pod that fits":     {podYAML("p", anyContainer), "admit filter score - -"},
		"one that is too big": {podYAML("p", asking("cpu: 9")), "admit filter preempt - -"},
		"one that is refused": {podYAML("p", "containers: []"), "admit - -"},
		"a large batch": {
			controllerYAML("Deployment", "replicas: 2000,", anyContainer),
			strings.Repeat("admit filter score - ", 16) + "rest -",
		},
	} {
		var heard []string
		q := questionOf(t, c.workload)
		q.Trace = func(phase Phase) { heard = append(heard, cmp.Or(string(phase), "-")) }
		placementsOf(t, s, q)
		expect(t, name, strings.Join(heard, " "), c.want)
	}
}

func TestTheTrialsOfFixesAreNotTraced(t *testing.T) {
	var admitted int
	q := questionOf(t, podYAML("p", asking("cpu: 9")))
	q.Detail.Fixes, q.Trace = true, func(phase Phase) { admitted += strings.Count(string(phase), "admit") }
	answer, err := inventoryOf(t, nodeYAML("a", "", "")).Explain(t.Context(), q)
	if err != nil || len(answer.Fixes) == 0 {
		t.Fatalf("no fix was tried: %v", err)
	}
	expect(t, "pods admitted", admitted, 1)
}
