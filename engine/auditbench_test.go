package engine_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// BenchmarkAudit runs every rule on the fleet, once a zone has been tainted under a
// third of its pods and each namespace has been given policies and a binding.
func BenchmarkAudit(b *testing.B) {
	text := ""
	for i := range fleetDeployments {
		text += fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: app-%d, namespace: team-%d}, spec: {podSelector: {matchLabels: {app: app-%[1]d}}, egress: [{ports: [{port: 443}]}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: app-%[1]d}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: u}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team-%[2]d}}
`, i, i%100)
	}
	records, err := engine.Read(manifest.Source{Data: []byte(text)}, &manifest.Report{})
	if err != nil {
		b.Fatal(err)
	}
	s, _, err := fleet().After(b.Context(), []engine.Change{
		{Action: engine.Write, Records: records},
		{Action: engine.Taint, Nodes: engine.Selection{Selector: corev1.LabelTopologyZone + "=zone-0"}, Edits: []string{"team=batch:NoSchedule"}},
	}, nil)
	if err != nil {
		b.Fatal(err)
	}
	rules, _ := engine.AuditRules([]string{"all"}, nil)
	for b.Loop() {
		result, err := s.Audit(b.Context(), engine.AuditQuestion{Rules: rules, Baseline: fleet()})
		if err != nil {
			b.Fatal(err)
		}
		found := map[string]int{}
		for _, f := range result.Findings {
			found[f.Rule.ID]++
		}
		if found["drift-taints"] != fleetDeployments || found["egress-cuts-dns"] != fleetDeployments || found["drift-node"] != (fleetNodes+2)/3 || found["drift-affinity"] != 0 {
			b.Fatal(found)
		}
		b.ReportMetric(float64(len(result.Findings)), "findings")
	}
}
