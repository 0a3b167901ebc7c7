package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

var auditSeverities = map[engine.AuditSeverity]berthv1.AuditSeverity{
	engine.AuditLow:    berthv1.AuditSeverity_AUDIT_SEVERITY_LOW,
	engine.AuditMedium: berthv1.AuditSeverity_AUDIT_SEVERITY_MEDIUM,
	engine.AuditHigh:   berthv1.AuditSeverity_AUDIT_SEVERITY_HIGH,
}

// AuditRule converts one thing that an audit looks for.
func AuditRule(r *engine.AuditRule) *berthv1.AuditRule {
	return &berthv1.AuditRule{
		Id: r.ID, Group: r.Group, Severity: auditSeverities[r.Severity], Summary: r.Summary, Remedy: r.Remedy, Enabled: r.Enabled, Harm: berthv1.AuditHarm(r.Harm),
	}
}

// AuditFinding converts one thing that it found.
func AuditFinding(f *engine.AuditFinding) *berthv1.AuditFinding {
	return &berthv1.AuditFinding{
		Id: f.ID(), Rule: f.Rule.ID, Severity: auditSeverities[f.Rule.Severity], Object: optionalRef(&f.Object),
		Evidence: f.Evidence, Remedy: f.Rule.Remedy, File: f.File, Line: int32(f.Line), Platform: f.Platform,
	}
}

// Operation converts a request to the API server.
func Operation(op engine.Operation) *berthv1.AccessOperation {
	if op.URL != "" {
		return &berthv1.AccessOperation{Verb: op.Verb, Url: op.URL}
	}
	return &berthv1.AccessOperation{
		Verb: op.Verb, ApiGroup: &op.APIGroup, Resource: op.Resource, Subresource: op.Subresource, Name: op.Name,
		Namespace: op.Namespace, AllNamespaces: op.Namespace == "",
	}
}

// Grant converts what allows an operation.
func Grant(g *engine.Grant) *berthv1.AccessGrant {
	return &berthv1.AccessGrant{
		Subject: &berthv1.ObjectRef{Kind: g.Subject.Kind, Namespace: g.Subject.Namespace, Name: g.Subject.Name},
		Binding: optionalRef(&g.Binding), Role: optionalRef(&g.Role), Source: optionalRef(&g.Source), Rule: int32(g.Rule),
	}
}

// NetworkVerdict converts what the policies at one end say of a connection.
func NetworkVerdict(v *engine.PolicyVerdict) *berthv1.NetworkVerdict {
	return &berthv1.NetworkVerdict{Allowed: v.Allowed, Isolating: Each(v.Isolating, optionalRef), Policy: optionalRef(&v.Policy), Rule: v.Rule}
}
