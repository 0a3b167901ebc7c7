package engine

import (
	"github.com/berthproject/berth/engine/internal/rbac"
	"github.com/berthproject/berth/engine/manifest"
)

type (
	// User is who makes a request, with all of their groups.
	User = rbac.User
	// Operation is what a request does: a verb on a resource, or on a URL.
	Operation = rbac.Operation
	// Grant is the binding, role and rule by which a subject may do something.
	Grant = rbac.Grant
	// Resource is a type of object, as RBAC rules name it.
	Resource = rbac.Resource
)

// ParseResource reads a resource as kubectl does: "deploy", "pods" or
// "certificates.cert-manager.io".
func ParseResource(text string) Resource { return rbac.ParseResource(text) }

// CanI reports whether the snapshot's roles and bindings let a user do something,
// and by which grant. It adds no groups: see User.WithImplicitGroups. As in the
// API server, the group system:masters may do anything.
func (s *Snapshot) CanI(user User, op Operation) (grant Grant, allowed bool) {
	return rbac.Authorize(&s.state, user, op)
}

// WhoCan returns a grant for each subject of each binding that allows something:
// system:masters, then ClusterRoleBindings by name, then RoleBindings.
func (s *Snapshot) WhoCan(op Operation) []Grant { return rbac.Grants(&s.state, op) }

// MissingRoles returns the roles that might allow an operation but are not in the
// snapshot: those bound to a user, or if that is nil to anyone.
func (s *Snapshot) MissingRoles(user *User, op Operation) []manifest.Key {
	return rbac.MissingRoles(&s.state, user, op)
}

// KnowsGrants returns ErrUnread if roles or bindings that bear on an operation could
// not be read. A refusal from CanI then means nothing, and WhoCan may leave some out.
//
// Deprecated: only Berth's server needs this.
func (s *Snapshot) KnowsGrants(op Operation) error {
	if op.Namespace == "" || op.URL != "" {
		return s.needs("ClusterRole", "ClusterRoleBinding")
	}
	return s.needs("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
}
