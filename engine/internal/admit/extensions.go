package admit

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

// note adds a gap, which can also be accepted by the name of its configuration or binding.
// Each of those has a gap of its own, so that accepting one does not accept another.
func (a *admission) note(kind verdict.Kind, what words.Plain, names ...words.Word) {
	a.Gaps = append(a.Gaps, verdict.Gap{Kind: kind, Text: words.Say("%s %q matches this pod", what, names[0]), Names: names})
}

// Hook is a webhook that would see a pod.
type Hook struct {
	Name, Configuration string
	// Since is when its configuration was made. An older pod shows nothing of it.
	Since metav1.Time
}

// mutatingHooks counts match conditions as met: they are CEL, which Berth does not run.
func (a *admission) mutatingHooks() (hooks []Hook) {
	for config := range cluster.List[*admissionv1.MutatingWebhookConfiguration](a.s, "") {
		for _, hook := range config.Webhooks {
			if slices.ContainsFunc(hook.Rules, coversPodCreation) && a.selected(hook.NamespaceSelector, hook.ObjectSelector) {
				hooks = append(hooks, Hook{hook.Name, config.Name, config.CreationTimestamp})
			}
		}
	}
	return hooks
}

// callMutators has the witness stand in for the webhooks, lists those that it cannot
// speak for, and reports whether the pod has changed.
func (a *admission) callMutators() bool {
	a.noteMutatingPolicies()
	hooks, settles := a.mutatingHooks(), func(Hook) bool { return false }
	var injected []Injection
	if a.witness != nil {
		injected, settles = a.witness.Mutate(a.Pod, hooks)
	}
	a.Injected = append(a.Injected, injected...)
	for _, hook := range hooks {
		if !settles(hook) {
			a.note(verdict.Webhook, "mutating webhook", words.Name(hook.Name), words.Name(hook.Configuration))
		}
	}
	return len(injected) > 0
}

func (a *admission) noteMutatingPolicies() {
	for binding := range cluster.List[*admissionv1.MutatingAdmissionPolicyBinding](a.s, "") {
		policy := cluster.Get[*admissionv1.MutatingAdmissionPolicy](a.s, "", binding.Spec.PolicyName)
		if policy != nil && a.matched(policy.Spec.MatchConstraints) && a.matched(binding.Spec.MatchResources) {
			a.note(verdict.Policy, "mutating admission policy", words.Name(policy.Name), words.Name(binding.Name))
		}
	}
}

// noteValidators lists what else might refuse the pod.
func (a *admission) noteValidators() {
	for config := range cluster.List[*admissionv1.ValidatingWebhookConfiguration](a.s, "") {
		for _, hook := range config.Webhooks {
			if slices.ContainsFunc(hook.Rules, coversPodCreation) && a.selected(hook.NamespaceSelector, hook.ObjectSelector) {
				if a.witness == nil || !a.witness.Passes(Hook{hook.Name, config.Name, config.CreationTimestamp}) {
					a.note(verdict.Webhook, "validating webhook", words.Name(hook.Name), words.Name(config.Name))
				}
			}
		}
	}
	for binding := range cluster.List[*admissionv1.ValidatingAdmissionPolicyBinding](a.s, "") {
		policy := cluster.Get[*admissionv1.ValidatingAdmissionPolicy](a.s, "", binding.Spec.PolicyName)
		if policy != nil && a.matched(policy.Spec.MatchConstraints) && a.matched(binding.Spec.MatchResources) {
			a.note(verdict.Policy, "validating admission policy", words.Name(policy.Name), words.Name(binding.Name))
		}
	}
}

func (a *admission) matched(m *admissionv1.MatchResources) bool {
	if m == nil {
		return true
	}
	included := len(m.ResourceRules) == 0 || slices.ContainsFunc(m.ResourceRules, func(r admissionv1.NamedRuleWithOperations) bool {
		return coversPodCreation(r.RuleWithOperations)
	})
	excluded := slices.ContainsFunc(m.ExcludeResourceRules, func(r admissionv1.NamedRuleWithOperations) bool {
		return len(r.ResourceNames) == 0 && coversPodCreation(r.RuleWithOperations)
	})
	return included && !excluded && a.selected(m.NamespaceSelector, m.ObjectSelector)
}

// selected applies selectors that, unlike most, match everything when nil.
func (a *admission) selected(namespace, object *metav1.LabelSelector) bool {
	return (namespace == nil || cluster.SelectorOf(namespace).Matches(a.s.NamespaceLabels(a.Pod.Namespace))) &&
		(object == nil || cluster.SelectorOf(object).Matches(a.Pod.Labels))
}

func coversPodCreation(r admissionv1.RuleWithOperations) bool {
	return hasAny(r.Operations, admissionv1.Create, "*") && hasAny(r.APIGroups, "", "*") && hasAny(r.APIVersions, "v1", "*") &&
		hasAny(r.Resources, "pods", "pods/*", "*", "*/*") && (r.Scope == nil || *r.Scope != admissionv1.ClusterScope)
}

func hasAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}
