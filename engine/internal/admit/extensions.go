package admit

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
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

// namespaceDefaults are read by admission plugins that only some clusters enable.
var namespaceDefaults = []string{
	"scheduler.alpha.kubernetes.io/node-selector", "scheduler.alpha.kubernetes.io/defaultTolerations",
	"scheduler.alpha.kubernetes.io/tolerationsWhitelist", "openshift.io/node-selector",
}

// noteMutators lists what else might change the pod. Match conditions are CEL,
// which Berth does not run, so they count as met.
func (a *admission) noteMutators() {
	if namespace := cluster.Get[*corev1.Namespace](a.s, "", a.Pod.Namespace); namespace != nil {
		for _, key := range namespaceDefaults {
			if namespace.Annotations[key] != "" {
				a.note(verdict.NamespaceDefaults, "namespace annotation", words.Key(key))
			}
		}
	}
	for config := range cluster.List[*admissionv1.MutatingWebhookConfiguration](a.s, "") {
		for _, hook := range config.Webhooks {
			if slices.ContainsFunc(hook.Rules, coversPodCreation) && a.selected(hook.NamespaceSelector, hook.ObjectSelector) {
				a.note(verdict.Webhook, "mutating webhook", words.Name(hook.Name), words.Name(config.Name))
			}
		}
	}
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
				a.note(verdict.Webhook, "validating webhook", words.Name(hook.Name), words.Name(config.Name))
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
