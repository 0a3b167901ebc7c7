// Package policy runs admission policies, and webhooks' match conditions, with the API
// server's own CEL libraries and cost limits. Where an answer rests on something that
// Berth does not keep, it gives a Doubt.
//
// Nothing is compiled until a policy first matches an object.
package policy

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Request is one object on its way through an API server. Its methods take the object
// as it then is. A pod that has no name stands for any of its replicas.
type Request struct {
	Cluster *cluster.Snapshot
	// Old is the object that it replaces, or nil if it is created.
	Old manifest.Object
	// MissedName is set once something has asked for a name that the object lacks.
	MissedName bool

	mutated bool         // the mutating policies have had their first turn
	again   []invocation // those that get a second
}

// Outcome is what the policies of one kind make of an object.
type Outcome struct {
	// Denial is nil unless the object is refused.
	Denial error
	// Denying names the validating bindings that refuse it, or are excused.
	Denying  []string
	Warnings []words.Text
	Doubts   []Doubt
}

// Doubt is a binding that may refuse or change an object.
type Doubt struct {
	Policy, Binding string
	// Since is when the later of the two was made.
	Since metav1.Time
	// Why follows "as".
	Why words.Text
}

// Exist reports whether a cluster has any policy in force.
func Exist(s *cluster.Snapshot) bool {
	return s.Count("ValidatingAdmissionPolicyBinding")+s.Count("MutatingAdmissionPolicyBinding") > 0
}

// Binds reports whether an object puts one in force.
func Binds(object manifest.Object) bool {
	switch object.(type) {
	case *validatingBinding, *mutatingBinding:
		return true
	}
	return false
}

func (r *Request) operation() admissionv1.OperationType {
	if r.Old != nil {
		return admissionv1.Update
	}
	return admissionv1.Create
}

func (r *Request) matches(object manifest.Object, m *admissionv1.MatchResources) bool {
	if m == nil {
		return true
	}
	covers := func(rule admissionv1.NamedRuleWithOperations) bool {
		if covered := r.covers(object, rule.RuleWithOperations); !covered || len(rule.ResourceNames) == 0 {
			return covered
		}
		r.MissedName = r.MissedName || object.GetName() == ""
		return slices.Contains(rule.ResourceNames, object.GetName())
	}
	return r.selects(object, m.NamespaceSelector, m.ObjectSelector) && !slices.ContainsFunc(m.ExcludeResourceRules, covers) &&
		(len(m.ResourceRules) == 0 || slices.ContainsFunc(m.ResourceRules, covers))
}

// selects applies selectors that, unlike most, match everything when nil.
func (r *Request) selects(object manifest.Object, byNamespace, byLabels *metav1.LabelSelector) bool {
	labelled := func(o manifest.Object) bool { return o != nil && cluster.SelectorOf(byLabels).Matches(o.GetLabels()) }
	return (byNamespace == nil || cluster.SelectorOf(byNamespace).Matches(r.Cluster.NamespaceLabels(object.GetNamespace()))) &&
		(byLabels == nil || labelled(object) || labelled(r.Old))
}

// covers need not look for equivalent resources: each workload is served in one version.
func (r *Request) covers(object manifest.Object, rule admissionv1.RuleWithOperations) bool {
	resource := manifest.KindOf(object).Resource()
	return hasAny(rule.Operations, r.operation(), "*") && hasAny(rule.APIGroups, resource.Group, "*") &&
		hasAny(rule.APIVersions, resource.Version, "*") && hasAny(rule.Resources, resource.Resource, resource.Resource+"/*", "*", "*/*") &&
		(rule.Scope == nil || *rule.Scope != admissionv1.ClusterScope)
}

func hasAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}

// Webhook is the part of one, of either kind, that says what it is called for.
type Webhook struct {
	Rules                             []admissionv1.RuleWithOperations
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	Conditions                        []admissionv1.MatchCondition
	FailurePolicy                     *admissionv1.FailurePolicyType
}

// MayCall reports whether a webhook sees an object, or might. An error refuses the object.
func (r *Request) MayCall(object manifest.Object, hook Webhook) (bool, error) {
	covered := slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool { return r.covers(object, rule) })
	if !covered || !r.selects(object, hook.NamespaceSelector, hook.ObjectSelector) {
		return false, nil
	}
	if len(hook.Conditions) == 0 {
		return true, nil
	}
	p := compiled(&hook.Conditions[0], func() *program { return compile(false, nil, hook.Conditions) })
	if p.broken {
		return true, nil
	}
	met, err := r.newRun(p, r.viewOf(object), nil).conditionsMet()
	if err != nil && fails(hook.FailurePolicy) {
		return false, words.Errorf("%s", words.Prose(err.Error()))
	}
	return met, nil
}

// fails reports whether an error refuses the object.
func fails(policy *admissionv1.FailurePolicyType) bool {
	return policy == nil || *policy != admissionv1.Ignore
}
