package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rbac"
	"github.com/berthproject/berth/engine/manifest"
)

var clusterAdmin = manifest.Key{Kind: "ClusterRole", Name: "cluster-admin"}

// clusterAdmins knows the role by its name too, since a chart does not bring it along.
func (a *auditor) clusterAdmins(found report) {
	for b := range cluster.List[*rbacv1.ClusterRoleBinding](a.s, "") {
		if role := rbac.RoleOf(b.RoleRef, ""); role == clusterAdmin || a.allows(role, rbac.Operation{Verb: "*", APIGroup: "*", Resource: "*"}, false) {
			found(manifest.KeyOf(b), describeSubjects(b, b.Subjects, "may do anything, by "+role.String())...)
		}
	}
	for b := range cluster.List[*rbacv1.RoleBinding](a.s, "") {
		if rbac.RoleOf(b.RoleRef, b.Namespace) == clusterAdmin {
			found(manifest.KeyOf(b), describeSubjects(b, b.Subjects, "may do anything in "+b.Namespace+", even lift its quota and Pod Security level")...)
		}
	}
}

// nodeWriters counts nodes/status too, since a write to that can change labels.
func (a *auditor) nodeWriters(found report) {
	for b := range cluster.List[*rbacv1.ClusterRoleBinding](a.s, "") {
		role := rbac.RoleOf(b.RoleRef, "")
		verbs := func(subresource string, all ...string) string {
			return strings.Join(slices.DeleteFunc(all, func(verb string) bool {
				return !a.allows(role, rbac.Operation{Verb: verb, Resource: "nodes", Subresource: subresource}, true)
			}), ", ")
		}
		if may := verbs("", "create", "update", "patch", "delete", "deletecollection"); may != "" {
			found(manifest.KeyOf(b), describeSubjects(b, b.Subjects, fmt.Sprintf("may %s nodes, by %s", may, role))...)
		} else if may := verbs("status", "update", "patch"); may != "" {
			found(manifest.KeyOf(b), describeSubjects(b, b.Subjects, fmt.Sprintf("may %s nodes/status, which sets labels too, by %s", may, role))...)
		}
	}
}

// allows reports whether a role allows an operation on all objects or, with
// onSome, on at least one.
func (a *auditor) allows(role manifest.Key, op rbac.Operation, onSome bool) bool {
	for _, rules := range rbac.Rules(a.s, role) {
		for _, rule := range rules {
			if onSome {
				rule.ResourceNames = nil
			}
			if rbac.Allows(&rule, op) {
				return true
			}
		}
	}
	return false
}

// describeSubjects leaves out Kubernetes' own components, in the bindings that the
// API server makes. Anyone who has been added to one of those is listed.
func describeSubjects(binding metav1.Object, subjects []rbacv1.Subject, power string) (evidence []string) {
	stock := binding.GetLabels()["kubernetes.io/bootstrapping"] == "rbac-defaults"
	for _, s := range subjects {
		who, own := s.Name, s.Name == rbac.Masters || strings.HasPrefix(s.Name, "system:kube-")
		if s.Kind == rbacv1.ServiceAccountKind {
			who = cmp.Or(s.Namespace, binding.GetNamespace()) + "/" + s.Name
			own = s.Namespace == metav1.NamespaceSystem && binding.GetName() == "system:controller:"+s.Name
		}
		if !stock || !own {
			evidence = append(evidence, fmt.Sprintf("%s %s %s", s.Kind, who, power))
		}
	}
	return evidence
}
