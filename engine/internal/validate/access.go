package validate

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berthproject/berth/engine/manifest"
)

// access checks a role or a binding. One that the API server would refuse grants
// nothing there, and must not seem to here.
func (c *checker) access(object manifest.Object) {
	switch o := object.(type) {
	case *rbacv1.Role:
		c.policyRules(o.Rules, true)
	case *rbacv1.ClusterRole:
		c.policyRules(o.Rules, false)
		if o.AggregationRule == nil {
			return
		}
		path, selectors := field.NewPath("aggregationRule", "clusterRoleSelectors"), o.AggregationRule.ClusterRoleSelectors
		c.require(len(selectors) > 0, path, "at least one clusterRoleSelector required if aggregationRule is non-nil")
		for i := range selectors {
			c.labelSelector(&selectors[i], path.Index(i))
		}
	case *rbacv1.RoleBinding:
		c.roleRef(o.RoleRef, "Role", "ClusterRole")
		c.subjects(o.Subjects, true)
	case *rbacv1.ClusterRoleBinding:
		c.roleRef(o.RoleRef, "ClusterRole")
		c.subjects(o.Subjects, false)
	}
}

func (c *checker) require(present bool, path *field.Path, detail string) {
	if !present {
		c.add(field.Required(path, detail))
	}
}

func (c *checker) policyRules(rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		path := field.NewPath("rules").Index(i)
		c.require(len(rule.Verbs) > 0, path.Child("verbs"), "verbs must contain at least one value")
		switch urls := rule.NonResourceURLs; {
		case len(urls) == 0:
			c.require(len(rule.APIGroups) > 0, path.Child("apiGroups"), "resource rules must supply at least one api group")
			c.require(len(rule.Resources) > 0, path.Child("resources"), "resource rules must supply at least one resource")
		case namespaced:
			c.invalid(path.Child("nonResourceURLs"), urls, "namespaced rules cannot apply to non-resource URLs")
		case len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0:
			c.invalid(path.Child("nonResourceURLs"), urls, "rules cannot apply to both regular resources and non-resource URLs")
		}
	}
}

func (c *checker) roleRef(ref rbacv1.RoleRef, kinds ...string) {
	path := field.NewPath("roleRef")
	oneOf(c, path.Child("apiGroup"), ref.APIGroup, rbacv1.GroupName)
	oneOf(c, path.Child("kind"), ref.Kind, kinds...)
	c.require(ref.Name != "", path.Child("name"), "")
}

func (c *checker) subjects(subjects []rbacv1.Subject, namespaced bool) {
	for i, s := range subjects {
		path := field.NewPath("subjects").Index(i)
		c.require(s.Name != "", path.Child("name"), "")
		oneOf(c, path.Child("kind"), s.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		switch s.Kind {
		case rbacv1.ServiceAccountKind:
			oneOf(c, path.Child("apiGroup"), s.APIGroup, "")
			c.require(namespaced || s.Namespace != "", path.Child("namespace"), "")
		case rbacv1.UserKind, rbacv1.GroupKind:
			oneOf(c, path.Child("apiGroup"), s.APIGroup, rbacv1.GroupName)
		}
	}
}
