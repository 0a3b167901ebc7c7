package rbac

import (
	"iter"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Rules yields the lists of rules that a role has, each with the role that states
// it. A missing role has none.
//
// An aggregated role has what its controller would write into it, and not what it
// holds now, so that manifests and hypothetical changes count. Only if it selects
// nothing are its own rules left standing.
func Rules(s *cluster.Snapshot, key manifest.Key) iter.Seq2[manifest.Key, []rbacv1.PolicyRule] {
	return func(yield func(manifest.Key, []rbacv1.PolicyRule) bool) {
		switch role := s.Object(key).(type) {
		case *rbacv1.Role:
			yield(key, role.Rules)
		case *rbacv1.ClusterRole:
			reached := []*rbacv1.ClusterRole{role}
			for i := 0; i < len(reached); i++ {
				parts := partsOf(s, reached[i])
				if len(parts) == 0 && !yield(manifest.Key{Kind: key.Kind, Name: reached[i].Name}, reached[i].Rules) {
					return
				}
				for _, part := range parts {
					if !slices.Contains(reached, part) { // roles may select each other
						reached = append(reached, part)
					}
				}
			}
		}
	}
}

// partsOf returns the other roles that a role's aggregation rule selects.
func partsOf(s *cluster.Snapshot, role *rbacv1.ClusterRole) (parts []*rbacv1.ClusterRole) {
	if role.AggregationRule == nil {
		return nil
	}
	for i := range role.AggregationRule.ClusterRoleSelectors {
		selector := cluster.SelectorOf(&role.AggregationRule.ClusterRoleSelectors[i])
		for other := range cluster.List[*rbacv1.ClusterRole](s, "") {
			if other != role && selector.Matches(other.Labels) {
				parts = append(parts, other)
			}
		}
	}
	return parts
}
