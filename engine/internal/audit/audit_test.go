package audit_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

func expectIDs(t *testing.T, r *engine.AuditResult, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s:%d", f.ID(), f.File, f.Line), " :0"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARealExportHasOneFindingForEachWorkload(t *testing.T) {
	export, err := os.ReadFile("../../testdata/exports/all.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// Its ReplicaSets and 16 pods belong to five controllers, and kube-scheduler placed them all.
	expectIDs(t, docs{string(export)}.audit(t, engine.AuditQuestion{}, "drift", "missing-limits"),
		"missing-limits:DaemonSet/kube-system/agent", "missing-limits:Deployment/shop/api", "missing-limits:Deployment/shop/search",
		"missing-limits:Deployment/shop/worker", "missing-limits:StatefulSet/shop/db")
}

func TestManifestsAreJudgedInTheInventoryAndAloneReported(t *testing.T) {
	inventory := pooled.and(limitRange, egress("closed", "")).and(docs{deployment(1, requiresPool)}.with("web", "old")...)
	q := engine.AuditQuestion{Submitted: docs{quota, deployment(1, requiresPool)}.submitted(t)}
	expectIDs(t, inventory.audit(t, q, "pool-not-tolerated", "network", "missing-requests"),
		"pool-not-tolerated:Deployment/default/web app.yaml:3", "egress-cuts-dns:Deployment/default/web app.yaml:3")
}

func TestPodsThatAManifestReplacesAreNotJudged(t *testing.T) {
	inventory := nodes.and(running(onSSD, "a2")...)
	expectIDs(t, inventory.audit(t, engine.AuditQuestion{Submitted: docs{deployment(1, onSSD)}.submitted(t)}, "drift"), "drift-labels:Deployment/default/web app.yaml:1")
	expectIDs(t, inventory.audit(t, engine.AuditQuestion{Submitted: docs{deployment(1, "")}.submitted(t)}, "drift"))
}

func TestASubmittedPodStandsForItsController(t *testing.T) {
	q := engine.AuditQuestion{Submitted: podsOf("Rollout, name: custom", "", "a1", "a1").submitted(t)}
	expectIDs(t, nodes.audit(t, q, "single-node"), "single-node:Rollout/default/custom app.yaml:1")
}

func TestReplicasDriftApartWhereTheirOwnLabelsAreSelected(t *testing.T) {
	second := "{" + podIndex + ": '1'}"
	hermit := docs{"{apiVersion: v1, kind: Pod, metadata: {name: hermit}, spec: {nodeName: a1, " + apart + container + "}}"}.with("{app: web}", second)
	lastTwo := spread("DoNotSchedule", "labelSelector: {matchExpressions: ["+is(podIndex, "'1', '2'")+"]}")
	for want, pods := range map[string]docs{
		"web-1 on a1":                         stateful("", "a1", "a1", "a1").and(hermit...),
		"web-0 on a1 web-1 on a1 web-2 on a1": stateful(lastTwo, "a1", "a1", "a1"),
	} {
		got := texts(nodes.and(pods...).audit(t, engine.AuditQuestion{}, "drift"))
		if strings.Join(regexp.MustCompile(`web-\d on \w+`).FindAllString(got, -1), " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestHoldsHideNothing(t *testing.T) {
	s := nodes.with("spec: {taints", "status: {allocatable: {pods: 9}}, spec: {taints").
		and(running(evenly, "a1", "a2")...).and(policy("p", "podSelector: {matchLabels: {tier: new}}")).snapshot(t)
	held := docs{"{apiVersion: v1, kind: Pod, metadata: {name: next, labels: {app: web, tier: new}}, spec: {" + evenly + container + "}}"}
	s, _, answer, err := s.Reserve(t.Context(), engine.Question{Objects: []manifest.Object{held.submitted(t)[0].Object}},
		engine.Terms{ID: "r", Answer: func(*engine.Placements) ([]byte, error) { return nil, nil }})
	if err != nil || answer.Decisions[0].Node != "b1" {
		t.Fatal(answer, err)
	}
	rules, _ := engine.AuditRules([]string{"drift", "network"}, []string{"all"})
	got, err := s.Audit(t.Context(), engine.AuditQuestion{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	expectIDs(t, got, "drift-skew:Deployment/default/web", "policy-selects-no-pod:NetworkPolicy/default/p")
}

func TestOneNamespace(t *testing.T) {
	inventory := web("").and(web("").with("{name: web}", "{name: web, namespace: shop}")...).and(namespace("shop", ""), namespace("default", ""))
	expectIDs(t, inventory.audit(t, engine.AuditQuestion{Namespace: "shop"}, "missing-limits", "namespace-without-quota"),
		"missing-limits:Deployment/shop/web", "namespace-without-quota:Namespace/shop")
}

func TestAnAnnotationExcusesOnlyTheRulesThatItNames(t *testing.T) {
	inventory := web("").with("{name: web}", "{name: web, annotations: {berth/audit-ignore: 'latest-image, missing-limits'}}")
	got := inventory.audit(t, engine.AuditQuestion{}, "missing-limits", "missing-requests")
	if expectIDs(t, got, "missing-requests:Deployment/default/web"); got.Ignored != 1 {
		t.Errorf("%d were ignored", got.Ignored)
	}
}

func TestTheNarrowestNameDecides(t *testing.T) {
	for _, c := range []struct{ enable, disable, want string }{
		{"", "", "single-zone latest-image"},
		{"all", "", "single-zone constraint-without-owner latest-image"},
		{"placement", "all single-zone", "constraint-without-owner"},
		{"single-zone", "placement", "single-zone latest-image"},
		{"latest-image", "latest-image", "single-zone"},
	} {
		rules, err := engine.AuditRules(strings.Fields(c.enable), strings.Fields(c.disable))
		var on []string
		for _, rule := range rules {
			if rule.Enabled && slices.Contains([]string{"single-zone", "constraint-without-owner", "latest-image"}, rule.ID) {
				on = append(on, rule.ID)
			}
		}
		if got := strings.Join(on, " "); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestFindingsDoNotDependOnTheOrderOfObjects(t *testing.T) {
	inventory := pooled.and(running(toleratesPool+onSSD+evenly+apart, "a1", "a1", "a2", "b2")...).and(daemonSet(""), egress("p", ""), namespace("default", ""))
	groups := []string{"drift", "placement", "baseline", "network"}
	forward := texts(inventory.audit(t, engine.AuditQuestion{}, groups...))
	slices.Reverse(inventory)
	if backward := texts(inventory.audit(t, engine.AuditQuestion{}, groups...)); forward == "" || forward != backward {
		t.Errorf("%s\n\nbut in reverse:\n\n%s", forward, backward)
	}
}

var writeReference = flag.Bool("write-reference", false, "write the reference of rules")

func TestTheReferenceIsFresh(t *testing.T) {
	const path = "../../../docs/reference/audit.md"
	page, group := "# Audit rules\n\nThis page is generated from the source. [Audit](../audit.md) says how to run the rules.\n", ""
	rules, _ := engine.AuditRules(nil, nil)
	for _, rule := range rules {
		if rule.Group != group {
			group = rule.Group
			page += "\n## " + group + "\n\n| Rule | Severity | Finds | Remedy |\n|---|---|---|---|\n"
		}
		severity := [...]string{1: "low", "medium", "high"}[rule.Severity]
		if !rule.Enabled {
			severity += ", off by default"
		}
		page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", rule.ID, severity, rule.Summary, rule.Remedy)
	}
	if *writeReference {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); string(written) != page {
		t.Errorf("run `make generate`: %v", err)
	}
}
