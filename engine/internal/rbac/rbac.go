// Package rbac answers what the API server's RBAC authorizer would, from the roles
// and bindings of a snapshot.
package rbac

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Operation is what a request does. Each part is compared as it is spelt.
type Operation struct {
	Verb string
	// APIGroup is empty for the core group. Resource is plural, in lower case.
	APIGroup, Resource, Subresource string
	// Name is empty for a request that names no object, such as a list.
	Name string
	// Namespace is empty for a cluster-wide resource, or for all namespaces at once.
	Namespace string
	// URL, if set, is a path such as /healthz, and only Verb counts beside it.
	URL string
}

// Grant is one reason that an operation is allowed.
type Grant struct {
	// Subject has a namespace if it is a ServiceAccount.
	Subject rbacv1.Subject
	// Binding and Role are zero for the group system:masters, which needs none.
	Binding, Role manifest.Key
	// Source has the rule: Role, or a ClusterRole that it aggregates.
	Source manifest.Key
	// Rule is the index in Source's rules.
	Rule int
}

// Masters is the group that the API server lets do anything, before it asks RBAC.
const Masters = "system:masters"

var mastersGrant = Grant{Subject: rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: Masters}}

// Authorize returns the first grant that lets a user do something.
func Authorize(s *cluster.Snapshot, user User, op Operation) (grant Grant, allowed bool) {
	if slices.Contains(user.Groups, Masters) {
		return mastersGrant, true
	}
	for b := range bindings(s, op) {
		if subject, bound := b.subjectFor(user); bound {
			grant, allowed = b.grant(s, op)
			if allowed {
				grant.Subject = subject
				return grant, true
			}
		}
	}
	return Grant{}, false
}

// Grants returns a grant for each subject of each binding that allows something.
func Grants(s *cluster.Snapshot, op Operation) []Grant {
	grants := []Grant{mastersGrant}
	for b := range bindings(s, op) {
		if grant, allowed := b.grant(s, op); allowed {
			for _, subject := range b.subjects {
				grant.Subject = b.qualified(subject)
				grants = append(grants, grant)
			}
		}
	}
	return grants
}

// MissingRoles returns the roles that bear on an operation and that the snapshot
// lacks: those bound to a user, or if that is nil to anyone.
func MissingRoles(s *cluster.Snapshot, user *User, op Operation) (missing []manifest.Key) {
	for b := range bindings(s, op) {
		bound := user == nil
		if !bound {
			_, bound = b.subjectFor(*user)
		}
		if bound && s.Record(b.role).Data == nil && !slices.Contains(missing, b.role) {
			missing = append(missing, b.role)
		}
	}
	return missing
}

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	key, role manifest.Key
	subjects  []rbacv1.Subject
}

// bindings yields those that apply where an operation takes place.
func bindings(s *cluster.Snapshot, op Operation) iter.Seq[binding] {
	return func(yield func(binding) bool) {
		for b := range cluster.List[*rbacv1.ClusterRoleBinding](s, "") {
			if !yield(binding{manifest.Key{Kind: "ClusterRoleBinding", Name: b.Name}, RoleOf(b.RoleRef, ""), b.Subjects}) {
				return
			}
		}
		if op.Namespace == "" || op.URL != "" {
			return
		}
		for b := range cluster.List[*rbacv1.RoleBinding](s, op.Namespace) {
			if !yield(binding{manifest.Key{Kind: "RoleBinding", Namespace: b.Namespace, Name: b.Name}, RoleOf(b.RoleRef, b.Namespace), b.Subjects}) {
				return
			}
		}
	}
}

// RoleOf returns the role that a binding in a namespace refers to.
func RoleOf(ref rbacv1.RoleRef, namespace string) manifest.Key {
	if ref.Kind != "Role" {
		namespace = ""
	}
	return manifest.Key{Kind: manifest.Kind(ref.Kind), Namespace: namespace, Name: ref.Name}
}

func (b *binding) qualified(subject rbacv1.Subject) rbacv1.Subject {
	if subject.Kind == rbacv1.ServiceAccountKind {
		subject.Namespace = cmp.Or(subject.Namespace, b.key.Namespace)
	} else {
		subject.Namespace = ""
	}
	return subject
}

func (b *binding) subjectFor(user User) (rbacv1.Subject, bool) {
	for _, subject := range b.subjects {
		subject = b.qualified(subject)
		if user.is(subject) {
			return subject, true
		}
	}
	return rbacv1.Subject{}, false
}

func (b *binding) grant(s *cluster.Snapshot, op Operation) (Grant, bool) {
	for source, rules := range Rules(s, b.role) {
		for i := range rules {
			if Allows(&rules[i], op) {
				return Grant{Binding: b.key, Role: b.role, Source: source, Rule: i}, true
			}
		}
	}
	return Grant{}, false
}

// Allows reports whether a rule covers an operation, in whatever namespace.
func Allows(rule *rbacv1.PolicyRule, op Operation) bool {
	switch {
	case !covers(rule.Verbs, op.Verb):
		return false
	case op.URL != "":
		return slices.ContainsFunc(rule.NonResourceURLs, func(url string) bool {
			prefix := strings.TrimRight(url, "*")
			return url == op.URL || prefix != url && strings.HasPrefix(op.URL, prefix)
		})
	case !covers(rule.APIGroups, op.APIGroup), len(rule.ResourceNames) > 0 && !slices.Contains(rule.ResourceNames, op.Name):
		return false
	case op.Subresource == "":
		return covers(rule.Resources, op.Resource)
	}
	// "*/scale" is a wildcard, but "pods/*" is not.
	return covers(rule.Resources, op.Resource+"/"+op.Subresource) || slices.Contains(rule.Resources, "*/"+op.Subresource)
}

func covers(list []string, value string) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}
