package admit

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/policy"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

// The plugins that run policies.
const (
	mutatingPolicies   = "MutatingAdmissionPolicy"
	validatingPolicies = "ValidatingAdmissionPolicy"
)

// note adds a gap, which can also be accepted by the name of its configuration.
// Each of those has a gap of its own, so that accepting one does not accept another.
func (a *admission) note(kind verdict.Kind, what words.Plain, names ...words.Word) {
	a.Gaps = append(a.Gaps, verdict.Gap{Kind: kind, Text: words.Say("%s %q matches this pod", what, names[0]), Names: names})
}

// Hook is a webhook that would see a pod, or a policy that Berth cannot judge it by.
type Hook struct {
	Name, Configuration string // or the policy and its binding
	// Since is when its configuration was made. An older pod shows nothing of it.
	Since metav1.Time
	// Doubt says, of a policy, what keeps Berth from judging.
	Doubt words.Text
}

func hookOf(d policy.Doubt) Hook { return Hook{d.Policy, d.Binding, d.Since, d.Why} }

// gap is for a hook of some sort, "mutating" or "validating", that sees some object.
func (h Hook) gap(sort, object words.Plain) verdict.Gap {
	names := []words.Word{words.Name(h.Name), words.Name(h.Configuration)}
	if h.Doubt.Empty() {
		return verdict.Gap{Kind: verdict.Webhook, Names: names, Text: words.Say("%s webhook %q matches this %s", sort, names[0], object)}
	}
	return verdict.Gap{Kind: verdict.Policy, Names: names, Text: words.Say("%s admission policy %q matches this %s, and %s", sort, names[0], object, h.Doubt)}
}

func (a *admission) applyPolicies() error {
	changes, outcome := a.request.Mutate(a.Pod)
	for _, change := range changes {
		a.Pod, a.changed = change.After.(*corev1.Pod), true
		for _, i := range differences(change.Before.(*corev1.Pod), a.Pod, words.Say("MutatingAdmissionPolicy %s", words.Name(change.Policy))) {
			i.Value = change.Discreet(i.Value)
			a.Injected = append(a.Injected, i)
		}
	}
	for _, doubt := range outcome.Doubts {
		if !slices.ContainsFunc(a.mutators, func(h Hook) bool { return !h.Doubt.Empty() && h.Configuration == doubt.Binding }) {
			a.mutators = append(a.mutators, hookOf(doubt))
		}
	}
	return outcome.Denial
}

// HasMutators reports whether a cluster has any webhook or policy that may change a pod.
func HasMutators(s *cluster.Snapshot) bool {
	return s.Count("MutatingWebhookConfiguration")+s.Count("MutatingAdmissionPolicyBinding") > 0
}

func (a *admission) findMutatingWebhooks() error {
	for config := range cluster.List[*admissionv1.MutatingWebhookConfiguration](a.s, "") {
		for _, hook := range config.Webhooks {
			called, err := a.request.MayCall(a.Pod, policy.Webhook{
				Rules: hook.Rules, NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector,
				Conditions: hook.MatchConditions, FailurePolicy: hook.FailurePolicy,
			})
			if err != nil {
				return err
			}
			if called {
				a.mutators = append(a.mutators, Hook{Name: hook.Name, Configuration: config.Name, Since: config.CreationTimestamp})
			}
		}
	}
	return nil
}

// mutate runs the mutating plugins. The witness stands in for what Berth cannot run, and
// what it cannot speak for is listed.
func (a *admission) mutate() bool {
	if !a.run(mutating...) || !a.run(applyingPolicies, step{"MutatingAdmissionWebhook", (*admission).findMutatingWebhooks}) {
		return false
	}
	settles := func(Hook) bool { return false }
	if a.witness != nil {
		var injected []Injection
		injected, settles = a.witness.Mutate(a.Pod, a.mutators)
		a.Injected, a.changed = append(a.Injected, injected...), a.changed || len(injected) > 0
	}
	// A webhook may mend what would be refused later. If the pod changes, the plugins see it again.
	admitted := !a.changed && !a.request.Reinvokes() || a.run(mutating...) && a.run(applyingPolicies)
	for _, hook := range a.mutators {
		if !settles(hook) {
			a.Gaps = append(a.Gaps, hook.gap("mutating", "pod"))
		}
	}
	return admitted
}

var applyingPolicies = step{mutatingPolicies, (*admission).applyPolicies}

func (a *admission) checkPolicies() error {
	if !policy.Exist(a.s) {
		return nil
	}
	outcome := a.request.Validate(a.Pod, a.excuse)
	a.Warnings = append(a.Warnings, outcome.Warnings...)
	for _, doubt := range outcome.Doubts {
		if hook := hookOf(doubt); outcome.Denial == nil && !a.hasPassed(hook) {
			a.Gaps = append(a.Gaps, hook.gap("validating", "pod"))
		}
	}
	return outcome.Denial
}

// excuse says why a binding's denial may not hold: the pod that it would see may differ
// from Berth's, in ways that are not learnt.
func (a *admission) excuse(binding string) words.Text {
	if len(a.mutators) == 0 {
		return words.Text{}
	}
	denies := func(pod *corev1.Pod) bool {
		return slices.Contains((&policy.Request{Cluster: a.s}).Validate(pod, nil).Denying, binding)
	}
	if a.witness != nil {
		if unaided, live := a.witness.Model(); live != nil && denies(unaided) && !denies(live) {
			return words.Say("it would refuse it as written, but not as %s was changed", words.Pod(live.Namespace+"/"+live.Name))
		}
	}
	if i := slices.IndexFunc(a.mutators, func(h Hook) bool { return !h.Doubt.Empty() }); i >= 0 {
		return mayBeChangedBy(a.mutators[i].Name)
	}
	return words.Text{}
}

func (a *admission) hasPassed(hook Hook) bool {
	return a.witness != nil && a.witness.Passes(hook, a.sent)
}

func (a *admission) sawModel(webhook policy.Webhook) bool {
	_, live := a.witness.Model()
	called, _ := a.request.MayCall(live, webhook)
	return called
}

// noteValidatingWebhooks lists what else might refuse the pod.
func (a *admission) noteValidatingWebhooks() error {
	for config := range cluster.List[*admissionv1.ValidatingWebhookConfiguration](a.s, "") {
		for _, hook := range config.Webhooks {
			webhook := policy.Webhook{
				Rules: hook.Rules, NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector,
				Conditions: hook.MatchConditions, FailurePolicy: hook.FailurePolicy,
			}
			called, err := a.request.MayCall(a.Pod, webhook)
			if err != nil {
				return err
			}
			h := Hook{Name: hook.Name, Configuration: config.Name, Since: config.CreationTimestamp}
			if called && (!a.hasPassed(h) || !a.sawModel(webhook)) {
				a.Gaps = append(a.Gaps, h.gap("validating", "pod"))
			}
		}
	}
	return nil
}
