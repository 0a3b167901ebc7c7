package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// User is who makes a request.
type User struct {
	// Name is "system:serviceaccount:NAMESPACE:NAME" for a ServiceAccount.
	Name   string
	Groups []string
}

// WithImplicitGroups adds the groups that the API server gives a user who is
// impersonated, as by kubectl's --as. A ServiceAccount gets its own only if the
// user has no groups yet.
func (u User) WithImplicitGroups() User {
	const authenticated, unauthenticated = "system:authenticated", "system:unauthenticated"
	u.Groups = slices.Clip(u.Groups)
	namespace, name := u.serviceAccount()
	if len(u.Groups)+len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) == 0 {
		u.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
	}
	switch {
	case slices.Contains(u.Groups, unauthenticated):
	case u.Name == "system:anonymous":
		u.Groups = append(u.Groups, unauthenticated)
	case !slices.Contains(u.Groups, authenticated):
		u.Groups = append(u.Groups, authenticated)
	}
	return u
}

// serviceAccount returns empty strings for any other user.
func (u User) serviceAccount() (namespace, name string) {
	if rest, found := strings.CutPrefix(u.Name, "system:serviceaccount:"); found {
		namespace, name, _ = strings.Cut(rest, ":")
	}
	return namespace, name
}

func (u User) is(subject rbacv1.Subject) bool {
	switch subject.Kind {
	case rbacv1.UserKind:
		return subject.Name == u.Name
	case rbacv1.GroupKind:
		return slices.Contains(u.Groups, subject.Name)
	case rbacv1.ServiceAccountKind:
		namespace, name := u.serviceAccount()
		return namespace != "" && subject.Namespace == namespace && subject.Name == name
	}
	return false
}
