package admit

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/policy"
)

// TreatsSiblingsAlike reports whether nothing in a pod's admission reads the values of its own
// labels, but to see that they are valid, or the names of its claims.
func TreatsSiblingsAlike(s *cluster.Snapshot, pod *corev1.Pod) bool {
	alike := !policy.Exist(s)
	webhook := func(selector *metav1.LabelSelector, conditions []admissionv1.MatchCondition) {
		alike = alike && len(conditions) == 0 && !cluster.SelectorOf(selector).NamesOwnLabel()
	}
	for config := range cluster.List[*admissionv1.MutatingWebhookConfiguration](s, "") {
		for _, hook := range config.Webhooks {
			webhook(hook.ObjectSelector, hook.MatchConditions)
		}
	}
	for config := range cluster.List[*admissionv1.ValidatingWebhookConfiguration](s, "") {
		for _, hook := range config.Webhooks {
			webhook(hook.ObjectSelector, hook.MatchConditions)
		}
	}
	return alike && !slices.ContainsFunc(mergedKeys(&pod.Spec), cluster.IsOwnLabel)
}
